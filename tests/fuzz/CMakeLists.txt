# One program holds all the fuzz targets. Ordinary builds compile it too, so that it keeps up with the parsers.
add_library(fuzz_targets OBJECT hdf5_files.cpp main.cpp molecular_files.cpp records.cpp targets.cpp)
target_link_libraries(fuzz_targets PUBLIC trajfield_lib)
if(NOT TRAJFIELD_FUZZ)
  target_compile_options(fuzz_targets PRIVATE -O0)
  compile_by_directory(fuzz_targets)
  return()
endif()

# The pipelines take minutes to compile with sanitizers, and no target reaches them.
function(keep_sources target)
  list(JOIN ARGN "|" pattern)
  get_target_property(sources ${target} SOURCES)
  list(FILTER sources INCLUDE REGEX "^(${pattern})")
  set_property(TARGET ${target} PROPERTY SOURCES ${sources})
endfunction()
keep_sources(trajfield_kernels "runtime/[^f]" runtime/foreign fields/ gauge/pack)
keep_sources(trajfield_lib "io/[a-z0-9_]+.cpp" "io/(gauge|hdf5|nek|output|selection|topology|trajectory)/" inspect/
  run/ share/ cluster/stored_matrix sensors/ fields/)

add_executable(trajfield_fuzz)
target_link_libraries(trajfield_fuzz PRIVATE fuzz_targets)
target_link_options(trajfield_fuzz PRIVATE -fsanitize=fuzzer -fuse-ld=lld LINKER:--gc-sections)
