#include "lib/md/periodic/molecules.hpp"

#include <algorithm>
#include <map>
#include <span>

#include "kernels/runtime/interrupt.hpp"
#include "lib/md/periodic/bond_forest.hpp"
#include "lib/md/periodic/filling.hpp"
#include "lib/md/topology/composition.hpp"

namespace trajfield::md {
namespace {

constexpr double longest_bond_angstrom = 1.9;

/// Two atoms that are closer than this are bonded, even if one is a hydrogen.
constexpr double surest_bond_angstrom = 1.6;

/// The longest bond between the beads of neighbouring residues.
constexpr double longest_bead_bond_angstrom = 8;

/// An atom's bonded neighbour is looked for this far away in the file.
constexpr std::int64_t bond_search_atoms = 128;

/// More molecules than this, of one kind or without a topology, are a liquid.
constexpr std::int64_t most_solute_copies = 32;

/// Leaves out solvent that is not selected, which is usually most of a system, and numbers the other atoms from 0.
class MoleculeFinder {
public:
    MoleculeFinder(const Composition* composition, const AtomSet& selected, const SampleFrames& samples)
        : composition_(composition),
          selected_(selected),
          samples_(samples),
          relevant_(relevant_atoms()),
          atoms_(relevant_.list()),
          first_(samples.read(0, relevant_)),
          forest_(relevant_.size()) {}

    Molecules run() && {
        if (composition_ != nullptr) add_listed_bonds();
        const bool knows_residues = composition_ != nullptr && composition_->topology().has_names;
        if (knows_residues) {
            guess_bonds_by_residue();
        } else if (composition_ == nullptr || composition_->topology().bonds.empty()) {
            has_chains_ = !fills_cell(first_) && (link_beads() || is_chain_like(first_));
            const double limit = has_chains_ ? std::min(longest_bead_bond_angstrom, 0.6 * first_.cell.reach_angstrom())
                                             : surest_bond_angstrom;
            connect({0, relevant_.size()}, limit, has_chains_ && !has_beads_ ? surest_bond_angstrom : 0);
        }
        return collect();
    }

private:
    AtomSet relevant_atoms() const {
        if (composition_ == nullptr) return AtomSet::of({selected_.runs().front().begin, selected_.runs().back().end});
        // A lipid may be several residues.
        const bool has_lipids = !intersection(selected_, composition_->atoms_of(Substance::lipid)).empty();
        return composition_->atoms_of([&](const Monomer& monomer) {
            if (!composition_->is_solvent(monomer) || (has_lipids && monomer.substance == Substance::lipid))
                return true;
            return selected_.touches(monomer.atoms);
        });
    }

    /// -1 for an atom that is not relevant.
    std::int64_t place_of(std::int64_t atom) const {
        if (atom < std::ssize(atoms_) && atoms_[atom] == atom) return atom;
        const auto found = atom > atoms_.back() ? atoms_.end() : std::ranges::lower_bound(atoms_, atom);
        return found != atoms_.end() && *found == atom ? found - atoms_.begin() : -1;
    }

    Point stored_vector(std::int64_t a, std::int64_t b) const { return first_.positions[b] - first_.positions[a]; }

    /// A tree must drop one bond of each ring. The first choice is a bond across the boundary, since a molecule may be
    /// bonded to its own image. The second is a bond such as a disulfide, between atoms that are far apart in the file.
    void add_listed_bonds() {
        is_listed_.resize(atoms_.size());
        std::vector<std::array<std::int64_t, 2>> distant;
        std::vector<std::array<std::int64_t, 2>> crossing;
        for (const auto& bond : composition_->topology().bonds) {
            const std::int64_t a = place_of(bond[0]);
            const std::int64_t b = a < 0 ? a : place_of(bond[1]);
            if (b < 0) continue;
            is_listed_[a] = is_listed_[b] = true;
            if (length(stored_vector(a, b)) > first_.cell.reach_angstrom()) {
                crossing.push_back({a, b});
            } else if (std::abs(b - a) > bond_search_atoms / 4) {
                distant.push_back({a, b});
            } else {
                forest_.add(a, b);
            }
        }
        for (const auto& [a, b] : distant) forest_.add(a, b);
        for (const auto& [a, b] : crossing) forest_.add(a, b);
    }

