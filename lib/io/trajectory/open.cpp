#include "lib/io/trajectory/open.hpp"

#include <string_view>
#include <utility>

#include "kernels/runtime/error.hpp"
#include "lib/io/input_file.hpp"
#include "lib/io/text_reader.hpp"
#include "lib/io/topology/tpr.hpp"
#include "lib/io/trajectory/dcd.hpp"
#include "lib/io/trajectory/format.hpp"
#include "lib/io/trajectory/hdf5_trajectory.hpp"
#include "lib/io/trajectory/netcdf.hpp"
#include "lib/io/trajectory/text_frames.hpp"
#include "lib/io/trajectory/trr.hpp"
#include "lib/io/trajectory/xtc.hpp"

namespace trajfield::io {
namespace {

constexpr std::int64_t head_bytes = 4096;

/// What a file that we cannot read as a trajectory is, and the way out.
std::string explain_refusal(std::string_view head) {
    if (head.empty()) return "is empty; check that the run which wrote it got under way";
    if (head.substr(0, 16).find("PSF") != std::string_view::npos) {
        return "is a PSF topology, which holds no coordinates; pass it with --top";
    }
    if (head.starts_with("%VERSION") || head.starts_with("%FLAG")) {
        return "is an Amber prmtop topology, which holds no coordinates; pass it with --top";
    }
    if (head.substr(0, 12).find("VELD") != std::string_view::npos) {
        return "is a DCD file of velocities; name the one that holds the coordinates";
    }
    return "is not a trajectory in a known format; expected DCD, XTC, TRR, Amber NetCDF, PDB, PQR, GRO, MDTraj HDF5, "
           "H5MD or an [F, N, 3] HDF5 dataset";
}

}  // namespace

std::unique_ptr<TrajectoryFile> try_open_trajectory_file(const std::string& input, const FormatHints& /*hints*/,
                                                         ThreadPool* /*pool*/) {
    const auto [path, object] = hdf5::split_dataset_path(input);
    if (!object.empty()) return open_hdf5_trajectory(hdf5::File(path), object);
    InputFile file(input);
    const std::string head = file.head(head_bytes);
    if (is_dcd(head)) return open_dcd(std::move(file));
    if (is_xtc(head)) return open_xtc(std::move(file));
    if (is_trr(head)) return open_trr(std::move(file));
    if (is_tpr(head)) return open_tpr(std::move(file));
    if (is_netcdf(head)) return open_netcdf(std::move(file));
    if (hdf5::is_hdf5(file)) return open_hdf5_trajectory(hdf5::File(path), "");
    return try_open_text_frames(input);
}

std::unique_ptr<TrajectoryFile> open_trajectory_file(const std::string& input, const FormatHints& hints,
                                                     ThreadPool* pool) {
    if (auto file = try_open_trajectory_file(input, hints, pool)) return file;
    const std::string head = InputFile(input).head(head_bytes);
    refuse_compressed(input, head);
    throw InputError("'{}' {}", input, explain_refusal(head));
}

}  // namespace trajfield::io
