#pragma once

#include <cstdint>
#include <string>
#include <unordered_map>

#include "lib/io/topology/topology.hpp"

namespace trajfield::io {

/// Appends atoms to a topology, storing each kind of atom and of residue once.
class TopologyBuilder {
public:
    explicit TopologyBuilder(Topology& topology) : topology_(topology) {}

    /// Starts a residue, unless the last one has this kind and number.
    void enter_residue(const ResidueKind& kind, std::int32_t number);

    /// Adds an atom to the residue last entered.
    void add_atom(const AtomKind& kind);

private:
    Topology& topology_;
    std::unordered_map<std::string, std::uint32_t> atom_kind_ids_;
    std::unordered_map<std::string, std::uint32_t> residue_kind_ids_;
    std::string key_;  ///< Kept for its memory.
};

}  // namespace trajfield::io
