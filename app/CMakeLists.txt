add_executable(trajfield
  check_and_measure_gauge.cpp
  cluster.cpp
  command_line.cpp
  completion.cpp
  convert_gauge.cpp
  dump.cpp
  field_math.cpp
  gauge_options.cpp
  info.cpp
  main.cpp
  man_page.cpp
  merge.cpp
  options.cpp
  pack_gauge.cpp
  pme_grid.cpp
  rmsd_matrix.cpp
  sample_sensors.cpp
  sharing.cpp
  values.cpp)
target_link_libraries(trajfield PRIVATE trajfield_lib CLI11::CLI11)
# Nothing here is hot, and CLI11 compiles twice as fast so.
target_compile_options(trajfield PRIVATE -O0)
compile_by_directory(trajfield)

add_custom_command(TARGET trajfield POST_BUILD
  COMMAND trajfield --man-page > trajfield.1
  COMMAND trajfield --bash-completion > trajfield.bash
  BYPRODUCTS trajfield.1 trajfield.bash)
