# What `cmake --install` puts in place: the command with its man page and completion, libtrajfield with its CMake
# package, the manual, the samples and the SLURM scripts.

include(CMakePackageConfigHelpers)

# Libraries from a conda environment or a module are not on the loader's path. The build tree gets the same RPATH, or
# CMake would pad its own with an empty entry, which stands for the current directory.
set(keep_rpath INSTALL_RPATH_USE_LINK_PATH ON BUILD_WITH_INSTALL_RPATH ON)

set_target_properties(trajfield PROPERTIES ${keep_rpath})
install(TARGETS trajfield)
install(FILES "${PROJECT_BINARY_DIR}/app/trajfield.1" DESTINATION "${CMAKE_INSTALL_MANDIR}/man1")
install(FILES "${PROJECT_BINARY_DIR}/app/trajfield.bash" RENAME trajfield
  DESTINATION "${CMAKE_INSTALL_DATADIR}/bash-completion/completions")

set_target_properties(trajfield_shared PROPERTIES ${keep_rpath})
install(TARGETS trajfield_shared EXPORT trajfield FILE_SET HEADERS)

set(package_dir "${CMAKE_INSTALL_LIBDIR}/cmake/trajfield")
install(EXPORT trajfield NAMESPACE trajfield:: FILE trajfieldConfig.cmake DESTINATION "${package_dir}")
write_basic_package_version_file(trajfieldConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES "${PROJECT_BINARY_DIR}/trajfieldConfigVersion.cmake" DESTINATION "${package_dir}")

install(DIRECTORY docs/ TYPE DOC)
install(FILES LICENSE TYPE DOC)
install(DIRECTORY data scripts/slurm DESTINATION "${CMAKE_INSTALL_DATADIR}/trajfield" USE_SOURCE_PERMISSIONS OPTIONAL)
