#include "lib/io/trajectory/molecules.hpp"

#include <algorithm>
#include <functional>
#include <numeric>

#include "kernels/runtime/interrupt.hpp"
#include "lib/io/topology/elements.hpp"
#include "lib/io/topology/roles.hpp"

namespace trajfield::io {
namespace {

constexpr double longest_bond_angstrom = 1.9;

/// Between beads that stand for neighbouring residues.
constexpr double longest_bead_bond_angstrom = 8;

/// An atom's bonded neighbour is looked for this far away in the file.
constexpr std::int64_t bond_search_atoms = 128;

/// Lipids have up to three residues.
constexpr std::int64_t most_solvent_residues = 3;

/// Bonds without rings: one between atoms that are already connected is dropped.
class BondForest {
public:
    BondForest(std::span<const Point> positions, const Lattice& lattice)
        : positions_(positions), lattice_(lattice), leaders_(positions.size()), last_ends_(positions.size(), -1) {
        std::iota(leaders_.begin(), leaders_.end(), 0);
    }

    bool connects(std::int64_t a, std::int64_t b) { return leader(a) == leader(b); }

    void add(std::int64_t a, std::int64_t b) {
        if (connects(a, b)) return;
        const std::int64_t one = leader(a);
        const std::int64_t other = leader(b);
        leaders_[std::max(one, other)] = std::min(one, other);
        for (const auto& [from, to] : {std::pair(a, b), std::pair(b, a)}) {
            ends_.push_back({to, last_ends_[from]});
            last_ends_[from] = std::ssize(ends_) - 1;
        }
    }

    /// Bonds the closest pair of `earlier` and `later` atoms, if it is within the limit.
    void add_closest(Range earlier, Range later, double limit_angstrom) {
        double least = limit_angstrom * limit_angstrom;
        std::pair best(later.begin, later.begin);
        for (std::int64_t a = std::max(earlier.begin, earlier.end - bond_search_atoms); a < earlier.end; ++a) {
            for (std::int64_t b = later.begin; b < std::min(later.end, later.begin + bond_search_atoms); ++b) {
                const double square = lattice_.rough_square(positions_[a] - positions_[b]);
                if (square >= least) continue;
                least = square;
                best = {a, b};
            }
        }
        add(best.first, best.second);
    }

    /// Bonds each of `atoms` that is not connected with the one before it to the closest of those before it.
    void connect(Range atoms, double limit_angstrom) {
        for (std::int64_t atom = atoms.begin + 1; atom < atoms.end; ++atom) {
            if (atom % 4096 == 0) check_interrupt();
            if (!connects(atom - 1, atom)) add_closest({atoms.begin, atom}, {atom, atom + 1}, limit_angstrom);
        }
    }

    /// Appends the molecule of `root`, and returns its nodes.
    Range walk(std::int64_t root, Molecules& molecules) const {
        const std::int64_t first = std::ssize(molecules.atoms);
        const auto append = [&](std::int64_t atom, std::int64_t parent, const Point& position) {
            molecules.atoms.push_back(atom);
            molecules.parents.push_back(parent);
            molecules.positions.push_back(position);
        };
        append(root, first, positions_[root]);
        for (std::int64_t node = first; node < std::ssize(molecules.atoms); ++node) {
            const std::int64_t atom = molecules.atoms[node];
            for (std::int64_t end = last_ends_[atom]; end >= 0; end = ends_[end].previous) {
                const std::int64_t other = ends_[end].atom;
                if (other == molecules.atoms[molecules.parents[node]]) continue;
                append(other, node,
                       molecules.positions[node] + lattice_.shortest(positions_[other] - positions_[atom]));
            }
        }
        return {first, std::ssize(molecules.atoms)};
    }

    /// The same atom for all of a molecule.
    std::int64_t leader(std::int64_t atom) {
        while (leaders_[atom] != atom) atom = leaders_[atom] = leaders_[leaders_[atom]];
        return atom;
    }

private:
    /// The far end of a bond, in a list of those of one atom.
    struct End {
        std::int64_t atom;
        std::int64_t previous;
    };

    std::span<const Point> positions_;
    const Lattice& lattice_;
    std::vector<std::int64_t> leaders_;
    std::vector<std::int64_t> last_ends_;
    std::vector<End> ends_;
};

/// A residue is always in one piece. It is bonded to the one before it by distance only if either has no bonds listed.
void add_topology_bonds(const Topology& topology, std::span<const Role> roles, BondForest& forest) {
    std::vector<bool> is_listed(topology.kind_of_atom.size());
    for (const auto& [a, b] : topology.bonds) {
        forest.add(a, b);
        is_listed[a] = is_listed[b] = true;
    }
    const auto has_bonds = [&](Range atoms) {
        return std::any_of(is_listed.begin() + atoms.begin, is_listed.begin() + atoms.end, std::identity());
    };
    for (std::int64_t residue = 0; residue < topology.residue_count(); ++residue) {
        const Range atoms = topology.atoms_of(residue);
        forest.connect(atoms, std::numeric_limits<double>::infinity());
        if (residue == 0) continue;
        const Range before = topology.atoms_of(residue - 1);
        const ResidueKind& kind = topology.residue_kind(residue);
        const ResidueKind& kind_before = topology.residue_kind(residue - 1);
        if (kind.chain != kind_before.chain || kind.segment != kind_before.segment) continue;
        if ((has_bonds(before) && has_bonds(atoms)) || is_water_name(kind.name)) continue;
        constexpr std::int64_t most_beads = 6;
        const bool are_beads = roles[residue - 1] == Role::polymer && roles[residue] == Role::polymer &&
                               std::max(before.size(), atoms.size()) <= most_beads;
        forest.add_closest(before, atoms, are_beads ? longest_bead_bond_angstrom : longest_bond_angstrom);
    }
}

bool is_solute_molecule(const Topology& topology, std::span<const Role> roles, std::span<const std::int64_t> atoms) {
    std::int64_t residue_count = 0;
    for (const std::int64_t atom : atoms) {
        const std::int64_t residue = topology.residue_of(atom);
        if (roles[residue] != Role::solvent) return true;
        if (topology.residues[residue].first_atom == atom) ++residue_count;
    }
    return residue_count > most_solvent_residues;
}

}  // namespace

Molecules find_molecules(const Topology* topology, const AtomSet& selected, std::span<const Point> positions,
                         const Lattice& lattice) {
    BondForest forest(positions, lattice);
    std::vector<Role> roles;
    if (topology != nullptr) {
        roles = residue_roles(*topology);
        add_topology_bonds(*topology, roles, forest);
    } else {
        forest.connect({selected.runs().front().begin, selected.runs().back().end}, longest_bead_bond_angstrom);
    }
    Molecules molecules;
    std::vector<bool> is_done(positions.size());
    selected.for_each([&](std::int64_t atom) {
        if (is_done[forest.leader(atom)]) return;
        is_done[forest.leader(atom)] = true;
        const Range nodes = forest.walk(atom, molecules);
        const bool is_solute = topology == nullptr ||
                               is_solute_molecule(*topology, roles, std::span(molecules.atoms).subspan(nodes.begin));
        (is_solute ? molecules.solutes : molecules.solvent).push_back(nodes);
    });
    return molecules;
}

}  // namespace trajfield::io
