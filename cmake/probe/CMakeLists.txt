# Looks for the libraries as the build will, and writes the names of those it cannot find to missing.txt, one a line.
# scripts/setup.sh runs it. Keep it in step with ../Dependencies.cmake.

cmake_minimum_required(VERSION 3.25)
project(probe LANGUAGES C CXX)

set(report "${PROJECT_BINARY_DIR}/missing.txt")
file(WRITE "${report}" "")

macro(probe package)
  find_package(${package} ${ARGN} QUIET)
  if(NOT ${package}_FOUND)
    file(APPEND "${report}" "${package}\n")
  endif()
endmacro()

probe(fmt)
probe(spdlog)
probe(CLI11)
probe(HDF5 1.10.5 COMPONENTS C)
probe(PNG)
probe(ZLIB)
include(../Fftw.cmake)
if(NOT FFTW_FOUND)
  file(APPEND "${report}" "FFTW\n")
endif()
if(PURPOSE STREQUAL "test")
  probe(GTest)
  if(NOT TARGET GTest::gmock)
    file(APPEND "${report}" "GMock\n")
  endif()
endif()
