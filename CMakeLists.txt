cmake_minimum_required(VERSION 3.25)
project(trajfield VERSION 0.1.0 DESCRIPTION "Analysis of simulation output on a GPU" LANGUAGES C CXX)

set(TRAJFIELD_CUDA AUTO CACHE STRING "Build the GPU back end: ON, OFF, or AUTO (if a usable nvcc is found)")
option(TRAJFIELD_TESTS "Build the tests and the benchmark driver" ON)
option(TRAJFIELD_WERROR "Treat warnings as errors" OFF)

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

include(GNUInstallDirs)
include(cmake/Cuda.cmake)
include(cmake/Compiler.cmake)
include(cmake/Dependencies.cmake)

add_subdirectory(kernels)
add_subdirectory(lib)
add_subdirectory(app)
include(cmake/Install.cmake)
if(TRAJFIELD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
