#include "lib/io/trajectory/hdf5_trajectory.hpp"

#include <algorithm>
#include <cmath>
#include <string_view>
#include <utility>

#include "kernels/runtime/error.hpp"
#include "lib/io/hdf5/dataset.hpp"
#include "lib/io/trajectory/netcdf.hpp"

namespace trajfield::io {
namespace {

using hdf5::Dataset;
using hdf5::File;
using hdf5::Shape;

constexpr std::string_view h5md_positions = "/position/value";

double angstroms_per_unit(const File& file, const std::string& dataset, double unstated) {
    const std::string units = file.units(dataset);
    if (units.empty()) return unstated;
    if (const auto factor = parse_length_unit(units)) return *factor;
    throw InputError("{} has the unit '{}', which is no known length; expected angstrom, nm, pm, um, m or bohr",
                     file.quote(dataset), units);
}

bool names_convention(const File& file, std::string_view convention) {
    // MDTraj's specification spells the attribute with a capital, and the program without.
    for (const char* name : {"conventions", "Conventions"}) {
        const auto found = file.attribute("/", name);
        if (!found || found->values.empty()) continue;
        const auto* text = std::get_if<std::string>(&found->values.front());
        if (text != nullptr && text->find(convention) != std::string::npos) return true;
    }
    return false;
}

bool is_mdtraj(const File& file) {
    return names_convention(file, "Pande") && file.has_dataset("/coordinates");
}

/// In NetCDF-4, whose variables are datasets.
bool is_amber(const File& file) {
    return names_convention(file, "AMBER");
}

double scale_factor(const File& file, const std::string& dataset) {
    const double factor = file.number_attribute(dataset, "scale_factor").value_or(1);
    if (!std::isnormal(factor)) throw InputError("{} has the scale factor {}", file.quote(dataset), factor);
    return factor;
}

bool is_h5md_positions(const std::string& dataset) {
    return dataset.find("/particles/") != std::string::npos && dataset.ends_with(h5md_positions);
}

bool holds_coordinates(const Dataset& dataset) {
    return dataset.type().is_number() && dataset.shape().size() == 3 && dataset.shape()[2] == 3;
}

/// Without doubled or closing slashes, so that names can be compared.
std::string tidy_path(const std::string& object) {
    std::string path = "/";
    for (const char letter : object) {
        if (letter != '/' || !path.ends_with('/')) path += letter;
    }
    if (path.size() > 1 && path.ends_with('/')) path.pop_back();
    return path;
}

std::string find_coordinates(const File& file, const std::string& object) {
    if (!file.has_group(object)) return object;
    if (object == "/" && (is_mdtraj(file) || is_amber(file))) return "/coordinates";
    const auto present = file.datasets(object);
    auto found = present;
    if (std::ranges::any_of(present, is_h5md_positions)) {
        std::erase_if(found, [](const std::string& name) { return !is_h5md_positions(name); });
    } else {
        // Whatever else lies in an H5MD group, such as forces or the box, has the right shape but is no trajectory.
        std::erase_if(found, [&](const std::string& name) {
            return (name.starts_with("/particles/") && name.ends_with("/value")) ||
                   !holds_coordinates(Dataset(file, name));
        });
    }
    if (found.size() == 1) return found.front();
    const std::string place = object == "/" ? fmt::format("'{}'", file.path()) : file.quote(object);
    if (found.empty()) {
        throw InputError(
            "{} holds no trajectory: expected MDTraj HDF5, H5MD positions or a dataset of shape [F, N, 3], but found "
            "{}",
            place, present.empty() ? "no datasets" : hdf5::list_names(present));
    }
    throw InputError("{} holds several possible trajectories ({}); name one, as in {}", place, hdf5::list_names(found),
                     file.quote(found.front()));
}

/// Vectors or matrices that describe the cell, either one for every frame or one for all.
struct CellSeries {
    Dataset values;
    bool per_frame;
    double factor;
    bool may_end_early = false;  ///< Where row i is surely that of frame i. A killed run may lack the last.

