# Finds FFTW 3 in both precisions: sets FFTW_FOUND and makes the target trajfield_fftw. Few builds of it ship a working
# CMake package.

find_path(FFTW_INCLUDE_DIR fftw3.h HINTS ENV FFTW_ROOT PATH_SUFFIXES include)
find_library(FFTW_DOUBLE_LIBRARY fftw3 HINTS ENV FFTW_ROOT PATH_SUFFIXES lib lib64)
find_library(FFTW_SINGLE_LIBRARY fftw3f HINTS ENV FFTW_ROOT PATH_SUFFIXES lib lib64)
if(FFTW_INCLUDE_DIR AND FFTW_DOUBLE_LIBRARY AND FFTW_SINGLE_LIBRARY)
  set(FFTW_FOUND ON)
  add_library(trajfield_fftw INTERFACE)
  target_include_directories(trajfield_fftw SYSTEM INTERFACE "${FFTW_INCLUDE_DIR}")
  target_link_libraries(trajfield_fftw INTERFACE "${FFTW_DOUBLE_LIBRARY}" "${FFTW_SINGLE_LIBRARY}")
endif()
