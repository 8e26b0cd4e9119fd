add_library(trajfield_lib STATIC)
target_link_libraries(trajfield_lib PUBLIC trajfield_kernels spdlog::spdlog HDF5::HDF5 PRIVATE PNG::PNG trajfield_deflate)
target_compile_definitions(trajfield_lib PRIVATE TRAJFIELD_VERSION="${PROJECT_VERSION}")

target_sources(trajfield_lib PRIVATE
  io/atom_set.cpp
  io/input_file.cpp
  io/store.cpp)

# Text input, topologies and selections
target_sources(trajfield_lib PRIVATE
  io/cell_source.cpp
  io/number_table.cpp
  io/plain_text.cpp
  io/points.cpp
  io/selection/columns.cpp
  io/selection/comparison.cpp
  io/selection/groups.cpp
  io/selection/index_groups.cpp
  io/selection/parser.cpp
  io/selection/pattern.cpp
  io/selection/scanner.cpp
  io/selection/selection.cpp
  io/selection/set_algebra.cpp
  io/selection/syntax.cpp
  io/selection/values.cpp
  io/selection/within.cpp
  io/text_reader.cpp
  io/topology/builder.cpp
  io/topology/elements.cpp
  io/topology/gro.cpp
  io/topology/json_view.cpp
  io/topology/mdtraj.cpp
  io/topology/pdb.cpp
  io/topology/pqr.cpp
  io/topology/prmtop.cpp
  io/topology/psf.cpp
  io/topology/roles.cpp
  io/topology/topology.cpp
  io/trajectory/text_frames.cpp)

# HDF5 input
target_sources(trajfield_lib PRIVATE
  io/hdf5/chunk_index.cpp
  io/hdf5/cursor.cpp
  io/hdf5/dataset.cpp
  io/hdf5/dataset_read.cpp
  io/hdf5/file.cpp
  io/hdf5/handle.cpp
  io/hdf5/inflate.cpp
  io/hdf5/linked_files.cpp
  io/hdf5/stored_type.cpp)

# Trajectories
target_sources(trajfield_lib PRIVATE
  io/cell.cpp
  io/trajectory/dcd.cpp
  io/trajectory/dcd_layout.cpp
  io/trajectory/format.cpp
  io/trajectory/hdf5_trajectory.cpp
  io/trajectory/lattice.cpp
  io/trajectory/mender.cpp
  io/trajectory/molecules.cpp
  io/trajectory/netcdf.cpp
  io/trajectory/netcdf_header.cpp
  io/trajectory/pieces.cpp
  io/trajectory/split_watch.cpp
  io/trajectory/trajectory.cpp
  io/trajectory/trr.cpp
  io/trajectory/xdr.cpp
  io/trajectory/xtc.cpp
  io/trajectory/xtc_decoder.cpp)

# info and dump
target_sources(trajfield_lib PRIVATE
  inspect/dump.cpp
  inspect/hdf5_contents.cpp
  inspect/info.cpp
  inspect/report.cpp
  inspect/slice.cpp)

# Outputs
target_sources(trajfield_lib PRIVATE
  io/output/chunks.cpp
  io/output/destination.cpp
  io/output/disk_room.cpp
  io/output/hdf5_writer.cpp
  io/output/map.cpp
  io/output/npy_writer.cpp
  io/output/number_text.cpp
  io/output/output_file.cpp
  io/output/output_request.cpp
  io/output/outputs.cpp
  io/output/text_writers.cpp
  io/output/utf8.cpp)

# libtrajfield: the dump functions, for other programs. The linker takes only the few objects and libraries they need.
add_library(trajfield_shared SHARED io/output/dump_library.cpp)
target_sources(trajfield_shared PUBLIC FILE_SET HEADERS BASE_DIRS include FILES include/trajfield/dump.hpp)
target_link_libraries(trajfield_shared PRIVATE trajfield_lib)
target_link_options(trajfield_shared PRIVATE
  LINKER:--as-needed "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map")
set_target_properties(trajfield_shared PROPERTIES
  OUTPUT_NAME trajfield EXPORT_NAME trajfield VERSION ${PROJECT_VERSION} SOVERSION 0
  LINK_DEPENDS "${CMAKE_CURRENT_SOURCE_DIR}/exports.map")

# Plots
target_sources(trajfield_lib PRIVATE
  io/plot/axis.cpp
  io/plot/binned_matrix.cpp
  io/plot/canvas.cpp
  io/plot/colour_map.cpp
  io/plot/figure.cpp
  io/plot/glyphs.cpp
  io/plot/heat_map.cpp
  io/plot/line_plot.cpp
  io/plot/map_slice.cpp
  io/plot/png.cpp
  io/plot/text.cpp
  io/plot/ticks.cpp)

# Running: settings, budgets, staging, progress
target_sources(trajfield_lib PRIVATE
  io/config_file.cpp
  run/budget.cpp
  run/byte_size.cpp
  run/context.cpp
  run/machine.cpp
  run/piece_inflow.cpp
  run/progress.cpp
  run/settings.cpp
  run/staging.cpp
  run/timings.cpp)

