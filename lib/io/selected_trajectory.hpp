#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lib/io/atom_set.hpp"
#include "lib/io/selection/index_groups.hpp"
#include "lib/io/topology/topology.hpp"
#include "lib/io/trajectory/trajectory.hpp"

namespace trajfield::io {

/// The options of every subcommand that reads a trajectory.
struct TrajectoryOptions {
    std::vector<std::string> inputs;
    std::string topology;  ///< Without one, a first input that holds one serves.
    std::string selection = "all";
    FrameChoice frames;
    std::string index_file = {};  ///< For `group` in selections.
    bool make_whole = false;
    std::string companion_selection = {};  ///< Further atoms, which are made whole as one with those selected.
};

/// A trajectory with its topology, checked against each other, and the atoms selected. Reading those makes them
/// whole if that was asked for, and otherwise warns if they look split.
class SelectedTrajectory {
public:
    /// A `cell` replaces those of all frames.
    SelectedTrajectory(const TrajectoryOptions& options, ThreadPool& pool, const std::optional<Cell>& cell = {});

    /// All frames of other files, with the atoms of `model`, read in the same way. It has no topology of its own.
    SelectedTrajectory(const std::vector<std::string>& inputs, const SelectedTrajectory& model, ThreadPool& pool);

    /// Other atoms of the same system, to be made whole by themselves. Distances are those of the first frame used, as
    /// stored.
    AtomSet select(const std::string& expression);

    /// The same atoms, without any effect on reading.
    AtomSet evaluate(const std::string& expression) const;

    /// Every file that is read.
    std::vector<std::string> paths() const;

    Trajectory trajectory;
    std::optional<Topology> topology;
    AtomSet atoms;
    AtomSet companions;

private:
    void make_whole(const Topology* source, const AtomSet& group);
    void mind_boundary(const Topology* source);

    std::optional<IndexGroups> index_groups_;
    bool makes_whole_;
};

}  // namespace trajfield::io
