#pragma once

#include <vector>

#include "lib/fields/graph.hpp"
#include "lib/fields/pass.hpp"

namespace trajfield::fields {

/// One trip through the series. Another is needed only where a statement uses a time statistic at each snapshot.
struct Sweep {
    std::vector<Pass> first;     ///< What is the same for all snapshots.
    std::vector<Pass> repeated;  ///< For each snapshot.
    std::vector<Id> statistics;  ///< Those of single numbers, which need no pass.
    bool visits_snapshots = false;
};

/// Fuses the jobs that the roots need into as few passes as their dependencies allow.
std::vector<Sweep> schedule(const Graph& graph, const std::vector<Id>& roots);

}  // namespace trajfield::fields
