#pragma once

#include "lib/io/atom_set.hpp"
#include "lib/io/selection/syntax.hpp"
#include "lib/io/topology/composition.hpp"

namespace trajfield::io::selection {

/// The atoms that a word such as `protein` stands for. Not for `all` and `none`, which need no topology.
AtomSet atoms_of_group(Group group, const Composition& composition);

}  // namespace trajfield::io::selection
