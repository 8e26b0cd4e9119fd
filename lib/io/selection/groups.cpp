#include "lib/io/selection/groups.hpp"

#include <algorithm>
#include <bit>

#include "lib/io/text_reader.hpp"
#include "lib/io/topology/elements.hpp"

namespace trajfield::io::selection {
namespace {

/// What an atom's name says about it, as bits that can be gathered over a residue.
using Roles = std::uint32_t;
constexpr Roles amide_nitrogen = 1U << 0;
constexpr Roles alpha_carbon = 1U << 1;
constexpr Roles carbonyl_carbon = 1U << 2;
constexpr Roles carbonyl_oxygen = 1U << 3;
constexpr Roles peptide = amide_nitrogen | alpha_carbon | carbonyl_carbon | carbonyl_oxygen;
constexpr Roles beside_peptide = 1U << 4;
constexpr Roles alpha_hydrogen_2 = 1U << 5;
constexpr Roles alpha_hydrogen_3 = 1U << 6;
constexpr Roles any_hydrogen = 1U << 7;
constexpr int first_nucleic_bit = 8;

Roles nucleic_role(std::string name) {
    std::ranges::replace(name, '*', '\'');  // The older spelling of a prime.
    Roles role = 1U << first_nucleic_bit;
    for (const std::string_view spellings : {"P", "O1P OP1", "O2P OP2", "C3'", "O3'", "C4'", "C5'", "O5'", "H5T H3T"}) {
        if (is_among(name, spellings)) return role;
        role <<= 1;
    }
    return 0;
}

Roles roles_of(const AtomKind& atom) {
    const std::string_view name = atom.name;
    Roles roles = nucleic_role(atom.name);
    if (name == "N") roles |= amide_nitrogen;
    if (name == "CA") roles |= alpha_carbon;
    if (name == "C") roles |= carbonyl_carbon;
    if (is_among(name, "O OT1 OT2 OXT O1 O2 OC1 OC2")) roles |= carbonyl_oxygen;
    if (is_among(name, "HA2 2HA")) roles |= alpha_hydrogen_2;
    if (is_among(name, "HA3 3HA")) roles |= alpha_hydrogen_3;
    // Hydrogens, CHARMM's caps, and Drude particles with their lone pairs.
    if (is_among(
            name,
            "H HN HA H1 H2 H3 1H 2H 3H HT1 HT2 HT3 HN1 HN2 HXT HT2B CAY HY1 HY2 HY3 CY OY NT HNT CAT CT "
            "HTC1 HTC2 HTC3 DN DCA DC DO DOT1 DOT2 DCAY DCY DOY DNT DCAT LPOA LPOB LPY1 LPY2 LPT1 LPT2 LPT3 LPT4")) {
        roles |= beside_peptide;
    }
    const bool is_named_hydrogen = name.starts_with('H') || (name.size() > 1 && is_digit(name[0]) && name[1] == 'H');
    if (is_named_hydrogen && (atom.element.empty() || is_among(atom.element, "H D"))) roles |= any_hydrogen;
    return roles;
}

bool is_ion_name(std::string_view residue_name) {
    // VMD's list, then the further names of CHARMM, Amber and GROMACS.
    return is_among(residue_name,
                    "AL BA CA CAL CD CES CLA CL CO CS CU CU1 CUA HG IN IOD K LIT MG MN3 MO3 MO4 MO5 MO6 NA NAW OC7 PB "
                    "POT PT RB SOD TB TL WO4 YB ZN ZN1 ZN2 "
                    "RUB BAR CD2 Li+ Na+ K+ Rb+ Cs+ F- Cl- Br- I- NA+ CL- LI BR MN FE FE2 NI SR ION");
}

bool is_member(Group group, Roles atom, Roles residue) {
    const bool is_protein = (residue & peptide) == peptide;
    const bool is_nucleic = !is_protein && std::popcount(residue >> first_nucleic_bit) >= 4;
    // Of glycine's two alpha hydrogens, the one whose name sorts first counts as the side chain.
    const Roles second_alpha_hydrogen = (residue & alpha_hydrogen_3) != 0 ? alpha_hydrogen_3 : alpha_hydrogen_2;
    switch (group) {
        case Group::protein:
            return is_protein;
        case Group::nucleic:
            return is_nucleic;
        case Group::backbone:
            return (is_protein && (atom & peptide) != 0) || (is_nucleic && (atom >> first_nucleic_bit) != 0);
        case Group::sidechain:
            return is_protein && (atom & (peptide | beside_peptide | second_alpha_hydrogen)) == 0;
        case Group::alpha:
            return is_protein && (atom & alpha_carbon) != 0;
        case Group::hydrogen:
            return (atom & any_hydrogen) != 0;
        case Group::noh:
            return (atom & any_hydrogen) == 0;
        default:
            return group == Group::all;
    }
}

AtomSet residues_named(const Topology& topology, bool (*is_wanted)(std::string_view)) {
    std::vector<bool> wanted;
    wanted.reserve(topology.residue_kinds.size());
    for (const ResidueKind& kind : topology.residue_kinds) wanted.push_back(is_wanted(kind.name));
    AtomSet set;
    for (std::int64_t residue = 0; residue < topology.residue_count(); ++residue) {
        if (wanted[topology.residues[residue].kind]) set.append(topology.atoms_of(residue));
    }
    return set;
}

}  // namespace

AtomSet atoms_of_group(Group group, const Topology& topology) {
    if (group == Group::water) return residues_named(topology, is_water_name);
    if (group == Group::ion) return residues_named(topology, is_ion_name);
    std::vector<Roles> roles(topology.atom_kinds.size());
    std::ranges::transform(topology.atom_kinds, roles.begin(), roles_of);
    AtomSet set;
    for (std::int64_t residue = 0; residue < topology.residue_count(); ++residue) {
        const auto [begin, end] = topology.atoms_of(residue);
        Roles present = 0;
        for (std::int64_t atom = begin; atom < end; ++atom) present |= roles[topology.kind_of_atom[atom]];
        for (std::int64_t atom = begin; atom < end; ++atom) {
            if (is_member(group, roles[topology.kind_of_atom[atom]], present)) set.append({atom, atom + 1});
        }
    }
    return set;
}

}  // namespace trajfield::io::selection
