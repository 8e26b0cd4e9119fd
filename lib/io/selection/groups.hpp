#pragma once

#include "lib/io/atom_set.hpp"
#include "lib/io/selection/syntax.hpp"
#include "lib/io/topology/topology.hpp"

namespace trajfield::io::selection {

/// The atoms that a word such as `protein` stands for. VMD goes by names and bonds; names alone decide here, since a
/// PDB file has no bonds.
AtomSet atoms_of_group(Group group, const Topology& topology);

}  // namespace trajfield::io::selection
