add_library(trajfield_lib STATIC)
target_link_libraries(trajfield_lib PUBLIC trajfield_kernels spdlog::spdlog HDF5::HDF5
  PRIVATE Iconv::Iconv PNG::PNG ZLIB::ZLIB trajfield_deflate trajfield_json trajfield_lzf trajfield_pcre2 trajfield_toml
          trajfield_cif trajfield_eigen)
target_compile_definitions(trajfield_lib PRIVATE TRAJFIELD_VERSION="${PROJECT_VERSION}")

# Every source belongs to it, but for those that are libraries of their own.
file(GLOB_RECURSE sources RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" CONFIGURE_DEPENDS *.cpp)
list(REMOVE_ITEM sources md/measure/leading_eigenpairs.cpp
  io/output/dump_library.cpp md/formats/topology/cif_values.cpp share/mpi_module.cpp)
target_sources(trajfield_lib PRIVATE ${sources})

# Clang cannot compile the headers of gemmi 0.5 as C++20.
add_library(trajfield_cif STATIC md/formats/topology/cif_values.cpp)
target_include_directories(trajfield_cif PRIVATE "${PROJECT_SOURCE_DIR}")
target_link_libraries(trajfield_cif PRIVATE trajfield_gemmi)
set_target_properties(trajfield_cif PROPERTIES CXX_STANDARD 17)

# Eigen is slow to compile, so its one user is kept apart.
add_library(trajfield_eigen STATIC md/measure/leading_eigenpairs.cpp)
target_link_libraries(trajfield_eigen PRIVATE Eigen3::Eigen trajfield_kernels)

# libtrajfield: the dump functions, for other programs. The linker takes only the few objects and libraries they need.
add_library(trajfield_shared SHARED io/output/dump_library.cpp)
target_sources(trajfield_shared PUBLIC FILE_SET HEADERS BASE_DIRS include FILES include/trajfield/dump.hpp)
target_link_libraries(trajfield_shared PRIVATE trajfield_lib)
target_link_options(trajfield_shared PRIVATE
  LINKER:--as-needed "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map")
set_target_properties(trajfield_shared PROPERTIES
  OUTPUT_NAME trajfield EXPORT_NAME trajfield VERSION ${PROJECT_VERSION} SOVERSION 0
  LINK_DEPENDS "${CMAKE_CURRENT_SOURCE_DIR}/exports.map")

include(${PROJECT_SOURCE_DIR}/cmake/Mpi.cmake)

# libtrajfield needs these, and must not get HDF5 along with them.
set_property(SOURCE io/file/destination.cpp io/output/number_text.cpp io/file/output_file.cpp
  PROPERTY UNITY_GROUP dumps)

# As one unit each, the topology readers and clustering would keep a build on many cores waiting.
function(split_off group directory names)
  list(FILTER sources INCLUDE REGEX "^${directory}/(${names})")
  set_property(SOURCE ${sources} PROPERTY UNITY_GROUP ${group})
endfunction()
split_off(tpr_and_lammps md/formats/topology "tpr|lammps")
split_off(cluster_methods md/cluster "agglomerate|gromos|hdbscan|k_centres|spanning_tree")
split_off(cluster_outputs md/cluster "picture|populations|report|scan|structures")

# Unoptimised, these loops would take a quarter of the time of the tests under the sanitizers.
if(TRAJFIELD_KERNEL_FLAGS)
  set_source_files_properties(md/periodic/filling.cpp md/pme/upright_map.cpp plot/canvas.cpp plot/panels.cpp
    PROPERTIES COMPILE_OPTIONS "${TRAJFIELD_KERNEL_FLAGS}" SKIP_PRECOMPILE_HEADERS ON)
endif()

compile_by_directory(trajfield_lib)
precompile_headers(trajfield_lib spdlog/spdlog.h)
