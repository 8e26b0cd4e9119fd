#include "lib/io/trajectory/format.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cmath>
#include <string_view>
#include <utility>

#include "kernels/runtime/error.hpp"
#include "lib/io/input_file.hpp"
#include "lib/io/text_reader.hpp"
#include "lib/io/trajectory/dcd.hpp"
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

void TrajectorySummary::warn_of_cut() {
    warnings.push_back(fmt::format("'{}' is cut short within frame {}; using the frames before it", path, frame_count));
}

std::unique_ptr<TrajectoryFile> try_open_trajectory_file(const std::string& input) {
    const auto [path, object] = hdf5::split_dataset_path(input);
    if (!object.empty()) return open_hdf5_trajectory(hdf5::File(path), object);
    InputFile file(input);
    const std::string head = file.head(head_bytes);
    if (is_dcd(head)) return open_dcd(std::move(file));
    if (is_xtc(head)) return open_xtc(std::move(file));
    if (is_trr(head)) return open_trr(std::move(file));
    if (is_netcdf(head)) return open_netcdf(std::move(file));
    if (hdf5::is_hdf5(file)) return open_hdf5_trajectory(hdf5::File(path), "");
    return try_open_text_frames(input);
}

std::unique_ptr<TrajectoryFile> open_trajectory_file(const std::string& input) {
    if (auto file = try_open_trajectory_file(input)) return file;
    const std::string head = InputFile(input).head(head_bytes);
    refuse_compressed(input, head);
    throw InputError("'{}' {}", input, explain_refusal(head));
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

std::optional<double> parse_length_unit(std::string text) {
    static constexpr std::array<std::pair<std::string_view, double>, 17> known{{{"angstrom", 1},
                                                                                {"ang", 1},
                                                                                {"a", 1},
                                                                                {"\u00c5", 1},
                                                                                {"\u212b", 1},
                                                                                {"\u00c5ngstr\u00f6m", 1},
                                                                                {"nm", 10},
                                                                                {"nanometer", 10},
                                                                                {"nanometre", 10},
                                                                                {"pm", 0.01},
                                                                                {"picometer", 0.01},
                                                                                {"picometre", 0.01},
                                                                                {"um", 1e4},
                                                                                {"m", 1e10},
                                                                                {"meter", 1e10},
                                                                                {"metre", 1e10},
                                                                                {"bohr", 0.529177210544}}};
    std::erase(text, ' ');
    for (char& letter : text) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
    double multiple = 1;
    std::string_view name = text;
    if (text.find_first_of("0123456789.") == 0) {  // Or "nanometers" would be read as NaN "ometers".
        name = std::from_chars(text.data(), text.data() + text.size(), multiple).ptr;
    }
    if (name.size() > 3 && name.ends_with('s')) name.remove_suffix(1);
    const auto* found = std::ranges::find(known, name, &std::pair<std::string_view, double>::first);
    if (found == known.end() || !(multiple > 0) || !std::isfinite(multiple)) return std::nullopt;
    return multiple * found->second;
}

}  // namespace trajfield::io
