# MPI, where it is found, goes into a module that the command loads for --mpi alone.

set(TRAJFIELD_MPI AUTO CACHE STRING "Build in MPI: ON, OFF, or AUTO (if it is found)")
if(TRAJFIELD_MPI STREQUAL "AUTO")
  find_package(MPI QUIET COMPONENTS C)
elseif(TRAJFIELD_MPI)
  find_package(MPI REQUIRED COMPONENTS C)
endif()

set(module_dir "${CMAKE_INSTALL_LIBDIR}/trajfield")
set(mpi_build none)
if(TRAJFIELD_MPI AND MPI_C_FOUND)
  set(mpi_build "MPI ${MPI_C_VERSION}")
  add_library(trajfield_mpi MODULE share/mpi_module.cpp)
  target_include_directories(trajfield_mpi PRIVATE "${PROJECT_SOURCE_DIR}")
  # The imported target gives its flags to C alone.
  target_include_directories(trajfield_mpi SYSTEM PRIVATE ${MPI_C_INCLUDE_DIRS})
  target_link_libraries(trajfield_mpi PRIVATE ${MPI_C_LIBRARIES})
  target_compile_definitions(trajfield_mpi PRIVATE OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
  set_target_properties(trajfield_mpi PROPERTIES PREFIX "" OUTPUT_NAME mpi
    LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib/trajfield" INSTALL_RPATH_USE_LINK_PATH ON BUILD_WITH_INSTALL_RPATH ON)
  install(TARGETS trajfield_mpi LIBRARY DESTINATION "${module_dir}")
  add_dependencies(trajfield_lib trajfield_mpi)
endif()
message(STATUS "MPI: ${mpi_build}")

# The command finds the module from its own place, so that an installation can be moved.
file(RELATIVE_PATH installed_module "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_LIBDIR}/trajfield/mpi.so")
set_property(SOURCE share/mpi_loader.cpp PROPERTY COMPILE_DEFINITIONS
  TRAJFIELD_MPI_BUILD="${mpi_build}" TRAJFIELD_MPI_MODULE="${installed_module}")
