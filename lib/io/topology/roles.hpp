#pragma once

#include <cstdint>
#include <vector>

#include "lib/io/topology/topology.hpp"

namespace trajfield::io {

enum class Role : std::uint8_t {
    solvent,  ///< Water, single atoms, and whatever there is much of, such as lipids.
    ligand,
    polymer  ///< An amino acid or a nucleotide, even as one bead.
};

/// One for each residue, from names alone.
std::vector<Role> residue_roles(const Topology& topology);

}  // namespace trajfield::io