    /// A residue is bonded to the one before it by distance only if either has no bonds listed.
    void guess_bonds_by_residue() {
        const auto has_bonds = [&](Range atoms) {
            return std::any_of(is_listed_.begin() + atoms.begin, is_listed_.begin() + atoms.end, std::identity());
        };
        const Monomer* previous = nullptr;
        Range before;
        for (const Monomer& monomer : composition_->monomers()) {
            const std::int64_t first = place_of(monomer.atoms.begin);
            if (first < 0) continue;
            const Range atoms{first, first + monomer.atoms.size()};
            // Any other residue may be a whole liquid under one number.
            const double limit = is_polymer(monomer.substance) ? HUGE_VAL : longest_bead_bond_angstrom;
            connect(atoms, limit, is_polymer(monomer.substance) ? limit : longest_bond_angstrom);
            const bool may_be_bonded = monomer.substance != Substance::water && monomer.substance != Substance::ion;
            if (previous != nullptr && may_be_bonded && !(has_bonds(before) && has_bonds(atoms))) {
                constexpr std::int64_t most_beads = 6;
                const bool are_beads = !monomer.starts_chain && std::max(before.size(), atoms.size()) <= most_beads;
                add_closest(before, atoms, are_beads ? longest_bead_bond_angstrom : longest_bond_angstrom,
                            is_polymer(monomer.substance) ? longest_bond_angstrom : surest_bond_angstrom);
            }
            previous = may_be_bonded ? &monomer : nullptr;
            before = atoms;
        }
    }

    /// Where nearly every atom is equally far from the one before, they are chains of beads, whatever that length is.
    /// Beads may pass through one another, so the closest is not always the neighbour.
    bool link_beads() {
        std::vector<double> steps;
        for (std::int64_t i = 1; i < relevant_.size(); ++i)
            steps.push_back(std::sqrt(first_.cell.rough_square(stored_vector(i - 1, i))));
        if (steps.size() < 4 || !std::ranges::all_of(steps, [](double step) { return std::isfinite(step); }))
            return false;
        std::vector<double> sorted = steps;
        std::ranges::sort(sorted);
        const double bond = sorted[sorted.size() / 2];
        has_beads_ = sorted[sorted.size() / 10] > 0.7 * bond && sorted[sorted.size() * 5 / 6] < 1.3 * bond &&
                     bond < 0.3 * first_.cell.reach_angstrom();
        for (std::int64_t i = 1; has_beads_ && i < relevant_.size(); ++i) {
            if (steps[i - 1] < 1.5 * bond && stays_within(i - 1, i, 2 * bond)) forest_.add(i - 1, i);
        }
        return has_beads_;
    }

    /// Bonds each of `atoms` that is not connected with the one before it to the closest of those before it.
    void connect(Range atoms, double limit_angstrom, double sure_angstrom) {
        for (std::int64_t atom = atoms.begin + 1; atom < atoms.end; ++atom) {
            if (atom % 4096 == 0) check_interrupt();
            if (!forest_.connects(atom - 1, atom))
                add_closest({atoms.begin, atom}, {atom, atom + 1}, limit_angstrom, sure_angstrom);
        }
    }

    /// Bonds the closest pair of `earlier` and `later` atoms, if it is within the limit. Beyond the sure length, it
    /// must also stay together in the other samples.
    void add_closest(Range earlier, Range later, double limit_angstrom, double sure_angstrom) {
        double least = limit_angstrom * limit_angstrom;
        std::pair best(later.begin, later.begin);
        const auto search = [&](auto square_of) {
            for (std::int64_t a = earlier.end - 1; a >= std::max(earlier.begin, earlier.end - bond_search_atoms); --a) {
                for (std::int64_t b = later.begin; b < std::min(later.end, later.begin + bond_search_atoms); ++b) {
                    const double square = square_of(stored_vector(a, b));
                    if (!(square < least)) continue;
                    least = square;
                    best = {a, b};
                    if (least < 1.2) return;  // Nothing is closer than a hydrogen to its atom.
                }
            }
        };
        // A bond as stored is taken first: in a cell that is too small for its molecule, images overlap.
        search([](const Point& vector) { return dot(vector, vector); });
        if (best.first == best.second || least > longest_bond_angstrom * longest_bond_angstrom)
            search([&](const Point& vector) { return first_.cell.rough_square(vector) * 1.0001; });
        if (best.first == best.second) return;
        const double bond = std::sqrt(least);
        if (bond <= sure_angstrom || stays_within(best.first, best.second, 1.5 * bond + (bond > 2 ? 1.5 : 0.5)))
            forest_.add(best.first, best.second);
    }

    bool stays_within(std::int64_t a, std::int64_t b, double limit_angstrom) {
        while (std::ssize(others_) + 1 < samples_.count)
            others_.push_back(samples_.read(std::ssize(others_) + 1, relevant_));
        return std::ranges::all_of(others_, [&](const Snapshot& sample) {
            return length(sample.cell.shortest(sample.positions[b] - sample.positions[a])) < limit_angstrom;
        });
    }

    /// Appends the molecule of `root`, and returns its nodes.
    Range walk(std::int64_t root, Molecules& molecules) {
        const std::int64_t first = std::ssize(molecules.atoms);
        std::vector<std::int64_t> places;
        const auto append = [&](std::int64_t place, std::int64_t parent, const Point& position, double bond) {
            places.push_back(place);
            molecules.atoms.push_back(atoms_[place]);
            molecules.parents.push_back(parent);
            molecules.bonds_angstrom.push_back(static_cast<float>(bond));
            molecules.stored.push_back(first_.positions[place]);
            molecules.positions.push_back(position);
        };
        append(root, first, first_.positions[root], 0);
        for (std::int64_t node = first; node < std::ssize(molecules.atoms); ++node) {
            const std::int64_t place = places[node - first];
            forest_.for_each_neighbour(place, [&](std::int64_t other) {
                if (other == places[molecules.parents[node] - first]) return;
                const Point bond = first_.cell.shortest(stored_vector(place, other));
                append(other, node, molecules.positions[node] + bond, length(bond));
            });
        }
        const Range nodes{first, std::ssize(molecules.atoms)};
        distrust_long_crossings(nodes, molecules);
        return nodes;
    }

