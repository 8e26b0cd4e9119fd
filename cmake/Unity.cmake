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
