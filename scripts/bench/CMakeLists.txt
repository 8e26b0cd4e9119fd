# The programs with which scripts/benchmark.py times kernels on resident data.
add_executable(resident_rmsd resident_rmsd.cpp)
target_link_libraries(resident_rmsd PRIVATE trajfield_lib)
add_executable(resident_pme resident_pme.cpp)
target_link_libraries(resident_pme PRIVATE trajfield_lib)
add_executable(resident_flow resident_flow.cpp)
target_link_libraries(resident_flow PRIVATE trajfield_lib)
add_executable(resident_fields resident_fields.cpp)
target_link_libraries(resident_fields PRIVATE trajfield_lib)