    /// In a frame that was turned while it was split, the bonds that cross the boundary are far too long.
    void distrust_long_crossings(Range nodes, Molecules& molecules) const {
        if (nodes.size() < 8) return;
        float most = 0;
        for (std::int64_t node = nodes.begin + 1; node < nodes.end; ++node) {
            if (length(molecules.stored[node] - molecules.stored[molecules.parents[node]]) <=
                first_.cell.reach_angstrom())
                most = std::max(most, molecules.bonds_angstrom[node]);
        }
        std::vector<float> bonds(&molecules.bonds_angstrom[nodes.begin],
                                 &molecules.bonds_angstrom[nodes.begin] + nodes.size());
        std::ranges::nth_element(bonds, bonds.begin() + nodes.size() / 2);
        const float median = bonds[nodes.size() / 2];
        most = std::max(most, median);
        // Bonds between beads are soft, and one that is short now may be as long as the others later.
        const float least = median > longest_bond_angstrom ? 1.25F * median : 0;
        for (std::int64_t node = nodes.begin + 1; node < nodes.end; ++node)
            molecules.bonds_angstrom[node] = std::clamp(molecules.bonds_angstrom[node], least, 1.5F * most + 0.5F);
    }

    bool is_solute(std::span<const std::int64_t> atoms) const {
        if (composition_ == nullptr) return has_chains_ || atoms.size() > 16;
        return std::ranges::any_of(atoms, [&](std::int64_t atom) {
            const Monomer& monomer = composition_->monomer_of(atom);
            return !composition_->is_solvent(monomer) &&
                   (composition_->topology().has_names || has_chains_ || atoms.size() > 1);
        });
    }

    Molecules collect() {
        Molecules molecules;
        molecules.cell = first_.cell;
        std::vector<bool> is_done(atoms_.size());
        const auto add_molecule = [&](std::int64_t place) {
            if (is_done[forest_.leader(place)]) return;
            is_done[forest_.leader(place)] = true;
            const Range nodes = walk(place, molecules);
            if (is_solute(std::span(molecules.atoms).subspan(nodes.begin))) {
                molecules.solutes.push_back(nodes);
            } else if (selected_.contains(atoms_[place])) {
                molecules.solvent.push_back(nodes);
            }
        };
        selected_.for_each([&](std::int64_t atom) { add_molecule(place_of(atom)); });
        const bool has_several = molecules.solutes.size() + molecules.solvent.size() > 1;
        for (std::int64_t place = 0; has_several && !molecules.solutes.empty() && place < std::ssize(atoms_); ++place)
            add_molecule(place);
        set_liquids_apart(molecules);
        std::int64_t solvent_count = 0;
        if (composition_ != nullptr) {
            solvent_count = std::ranges::count_if(
                composition_->monomers(), [&](const Monomer& monomer) { return composition_->is_solvent(monomer); });
        }
        molecules.solvent_is_bulk = std::ssize(molecules.solvent) > std::max(most_solute_copies, solvent_count / 4);
        return molecules;
    }

    /// Small molecules of which there are many are solvent too, whatever their names.
    void set_liquids_apart(Molecules& molecules) const {
        constexpr std::int64_t most_liquid_atoms = 200;
        std::map<std::int64_t, std::int64_t> copies;
        for (const Range nodes : molecules.solutes) ++copies[nodes.size()];
        std::erase_if(molecules.solutes, [&](Range nodes) {
            const std::int64_t root = molecules.atoms[nodes.begin];
            if (copies[nodes.size()] <= most_solute_copies || nodes.size() > most_liquid_atoms ||
                (composition_ != nullptr && is_polymer(composition_->monomer_of(root).substance))) {
                return false;
            }
            if (selected_.contains(root)) molecules.solvent.push_back(nodes);
            return true;
        });
    }

    const Composition* composition_;
    const AtomSet& selected_;
    const SampleFrames& samples_;
    AtomSet relevant_;
    std::vector<std::int64_t> atoms_;
    Snapshot first_;
    std::vector<Snapshot> others_;
    BondForest forest_;
    std::vector<bool> is_listed_;
    bool has_beads_ = false;
    bool has_chains_ = false;  ///< Without a topology: whether most atoms lie next to the one before them in the file.
};

}  // namespace

Molecules find_molecules(const Topology* topology, const AtomSet& selected, const SampleFrames& samples) {
    return MoleculeFinder(topology != nullptr ? &topology->composition() : nullptr, selected, samples).run();
}

}  // namespace trajfield::md
