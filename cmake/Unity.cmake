# Most of a source's compile time goes into the standard library's and fmt's headers, so the sources of a directory are
# compiled, and linted, as one. Names in their anonymous namespaces must therefore differ.

# Sources that already have a UNITY_GROUP keep it.
function(compile_by_directory target)
  if(NOT TRAJFIELD_UNITY)
    return()
  endif()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  # g++ takes the included sources for headers, in which private types would be a fault.
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    get_property(has_group SOURCE ${source} PROPERTY UNITY_GROUP SET)
    if(NOT has_group)
      cmake_path(GET source PARENT_PATH directory)
      string(MAKE_C_IDENTIFIER "${target}/${directory}" group)
      set_property(SOURCE ${source} PROPERTY UNITY_GROUP ${group})
    endif()
  endforeach()
endfunction()

# For the same reason the common headers, and any that are named, are compiled once for the target.
function(precompile_headers target)
  if(NOT TRAJFIELD_UNITY OR TRAJFIELD_FUZZ)
    return()
  endif()
  if(NOT TARGET trajfield_formatter)
    add_library(trajfield_formatter STATIC "${PROJECT_SOURCE_DIR}/cmake/precompiled.cpp")
    target_link_libraries(trajfield_formatter PRIVATE fmt::fmt)
  endif()
  target_link_libraries(${target} PRIVATE trajfield_formatter)
  foreach(header cmake/precompiled.hpp ${ARGN})
    target_precompile_headers(${target} PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:<${header}$<ANGLE-R>>")
  endforeach()

  # What ccache needs to take them. Clang's hold the times and paths of their files.
  if(CMAKE_CXX_COMPILER_LAUNCHER)
    set(settings CCACHE_SLOPPINESS=pch_defines,time_macros)
    if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
      list(APPEND settings CCACHE_BASEDIR=)
      target_compile_options(${target} PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:SHELL:-Xclang -fno-pch-timestamp>")
    endif()
    set_property(TARGET ${target} PROPERTY CXX_COMPILER_LAUNCHER env ${settings} ${CMAKE_CXX_COMPILER_LAUNCHER})
  endif()
endfunction()
