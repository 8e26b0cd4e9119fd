#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "lib/io/atom_set.hpp"
#include "lib/io/topology/topology.hpp"
#include "lib/io/trajectory/lattice.hpp"

namespace trajfield::io {

/// Molecules as trees of bonds. The nodes of each lie together, every one after its parent.
struct Molecules {
    std::vector<std::int64_t> atoms;    ///< Of each node.
    std::vector<std::int64_t> parents;  ///< A root is its own.
    std::vector<Point> positions;       ///< With each molecule whole.
    std::vector<Range> solutes;         ///< Of nodes.
    std::vector<Range> solvent;
};

/// The molecules that hold any of `selected`, each rooted in the first of those. Bonds that the topology lacks are
/// guessed from the `positions` of all atoms; so are all, if it is null.
Molecules find_molecules(const Topology* topology, const AtomSet& selected, std::span<const Point> positions,
                         const Lattice& lattice);

}  // namespace trajfield::io
