# Libraries, all from the system or a conda environment: nothing is downloaded.

find_package(Threads REQUIRED)
find_package(fmt REQUIRED)
find_package(spdlog REQUIRED)
find_package(CLI11 REQUIRED)
find_package(HDF5 1.10.5 REQUIRED COMPONENTS C)
find_package(PNG REQUIRED)
find_package(ZLIB REQUIRED)

include(${CMAKE_CURRENT_LIST_DIR}/Fftw.cmake)
if(NOT FFTW_FOUND)
  message(FATAL_ERROR "FFTW 3 was not found in both single and double precision; add its prefix to CMAKE_PREFIX_PATH")
endif()

# For HDF5 chunks that h5py has compressed with LZF.
find_path(LZF_INCLUDE_DIR lzf.h PATH_SUFFIXES liblzf REQUIRED)
find_library(LZF_LIBRARY lzf REQUIRED)
add_library(trajfield_lzf INTERFACE)
target_include_directories(trajfield_lzf SYSTEM INTERFACE "${LZF_INCLUDE_DIR}")
target_link_libraries(trajfield_lzf INTERFACE "${LZF_LIBRARY}")

# gemmi parses mmCIF. Only its headers are used; Debian's take PEGTL from a package of its own.
find_path(GEMMI_INCLUDE_DIR gemmi/cif.hpp REQUIRED)
add_library(trajfield_gemmi INTERFACE)
target_include_directories(trajfield_gemmi SYSTEM INTERFACE "${GEMMI_INCLUDE_DIR}")
if(NOT EXISTS "${GEMMI_INCLUDE_DIR}/gemmi/third_party/tao/pegtl.hpp")
  find_path(PEGTL_INCLUDE_DIR tao/pegtl.hpp REQUIRED)
  target_include_directories(trajfield_gemmi SYSTEM INTERFACE "${PEGTL_INCLUDE_DIR}")
endif()

# libdeflate inflates several times faster than zlib, which stands in where it is missing.
find_path(LIBDEFLATE_INCLUDE_DIR libdeflate.h)
find_library(LIBDEFLATE_LIBRARY deflate)
add_library(trajfield_deflate INTERFACE)
if(LIBDEFLATE_INCLUDE_DIR AND LIBDEFLATE_LIBRARY)
  target_include_directories(trajfield_deflate SYSTEM INTERFACE "${LIBDEFLATE_INCLUDE_DIR}")
  target_link_libraries(trajfield_deflate INTERFACE "${LIBDEFLATE_LIBRARY}")
  target_compile_definitions(trajfield_deflate INTERFACE TRAJFIELD_HAS_LIBDEFLATE)
else()
  target_link_libraries(trajfield_deflate INTERFACE ZLIB::ZLIB)
endif()
