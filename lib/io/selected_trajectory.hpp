#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lib/io/atom_set.hpp"
#include "lib/io/topology/topology.hpp"
#include "lib/io/trajectory/trajectory.hpp"

namespace trajfield::io {

/// The options of every subcommand that reads a trajectory.
struct TrajectoryOptions {
    std::vector<std::string> inputs;
    std::string topology;  ///< Without one, a first input that is a PDB or PQR file serves.
    std::string selection = "all";
    FrameChoice frames;
};

/// A trajectory with its topology, checked against each other, and the atoms selected.
struct SelectedTrajectory {
    SelectedTrajectory(const TrajectoryOptions& options, ThreadPool& pool);

    /// Other atoms of the same system. Distances are those of the first frame used.
    AtomSet select(const std::string& expression) const;

    /// Every file that is read.
    std::vector<std::string> paths() const;

    Trajectory trajectory;
    std::optional<Topology> topology;
    AtomSet atoms;
};

}  // namespace trajfield::io
