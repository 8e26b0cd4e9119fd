# Libraries, all from the system or a conda environment: nothing is downloaded.

find_package(Threads REQUIRED)
find_package(fmt REQUIRED)
find_package(spdlog REQUIRED)
find_package(CLI11 REQUIRED)
find_package(HDF5 1.10.5 REQUIRED COMPONENTS C)
find_package(Eigen3 3.4 REQUIRED NO_MODULE)
find_package(PNG REQUIRED)
find_package(ZLIB REQUIRED)

# The C library has iconv, but conda's include folder hides its header behind that of GNU libiconv.
find_library(GNU_ICONV_LIBRARY iconv)
if(GNU_ICONV_LIBRARY)
  set(Iconv_IS_BUILT_IN OFF)
endif()
find_package(Iconv REQUIRED)

include(${CMAKE_CURRENT_LIST_DIR}/Fftw.cmake)
if(NOT FFTW_FOUND)
  message(FATAL_ERROR "FFTW 3 was not found in both single and double precision; add its prefix to CMAKE_PREFIX_PATH")
endif()

include(${CMAKE_CURRENT_LIST_DIR}/SmallLibraries.cmake)
if(MISSING_LIBRARIES)
  message(FATAL_ERROR "These were not found: ${MISSING_LIBRARIES}; add their prefixes to CMAKE_PREFIX_PATH")
endif()

# gemmi parses mmCIF. Only its headers are used; Debian's take PEGTL from a package of its own.
find_path(GEMMI_INCLUDE_DIR gemmi/cif.hpp REQUIRED)
add_library(trajfield_gemmi INTERFACE)
target_include_directories(trajfield_gemmi SYSTEM INTERFACE "${GEMMI_INCLUDE_DIR}")
if(NOT EXISTS "${GEMMI_INCLUDE_DIR}/gemmi/third_party/tao/pegtl.hpp")
  find_path(PEGTL_INCLUDE_DIR tao/pegtl.hpp REQUIRED)
  target_include_directories(trajfield_gemmi SYSTEM INTERFACE "${PEGTL_INCLUDE_DIR}")
endif()
