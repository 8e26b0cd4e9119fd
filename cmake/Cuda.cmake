# Decides whether the GPU back end is built (TRAJFIELD_HAS_CUDA), and for which cards.

set(TRAJFIELD_HAS_CUDA OFF)
if(NOT TRAJFIELD_CUDA)
  return()
endif()

# Toolkits are often installed off the PATH.
if(NOT CMAKE_CUDA_COMPILER AND NOT DEFINED ENV{CUDACXX})
  find_program(TRAJFIELD_NVCC nvcc PATHS ENV CUDA_HOME ENV CUDA_PATH /usr/local/cuda PATH_SUFFIXES bin)
  if(TRAJFIELD_NVCC)
    set(ENV{CUDACXX} "${TRAJFIELD_NVCC}")
  endif()
endif()

# check_language would keep a "not found" in the cache, and miss a toolkit that is installed later.
if(NOT CMAKE_CUDA_COMPILER)
  unset(CMAKE_CUDA_COMPILER CACHE)
endif()
include(CheckLanguage)
check_language(CUDA)
if(CMAKE_CUDA_COMPILER)
  execute_process(COMMAND "${CMAKE_CUDA_COMPILER}" --list-gpu-code OUTPUT_VARIABLE known_cards ERROR_QUIET)
  execute_process(COMMAND "${CMAKE_CUDA_COMPILER}" --version OUTPUT_VARIABLE nvcc_banner ERROR_QUIET)
  string(REGEX MATCH "release ([0-9]+)" nvcc_banner "${nvcc_banner}")
  set(nvcc_major "${CMAKE_MATCH_1}")
endif()
if(NOT CMAKE_CUDA_COMPILER OR nvcc_major LESS 12)
  if(NOT TRAJFIELD_CUDA STREQUAL "AUTO")
    message(FATAL_ERROR "TRAJFIELD_CUDA is on, but no working nvcc 12 or later was found; set CUDACXX to its path")
  endif()
  message(STATUS "No working nvcc 12 or later: building the CPU back end only")
  return()
endif()

if(TRAJFIELD_FEW_CARDS)
  # The oldest card shows any use of what it lacks. `compile_every_branch` adds the others where they differ.
  set(CMAKE_CUDA_ARCHITECTURES 75)
elseif(NOT CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
  # Machine code runs on later minor versions of its card, so one per generation serves. 90a adds Hopper's wgmma.
  # The driver compiles the PTX for any other card.
  set(cards 75-real 80-real 90a-real 90-virtual)
  foreach(card 100 120)
    if(known_cards MATCHES "sm_${card}")
      list(APPEND cards ${card}-real)
    endif()
  endforeach()
  set(CMAKE_CUDA_ARCHITECTURES "${cards}" CACHE STRING "Cards to compile for")
endif()

# The static runtime loads the driver on first use, so that the program also starts where there is none.
set(CMAKE_CUDA_RUNTIME_LIBRARY Static)
enable_language(CUDA)
find_package(CUDAToolkit REQUIRED)
set(TRAJFIELD_HAS_CUDA ON)

# With TRAJFIELD_FEW_CARDS, adds Ampere and Hopper for the sources that ask for the card, or lie beside a header that does.
function(compile_every_branch target)
  get_target_property(sources ${target} SOURCES)
  list(FILTER sources INCLUDE REGEX "\\.cu$")
  foreach(source IN LISTS sources)
    cmake_path(GET source PARENT_PATH directory)
    file(GLOB headers "${directory}/*.cuh" "${directory}/*.hpp")
    foreach(path "${source}" ${headers})
      file(STRINGS "${path}" branches REGEX "__CUDA_ARCH(__ *[<>=!]|_[A-Z])")
      if(branches)
        set_property(SOURCE "${source}" APPEND PROPERTY COMPILE_OPTIONS
          --generate-code=arch=compute_80,code=sm_80 --generate-code=arch=compute_90a,code=sm_90a)
        break()
      endif()
    endforeach()
  endforeach()
endfunction()