    std::vector<double> at(std::int64_t frame, std::int64_t frame_count) const {
        const Shape& shape = values.shape();
        const auto first_axis = static_cast<std::size_t>(per_frame);
        const bool fits = shape.size() > first_axis && shape.size() <= first_axis + 2 &&
                          std::ranges::all_of(std::span(shape).subspan(first_axis), [](auto n) { return n == 3; });
        if (!fits || (per_frame && shape[0] != frame_count && !may_end_early)) {
            throw InputError("the unit cell in {} has the shape {}; expected 3 or 3 x 3 numbers{}", values.quoted(),
                             hdf5::format_shape(shape),
                             per_frame ? fmt::format(" for each of {} frames", frame_count) : "");
        }
        if (per_frame && frame >= shape[0]) {
            throw InputError("{} ends before the unit cell of frame {}; leave that frame out with --last",
                             values.quoted(), frame);
        }
        hdf5::Slab slab = hdf5::whole_slab(shape);
        if (per_frame) slab[0] = {frame, 1, 1};
        auto numbers = values.read<double>(slab);
        for (double& number : numbers) number *= factor;
        return numbers;
    }
};

bool has_no_periodic_axis(const File& file, const std::string& box) {
    const auto boundary = file.attribute(box, "boundary");
    return boundary && std::ranges::count(boundary->values, hdf5::Attribute::Value("none")) == 3;
}

class Hdf5Trajectory final : public TrajectoryFile {
public:
    Hdf5Trajectory(const File& file, const std::string& name) : coordinates_(file, name) {
        const Shape& shape = coordinates_.shape();
        if (!holds_coordinates(coordinates_) || shape[1] == 0) {
            throw InputError("{} is {} of shape {}, but a trajectory is numbers of shape [frames, atoms, 3]",
                             coordinates_.quoted(), coordinates_.type().name, hdf5::format_shape(shape));
        }
        coordinates_.require_stored();
        const bool mdtraj = name == "/coordinates" && is_mdtraj(file);
        factor_ = angstroms_per_unit(file, name, mdtraj ? 10 : 1);
        if (mdtraj) {
            open_mdtraj(file);
        } else if (name == "/coordinates" && is_amber(file)) {
            open_amber(file);
        } else if (is_h5md_positions(name)) {
            open_h5md(file, name.substr(0, name.size() - h5md_positions.size()));
        } else {
            summary_.format = "HDF5 dataset";
        }
        summary_.path = file.path();
        summary_.dialect = fmt::format("{}, {}, {}", name, coordinates_.type().name,
                                       factor_ == 1    ? "Å"
                                       : factor_ == 10 ? "nm"
                                                       : file.units(name));
        summary_.frame_count = shape[0];
        summary_.atom_count = shape[1];
        const Shape grain = coordinates_.grain();
        summary_.block_frames = std::clamp<std::int64_t>(shape[0], 1, grain[0]);
        summary_.block_atoms = grain[1];
        // Beside a piece's values lie either the chunk being decoded, or the same values as they are stored.
        const bool chunked = hdf5::value_count(grain) > 1;
        summary_.scratch_per_atom = 3 * ((is_single() ? 4 : 8) + (chunked ? 0 : coordinates_.type().bytes));
        summary_.scratch_per_piece = chunked ? coordinates_.scratch_per_thread() : 0;
    }

    const TrajectorySummary& summary() const override { return summary_; }

    void read(Steps frames, const AtomSet& atoms, Planes<float> out, Scratch& scratch) const override {
        is_single() ? read_piece<float>(frames, atoms, out, scratch) : read_piece<double>(frames, atoms, out, scratch);
    }
    void read(Steps frames, const AtomSet& atoms, Planes<double> out, Scratch& scratch) const override {
        is_single() ? read_piece<float>(frames, atoms, out, scratch) : read_piece<double>(frames, atoms, out, scratch);
    }

    std::optional<Cell> cell(std::int64_t frame) const override {
        if (!edges_) return std::nullopt;
        const auto e = edges_->at(frame, summary_.frame_count);
        if (e.size() == 9) return Cell{{{{e[0], e[1], e[2]}, {e[3], e[4], e[5]}, {e[6], e[7], e[8]}}}};
        if ((e[0] == 0 && e[1] == 0 && e[2] == 0) || is_netcdf_fill(e[0] / edges_->factor)) return std::nullopt;
        const auto angles = angles_ ? angles_->at(frame, summary_.frame_count) : std::vector<double>(3, 90);
        return Cell::from_lengths_and_angles({e[0], e[1], e[2]}, {angles[0], angles[1], angles[2]});
    }

private:
    bool is_single() const {
        return coordinates_.type().kind == hdf5::StoredType::Kind::real && coordinates_.type().bytes <= 4;
    }

