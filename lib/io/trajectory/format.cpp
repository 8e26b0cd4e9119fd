#include "lib/io/trajectory/format.hpp"

#include <cmath>
#include <string_view>
#include <utility>

#include "kernels/runtime/error.hpp"
#include "lib/io/input_file.hpp"
#include "lib/io/trajectory/dcd.hpp"
#include "lib/io/trajectory/hdf5_trajectory.hpp"
#include "lib/io/trajectory/pdb.hpp"

namespace trajfield::io {
namespace {

using namespace std::string_view_literals;

constexpr std::int64_t head_bytes = 4096;

/// What a file that we cannot read as a trajectory is, and the way out.
std::string explain_refusal(std::string_view head) {
    const auto convert = [](std::string_view kind) {
        return fmt::format("is {} file, which is not supported; convert it to DCD, with MDTraj's mdconvert for one",
                           kind);
    };
    if (head.empty()) return "is empty; check that the run which wrote it got under way";
    if (head.starts_with("\0\0\x07\xcb"sv) || head.starts_with("\0\0\x07\xe7"sv)) return convert("a GROMACS XTC");
    if (head.starts_with("\0\0\x07\xc9"sv)) return convert("a GROMACS TRR");
    if (head.starts_with("CDF\1") || head.starts_with("CDF\2") || head.starts_with("CDF\5")) {
        return convert("an Amber NetCDF");
    }
    if (head.starts_with("\x1f\x8b")) return "is compressed with gzip, which is not supported; unpack it with gunzip";
    if (head.substr(0, 16).find("PSF") != std::string_view::npos) {
        return "is a PSF topology, which holds no coordinates; pass it with --top";
    }
    if (head.starts_with("%VERSION") || head.starts_with("%FLAG")) {
        return "is an Amber prmtop topology, which holds no coordinates; pass it with --top";
    }
    if (head.substr(0, 12).find("VELD") != std::string_view::npos) {
        return "is a DCD file of velocities; name the one that holds the coordinates";
    }
    return "is not a trajectory in a known format; expected DCD, PDB, PQR, MDTraj HDF5, H5MD or an [F, N, 3] HDF5 "
           "dataset";
}

}  // namespace

std::unique_ptr<TrajectoryFile> try_open_trajectory_file(const std::string& input) {
    const auto [path, object] = hdf5::split_dataset_path(input);
    if (!object.empty()) return open_hdf5_trajectory(hdf5::File(path), object);
    InputFile file(input);
    const std::string head = file.head(head_bytes);
    if (is_dcd(head)) return open_dcd(std::move(file));
    if (hdf5::is_hdf5(file)) return open_hdf5_trajectory(hdf5::File(path), "");
    if (is_pdb_or_pqr(input)) return open_pdb(input);
    return nullptr;
}

std::unique_ptr<TrajectoryFile> open_trajectory_file(const std::string& input) {
    if (auto file = try_open_trajectory_file(input)) return file;
    throw InputError("'{}' {}", input, explain_refusal(InputFile(input).head(head_bytes)));
}

std::optional<Cell> checked_cell(const TrajectoryFile& file, std::int64_t frame) {
    const auto cell = file.cell(frame);
    if (!cell) return std::nullopt;
    const auto [a, b, c] = cell->lengths_angstrom();
    if (!std::isfinite(a + b + c)) {
        throw InputError("the unit cell of frame {} of '{}' is not finite, or has angles that no cell can have", frame,
                         file.summary().path);
    }
    return a + b + c > 0 ? cell : std::nullopt;
}

}  // namespace trajfield::io
