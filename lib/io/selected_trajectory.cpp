#include "lib/io/selected_trajectory.hpp"

#include <filesystem>

#include "kernels/runtime/error.hpp"
#include "lib/io/selection/selection.hpp"
#include "lib/io/trajectory/pdb.hpp"

namespace trajfield::io {
namespace {

/// A pipe can be read only once, so it is left to the topology's reader.
void refuse_trajectory_as_topology(const std::string& path) {
    std::error_code ignored;
    if (!std::filesystem::is_regular_file(path, ignored) || topology_format(path)) return;
    if (const auto file = try_open_trajectory_file(path)) {
        throw InputError("'{}' is a trajectory in {} format; --top takes a PSF, PDB, PQR or prmtop file", path,
                         file->summary().format);
    }
}

}  // namespace

SelectedTrajectory::SelectedTrajectory(const TrajectoryOptions& options, ThreadPool& pool)
    : trajectory(options.inputs, options.frames, pool) {
    const std::string first_path = trajectory.paths().front();
    const std::int64_t atom_count = trajectory.atom_count();
    if (!options.topology.empty()) {
        refuse_trajectory_as_topology(options.topology);
        topology = read_topology(options.topology);
    } else if (is_pdb_or_pqr(first_path)) {
        topology = read_topology(first_path);
    }
    if (topology && topology->atom_count() != atom_count) {
        throw InputError("'{}' has {} atoms but '{}' has {}; pass the topology this trajectory was written with",
                         first_path, atom_count, topology->path, topology->atom_count());
    }
    atoms = select(options.selection);
}

AtomSet SelectedTrajectory::select(const std::string& expression) const {
    const std::int64_t atom_count = trajectory.atom_count();
    const auto first_frame = [&] {
        std::vector<double> planes(static_cast<std::size_t>(3 * atom_count));
        trajectory.read({0, 1}, AtomSet::all(atom_count), Planes<double>{planes.data(), atom_count});
        return planes;
    };
    return Selection(expression).evaluate({atom_count, topology ? &*topology : nullptr, first_frame});
}

std::vector<std::string> SelectedTrajectory::paths() const {
    std::vector<std::string> all = trajectory.paths();
    if (topology) all.push_back(topology->path);
    return all;
}

}  // namespace trajfield::io
