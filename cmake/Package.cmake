# The .deb and the relocatable tarball, which scripts/package.sh makes with CPack.

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_FILE_NAME "trajfield-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR}")
set(CPACK_PACKAGE_DIRECTORY "${PROJECT_BINARY_DIR}/packages")
set(CPACK_PACKAGE_CONTACT "the trajfield developers" CACHE STRING "The maintainer that the .deb names")
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_PRE_BUILD_SCRIPTS "${CMAKE_CURRENT_LIST_DIR}/PackageContents.cmake")
set(CPACK_TRAJFIELD_LIBDIR "${CMAKE_INSTALL_LIBDIR}")
set(CPACK_TRAJFIELD_HAS_CUDA ${TRAJFIELD_HAS_CUDA})

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS bash-completion)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "RMSD matrices, clusters and electrostatic maps of molecular dynamics runs;
sensors on k-Wave fields; algebra on HDF5, Nek5000 and Neko fields; and
conversion, packing and measurement of lattice gauge fields.")
include(CPack)