# rmsd-matrix and pme-grid
target_sources(trajfield_lib PRIVATE
  inspect/facts.cpp
  io/selected_trajectory.cpp
  pme/alignment.cpp
  pme/engine.cpp
  pme/feed.cpp
  pme/frame_records.cpp
  pme/map_layout.cpp
  pme/plan.cpp
  pme/pme_grid.cpp
  pme/report.cpp
  pme/result_layout.cpp
  pme/rules.cpp
  pme/system.cpp
  pme/tasks.cpp
  pme/totals.cpp
  rmsd/bands.cpp
  rmsd/frame_blocks.cpp
  rmsd/frame_source.cpp
  rmsd/inputs.cpp
  rmsd/mirror.cpp
  rmsd/plan.cpp
  rmsd/report.cpp
  rmsd/rmsd_matrix.cpp
  rmsd/slab_blocks.cpp)

# Clustering
target_sources(trajfield_lib PRIVATE
  cluster/agglomerate.cpp
  cluster/cluster.cpp
  cluster/clusters.cpp
  cluster/distances.cpp
  cluster/frames.cpp
  cluster/gromos.cpp
  cluster/medoids.cpp
  cluster/methods.cpp
  cluster/neighbours.cpp
  cluster/passes.cpp
  cluster/report.cpp
  cluster/state.cpp
  cluster/stored_matrix.cpp
  cluster/structures.cpp
  cluster/sweeps.cpp
  io/output/structure_writers.cpp
  io/plot/label_plot.cpp)

# Sensors
target_sources(trajfield_lib PRIVATE
  sensors/description.cpp
  sensors/focus.cpp
  sensors/grid.cpp
  sensors/intensity.cpp
  sensors/job.cpp
  sensors/kwave.cpp
  sensors/mask.cpp
  sensors/mask_sources.cpp
  sensors/nodes.cpp
  sensors/passes.cpp
  sensors/picture.cpp
  sensors/plan.cpp
  sensors/recording.cpp
  sensors/report.cpp
  sensors/sample_sensors.cpp
  sensors/series.cpp
  sensors/sharing.cpp
  sensors/strip_reading.cpp
  sensors/subtotals.cpp
  sensors/sweep.cpp
  sensors/table.cpp
  sensors/tiles.cpp)

# Gauge files
target_sources(trajfield_lib PRIVATE
  gauge/convert.cpp
  inspect/gauge_contents.cpp
  io/crc32.cpp
  io/gauge/array.cpp
  io/gauge/checksum.cpp
  io/gauge/header.cpp
  io/gauge/lime.cpp
  io/gauge/lime_read.cpp
  io/gauge/lime_write.cpp
  io/gauge/metadata.cpp
  io/gauge/milc.cpp
  io/gauge/nersc.cpp
  io/gauge/numbers.cpp
  io/gauge/openqcd.cpp
  io/gauge/payload.cpp
  io/gauge/reader.cpp
  io/gauge/source.cpp
  io/gauge/writer.cpp)

# Gauge packing
target_sources(trajfield_lib PRIVATE
  gauge/pack.cpp
  gauge/pack_input.cpp
  gauge/pack_plan.cpp
  gauge/pack_refusal.cpp
  gauge/packer.cpp
  gauge/unpack.cpp
  io/gauge/packed_file.cpp
  io/gauge/packed_header.cpp
  io/gauge/packed_source.cpp
  io/gauge/parity_array.cpp)

# Gauge measurements
target_sources(trajfield_lib PRIVATE
  gauge/check.cpp
  gauge/checker.cpp
  gauge/compare.cpp
  gauge/file_records.cpp
  gauge/flow.cpp
  gauge/link_feed.cpp
  gauge/measure.cpp
  gauge/measure_outputs.cpp
  gauge/measure_plots.cpp
  gauge/measurement.cpp
  gauge/measurer.cpp
  gauge/observables.cpp
  gauge/reporting.cpp
  gauge/scales.cpp
  gauge/scan.cpp
  gauge/site_decoder.cpp
  gauge/survey.cpp)

# Field inputs and spectral elements
target_sources(trajfield_lib PRIVATE
  fields/array_source.cpp
  fields/inputs.cpp
  fields/nek_output.cpp
  fields/nek_source.cpp
  inspect/field_files.cpp
  io/nek/header.cpp
  io/nek/index.cpp
  io/nek/snapshot.cpp
  io/nek/writer.cpp
  io/npy.cpp)

# Field expressions
target_sources(trajfield_lib PRIVATE
  fields/algebra.cpp
  fields/courier.cpp
  fields/engine.cpp
  fields/field_math.cpp
  fields/functions.cpp
  fields/graph.cpp
  fields/held.cpp
  fields/lanes.cpp
  fields/moments.cpp
  fields/pairs.cpp
  fields/parser.cpp
  fields/pass.cpp
  fields/plan.cpp
  fields/report.cpp
  fields/result_layout.cpp
  fields/results.cpp
  fields/schedule.cpp
  fields/stripes.cpp
  fields/tokens.cpp)

# Ranks, shards and checkpoints
target_sources(trajfield_lib PRIVATE
  io/output/hdf5_file.cpp
  share/checkpoint.cpp
  share/dealing.cpp
  share/identity.cpp
  share/journal.cpp
  share/link.cpp
  share/merge.cpp
  share/mpi_loader.cpp
  share/part.cpp
  share/placement.cpp
  share/ranks.cpp
  share/record_stream.cpp
  share/sockets.cpp
  share/work.cpp)
include(${PROJECT_SOURCE_DIR}/cmake/Mpi.cmake)

# libtrajfield needs these, and must not get HDF5 along with them.
set_property(SOURCE io/output/destination.cpp io/output/number_text.cpp io/output/output_file.cpp
  PROPERTY UNITY_GROUP dumps)
compile_by_directory(trajfield_lib)
precompile_headers(trajfield_lib spdlog/spdlog.h)
