file(GLOB sources RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" CONFIGURE_DEPENDS *.cpp)
add_executable(trajfield ${sources})
target_link_libraries(trajfield PRIVATE trajfield_lib CLI11::CLI11)
# Nothing here is hot, and CLI11 compiles twice as fast so.
target_compile_options(trajfield PRIVATE -O0)
compile_by_directory(trajfield)

add_custom_command(TARGET trajfield POST_BUILD
  COMMAND trajfield --man-page > trajfield.1
  COMMAND trajfield --bash-completion > trajfield.bash
  BYPRODUCTS trajfield.1 trajfield.bash)
