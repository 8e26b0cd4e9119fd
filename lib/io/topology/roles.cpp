#include "lib/io/topology/roles.hpp"

#include <map>

#include "lib/io/text_reader.hpp"
#include "lib/io/topology/elements.hpp"

namespace trajfield::io {

std::vector<Role> residue_roles(const Topology& topology) {
    constexpr std::int64_t most_ligand_copies = 8;
    std::vector<std::int64_t> kind_counts(topology.residue_kinds.size());
    for (const Residue& residue : topology.residues) ++kind_counts[residue.kind];
    std::map<std::string_view, std::int64_t> copies;
    for (std::size_t i = 0; i < kind_counts.size(); ++i) copies[topology.residue_kinds[i].name] += kind_counts[i];
    std::vector<bool> is_scarce;
    is_scarce.reserve(kind_counts.size());
    for (const ResidueKind& kind : topology.residue_kinds) {
        is_scarce.push_back(copies[kind.name] <= most_ligand_copies && !is_water_name(kind.name));
    }
    std::vector<bool> is_backbone;
    is_backbone.reserve(topology.atom_kinds.size());
    for (const AtomKind& kind : topology.atom_kinds) {
        is_backbone.push_back(is_among(kind.name, "CA BB BB1 C4' C4*") && kind.element != "Ca");
    }

    std::vector<Role> roles(topology.residues.size(), Role::solvent);
    for (std::int64_t residue = 0; residue < topology.residue_count(); ++residue) {
        const Range atoms = topology.atoms_of(residue);
        if (atoms.size() > 1 && is_scarce[topology.residues[residue].kind]) roles[residue] = Role::ligand;
        for (std::int64_t atom = atoms.begin; atom < atoms.end; ++atom) {
            if (is_backbone[topology.kind_of_atom[atom]]) roles[residue] = Role::polymer;
        }
    }
    return roles;
}

}  // namespace trajfield::io