    void open_mdtraj(const File& file) {
        summary_.format = "MDTraj HDF5";
        if (!file.has_dataset("/cell_lengths")) return;
        edges_.emplace(
            CellSeries{Dataset(file, "/cell_lengths"), true, angstroms_per_unit(file, "/cell_lengths", 10), true});
        if (file.has_dataset("/cell_angles")) angles_.emplace(CellSeries{Dataset(file, "/cell_angles"), true, 1, true});
    }

    void open_amber(const File& file) {
        summary_.format = "Amber NetCDF-4";
        is_netcdf_ = true;
        factor_ *= scale_factor(file, "/coordinates");
        const auto series = [&](const std::string& name, double unit) {
            return CellSeries{Dataset(file, name), true, unit * scale_factor(file, name), true};
        };
        if (!file.has_dataset("/cell_lengths")) return;
        edges_.emplace(series("/cell_lengths", angstroms_per_unit(file, "/cell_lengths", 1)));
        if (file.has_dataset("/cell_angles")) angles_.emplace(series("/cell_angles", 1));
    }

    void open_h5md(const File& file, const std::string& group) {
        summary_.format = "H5MD";
        if (file.has_dataset(group + "/id/value")) {
            summary_.warnings.push_back(
                fmt::format("{} gives the particles' ids for every frame, so their order may change; they are taken in "
                            "the order stored",
                            file.quote(group)));
        }
        const bool per_frame = file.has_group(group + "/box/edges");
        const std::string edges = group + (per_frame ? "/box/edges/value" : "/box/edges");
        if (!file.has_dataset(edges) || has_no_periodic_axis(file, group + "/box")) return;
        edges_.emplace(CellSeries{Dataset(file, edges), per_frame, angstroms_per_unit(file, edges, factor_)});
    }

    template <class Stored, class Real>
    void read_piece(Steps frames, const AtomSet& atoms, Planes<Real> out, Scratch& scratch) const {
        const Range span{atoms.runs().front().begin, atoms.runs().back().end};
        const auto values = scratch.get<Stored>(frames.count * span.size() * 3);
        coordinates_.read({frames, {span.begin, span.size(), 1}, {0, 3, 1}}, values, scratch.next());
        const double factor = factor_;
        for (std::int64_t frame = 0; frame < frames.count; ++frame) {
            if (is_netcdf_) require_written(values[3 * (frame + 1) * span.size() - 1], frames.at(frame), summary_.path);
            Real* x = out.axis(frame, 0);
            Real* y = out.axis(frame, 1);
            Real* z = out.axis(frame, 2);
            std::int64_t place = 0;
            for (const Range run : atoms.runs()) {
                const Stored* in = values.data() + 3 * (frame * span.size() + run.begin - span.begin);
                const std::int64_t count = run.size();
#pragma omp simd
                for (std::int64_t i = 0; i < count; ++i) {
                    x[place + i] = static_cast<Real>(in[3 * i] * factor);
                    y[place + i] = static_cast<Real>(in[3 * i + 1] * factor);
                    z[place + i] = static_cast<Real>(in[3 * i + 2] * factor);
                }
                place += count;
            }
        }
    }

    Dataset coordinates_;
    double factor_ = 1;  ///< From the stored unit to Å.
    bool is_netcdf_ = false;
    std::optional<CellSeries> edges_;
    std::optional<CellSeries> angles_;
    TrajectorySummary summary_;
};

}  // namespace

bool follows_trajectory_convention(const File& file) {
    return is_mdtraj(file) || is_amber(file) ||
           (file.has_group("/particles") && std::ranges::any_of(file.datasets("/particles"), is_h5md_positions));
}

std::unique_ptr<TrajectoryFile> open_hdf5_trajectory(const File& file, const std::string& object) {
    return std::make_unique<Hdf5Trajectory>(file, find_coordinates(file, tidy_path(object)));
}

}  // namespace trajfield::io
