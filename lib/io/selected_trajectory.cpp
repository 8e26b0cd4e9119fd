#include "lib/io/selected_trajectory.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <filesystem>

#include "kernels/runtime/error.hpp"
#include "lib/io/selection/selection.hpp"
#include "lib/io/selection/set_algebra.hpp"
#include "lib/io/topology/gro.hpp"
#include "lib/io/topology/mdtraj.hpp"
#include "lib/io/trajectory/mender.hpp"
#include "lib/io/trajectory/open.hpp"
#include "lib/io/trajectory/split_watch.hpp"

namespace trajfield::io {
namespace {

/// A pipe can be read only once, so it is left to the topology's reader.
void refuse_trajectory_as_topology(const std::string& path) {
    std::error_code ignored;
    if (!std::filesystem::is_regular_file(path, ignored) || topology_format(path) || has_mdtraj_topology(path)) return;
    if (const auto file = try_open_trajectory_file(path)) {
        throw InputError("'{}' is a trajectory in {} format; --top takes a PSF, PDB, PQR, GRO or prmtop file", path,
                         file->summary().format);
    }
}

/// The coordinates of an MDTraj file are of use even if its topology is not.
std::optional<Topology> topology_inside(const TrajectorySummary& file, Bonds bonds) {
    if (file.holds_topology) return read_topology(file.path, bonds);
    if (file.format != "MDTraj HDF5" || !has_mdtraj_topology(file.path)) return std::nullopt;
    try {
        Topology topology = read_mdtraj_topology(file.path, bonds);
        if (topology.atom_count() == file.atom_count) return topology;
        spdlog::warn("the topology in '{}' has {} atoms but its frames have {}; going on without it", file.path,
                     topology.atom_count(), file.atom_count);
    } catch (const Error& error) {
        spdlog::warn("{}; going on without it", error.what());
    }
    return std::nullopt;
}

std::vector<double> first_planes(const Trajectory& trajectory, const AtomSet& atoms) {
    std::vector<double> planes(static_cast<std::size_t>(3 * atoms.size()));
    trajectory.read_as_stored({0, 1}, atoms, Planes<double>{planes.data(), atoms.size()});
    return planes;
}

std::vector<Point> first_positions(const Trajectory& trajectory, const AtomSet& atoms) {
    std::vector<double> planes = first_planes(trajectory, atoms);
    std::vector<Point> positions(static_cast<std::size_t>(atoms.size()));
    for (std::int64_t i = 0; i < atoms.size(); ++i)
        positions[i] = Planes<double>{planes.data(), atoms.size()}.point(0, i);
    return positions;
}

}  // namespace

SelectedTrajectory::SelectedTrajectory(const TrajectoryOptions& options, ThreadPool& pool,
                                       const std::optional<Cell>& cell)
    : trajectory(options.inputs, options.frames, pool), makes_whole_(options.make_whole) {
    const TrajectorySummary& first = trajectory.first_file();
    const Bonds bonds = makes_whole_ ? Bonds::read : Bonds::skip;
    if (!options.topology.empty()) {
        refuse_trajectory_as_topology(options.topology);
        topology = read_topology(options.topology, bonds);
    } else {
        topology = topology_inside(first, bonds);
    }
    if (topology && topology->atom_count() != first.atom_count) {
        throw InputError("'{}' has {} atoms but '{}' has {}; pass the topology this trajectory was written with",
                         first.path, first.atom_count, topology->path, topology->atom_count());
    }
    if (!options.index_file.empty()) index_groups_.emplace(options.index_file);
    if (cell) trajectory.replace_cells(*cell);
    atoms = evaluate(options.selection);
    if (!options.companion_selection.empty()) companions = evaluate(options.companion_selection);
    mind_boundary(topology ? &*topology : nullptr);
}

SelectedTrajectory::SelectedTrajectory(const std::vector<std::string>& inputs, const SelectedTrajectory& model,
                                       ThreadPool& pool)
    : trajectory(inputs, {}, pool), atoms(model.atoms), companions(model.companions), makes_whole_(model.makes_whole_) {
    if (trajectory.atom_count() != model.trajectory.atom_count()) {
        throw InputError(
            "'{}' has {} atoms but '{}' has {}; to make the selection in each, name the second one's "
            "topology with --against-top",
            model.trajectory.first_file().path, model.trajectory.atom_count(), trajectory.first_file().path,
            trajectory.atom_count());
    }
    mind_boundary(model.topology ? &*model.topology : nullptr);
}

AtomSet SelectedTrajectory::evaluate(const std::string& expression) const {
    const std::int64_t atom_count = trajectory.atom_count();
    return Selection(expression)
        .evaluate({atom_count, topology ? &*topology : nullptr,
                   [&] { return first_planes(trajectory, AtomSet::all(atom_count)); },
                   index_groups_ ? &*index_groups_ : nullptr});
}

AtomSet SelectedTrajectory::select(const std::string& expression) {
    AtomSet group = evaluate(expression);
    if (makes_whole_) make_whole(topology ? &*topology : nullptr, group);
    return group;
}

void SelectedTrajectory::make_whole(const Topology* source, const AtomSet& group) {
    const std::vector<Point> positions = first_positions(trajectory, AtomSet::all(trajectory.atom_count()));
    trajectory.mend_with(Mender(source, group, positions, Lattice(trajectory.cell(0))));
}

void SelectedTrajectory::mind_boundary(const Topology* source) {
    std::vector<Range> runs = atoms.runs();
    runs.insert(runs.end(), companions.runs().begin(), companions.runs().end());
    const AtomSet both = selection::union_of(std::move(runs));
    if (makes_whole_) {
        if (!Lattice(trajectory.cell(0)).is_periodic()) {
            spdlog::warn("{} has no unit cell; --make-whole leaves such frames as they are",
                         trajectory.describe_frame(0));
        }
        make_whole(source, both);
        return;
    }
    try {
        const Lattice lattice(trajectory.cell(0));
        if (!lattice.is_periodic()) return;
        const AtomSet watched = SplitWatch::atoms_to_watch(source, both);
        trajectory.watch_with({both, watched, first_positions(trajectory, watched), lattice, source != nullptr});
    } catch (const Error&) {
        return;  // A faulty cell or frame is an error only where it is used.
    }
}

std::vector<std::string> SelectedTrajectory::paths() const {
    std::vector<std::string> all = trajectory.paths();
    if (topology) all.push_back(topology->path);
    if (index_groups_) all.push_back(index_groups_->path());
    return all;
}

}  // namespace trajfield::io
