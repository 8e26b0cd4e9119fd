#include "lib/io/topology/pairing.hpp"

#include <algorithm>
#include <map>
#include <tuple>

#include "kernels/runtime/error.hpp"
#include "lib/io/text_reader.hpp"
#include "lib/io/topology/atom_synonyms.hpp"
#include "lib/io/topology/chain_alignment.hpp"
#include "lib/io/topology/composition.hpp"
#include "lib/io/topology/residue_names.hpp"

namespace trajfield::io {
namespace {

/// One of the two topologies. Chains and ligands are given as places among its monomers.
struct PairedSide {
    explicit PairedSide(const Topology& topology) : composition(topology), conformer(composition.first_conformer()) {
        for (std::int64_t i = 0; i < std::ssize(composition.monomers()); ++i) {
            if (!is_polymer(at(i).substance)) {
                others[kind_of(i)].push_back(i);
                continue;
            }
            if (at(i).starts_chain) chains.push_back({i, i});
            ++chains.back().end;
        }
    }

    const Monomer& at(std::int64_t i) const { return composition.monomers()[i]; }
    const std::string& chain_of(std::int64_t i) const { return composition.kind_of(at(i)).chain; }
    std::int64_t number_of(std::int64_t i) const { return composition.number_of(at(i)); }

    /// What must agree for two monomers to be the same.
    std::string_view kind_of(std::int64_t i) const {
        const Monomer& monomer = at(i);
        const std::string_view name = composition.kind_of(monomer).name;
        if (monomer.substance == Substance::water) return "water";
        const std::string_view element = composition.topology().atom(monomer.atoms.begin).element;
        const std::string_view parent = monomer.substance == Substance::protein   ? parent_amino_acid(name)
                                        : monomer.substance == Substance::nucleic ? parent_nucleotide(name)
                                        : monomer.substance == Substance::ion && monomer.atoms.size() == 1 ? element
                                                                                                           : "";
        return !parent.empty() ? parent : name == "HEME" ? "HEM" : name == "NMA" ? "NME" : name;
    }

    std::vector<ChainLink> links_of(Range chain) const {
        std::vector<ChainLink> links;
        for (std::int64_t i = chain.begin; i < chain.end; ++i) links.push_back({kind_of(i), number_of(i)});
        return links;
    }

    Composition composition;
    AtomSet conformer;
    std::vector<Range> chains;
    std::map<std::string_view, std::vector<std::int64_t>> others;
};

class Pairer {
public:
    Pairer(const Topology& ours, const Topology& theirs)
        : ours_(ours), theirs_(theirs), partners_(ours.atom_count(), -1) {}

    std::vector<std::int64_t> run() && {
        // A file without chain ids may run chains together, and one with gaps may cut them up, so what is left of a
        // chain gets another turn.
        while (pair_chains()) {
        }
        for (const auto& [kind, own] : ours_.others) {
            if (theirs_.others.contains(kind)) pair_molecules(own, theirs_.others.at(kind));
        }
        return std::move(partners_);
    }

private:
    struct Candidate {
        std::size_t ours;
        std::size_t theirs;
        const ChainAlignment* alignment;
    };

    /// Copies of a chain are aligned once.
    const ChainAlignment& alignment_of(const std::vector<ChainLink>& ours, const std::vector<ChainLink>& theirs) {
        const auto [entry, is_new] = alignments_.try_emplace({ours, theirs});
        if (is_new) entry->second = align_chains(ours, theirs);
        return entry->second;
    }

    /// The best first. A few residues more or less do not outweigh equal ids, or else the order.
    std::vector<Candidate> candidates() {
        std::vector<std::vector<ChainLink>> their_links;
        their_links.reserve(theirs_.chains.size());
        for (const Range chain : theirs_.chains) their_links.push_back(theirs_.links_of(chain));
        std::vector<std::pair<std::tuple<bool, std::int64_t, bool>, Candidate>> ranked;
        for (std::size_t a = 0; a < ours_.chains.size(); ++a) {
            const std::vector<ChainLink> links = ours_.links_of(ours_.chains[a]);
            std::vector<Candidate> own;
            for (std::size_t b = 0; b < their_links.size(); ++b) {
                const ChainAlignment& alignment = alignment_of(links, their_links[b]);
                // A short stretch of a longer chain may be alike by chance.
                const bool is_sure = alignment.identical >= 5 || alignment.identical == std::ssize(alignment.pairs) ||
                                     links.size() == their_links[b].size();
                if (!alignment.pairs.empty() && is_sure) own.push_back({a, b, &alignment});
            }
            const auto identity = [](const Candidate& one) {
                return static_cast<double>(one.alignment->identical) / static_cast<double>(one.alignment->pairs.size());
            };
            std::int64_t most = 0;
            double best = 0;
            for (const Candidate& one : own) most = std::max(most, one.alignment->identical);
            for (const Candidate& one : own)
                best = std::max(best, 2 * one.alignment->identical > most ? identity(one) : 0);
            for (const Candidate& one : own) {
                const bool is_best = 4 * one.alignment->identical >= 3 * most && identity(one) >= best - 0.03;
                const bool ids_differ =
                    ours_.chain_of(ours_.chains[a].begin) != theirs_.chain_of(theirs_.chains[one.theirs].begin);
                ranked.push_back({{!is_best, is_best ? 0 : -one.alignment->identical, ids_differ}, one});
            }
        }
        std::ranges::stable_sort(ranked, {}, [](const auto& entry) { return entry.first; });
        std::vector<Candidate> found(ranked.size());
        std::ranges::transform(ranked, found.begin(), [](const auto& entry) { return entry.second; });
        return found;
    }

    /// Pairs each chain at most once, and leaves the unpaired ends as chains. False if none could be paired.
    bool pair_chains() {
        std::vector<Range> our_rest;
        std::vector<Range> their_rest;
        for (const auto& [a, b, alignment] : candidates()) {
            const Range own = ours_.chains[a];
            const Range their = theirs_.chains[b];
            if (own.empty() || their.empty()) continue;
            if (alignment->is_ambiguous) {
                throw InputError(
                    "the chain at {} of '{}' fits that of '{}' in several places, as its sequence repeats; give both "
                    "the same residue numbers, or use --pair-by order",
                    ours_.composition.topology().describe_atom(ours_.at(own.begin).atoms.begin),
                    ours_.composition.topology().path, theirs_.composition.topology().path);
            }
            for (const auto& [i, j] : alignment->pairs) pair_atoms(own.begin + i, their.begin + j);
            their_chain_.try_emplace(ours_.chain_of(own.begin), theirs_.chain_of(their.begin));
            const auto [first, last] = std::pair(alignment->pairs.front(), alignment->pairs.back());
            our_rest.insert(our_rest.end(),
                            {{own.begin, own.begin + first.first}, {own.begin + last.first + 1, own.end}});
            their_rest.insert(their_rest.end(),
                              {{their.begin, their.begin + first.second}, {their.begin + last.second + 1, their.end}});
            ours_.chains[a] = theirs_.chains[b] = {};
        }
        const auto renew = [](std::vector<Range>& chains, const std::vector<Range>& rest) {
            std::ranges::copy_if(rest, std::back_inserter(chains), [](Range chain) { return chain.size() >= 5; });
            std::erase(chains, Range{});
            std::ranges::sort(chains, {}, &Range::begin);
        };
        renew(ours_.chains, our_rest);
        renew(theirs_.chains, their_rest);
        return !our_rest.empty();
    }

    /// Copies of a ligand go with their chains. Solvent can be paired only if both sides have as much of it.
    void pair_molecules(const std::vector<std::int64_t>& own, const std::vector<std::int64_t>& their) {
        const auto in_order = [&](const std::vector<std::int64_t>& a, const std::vector<std::int64_t>& b) {
            for (std::size_t i = 0; i < a.size(); ++i) pair_atoms(a[i], b[i]);
        };
        const bool is_solvent = ours_.composition.is_solvent(ours_.at(own.front()));
        std::map<std::string, std::array<std::vector<std::int64_t>, 2>> by_chain;
        for (const std::int64_t i : own) {
            const auto known = their_chain_.find(ours_.chain_of(i));
            by_chain[known == their_chain_.end() || is_solvent ? "" : known->second][0].push_back(i);
        }
        for (const std::int64_t j : their) by_chain[theirs_.chain_of(j)][1].push_back(j);
        const auto agrees = [](const auto& entry) {
            return entry.second[0].empty() || entry.second[0].size() == entry.second[1].size();
        };
        if (std::ranges::all_of(by_chain, agrees)) {
            for (const auto& entry : by_chain) in_order(entry.second[0], entry.second[1]);
        } else if (own.size() == their.size()) {
            in_order(own, their);
        } else if (!is_solvent) {
            pair_by_number(own, their);
        }
    }

    void pair_by_number(const std::vector<std::int64_t>& own, const std::vector<std::int64_t>& their) {
        std::multimap<std::int64_t, std::int64_t> numbered;
        for (const std::int64_t j : their) numbered.emplace(theirs_.number_of(j), j);
        for (const std::int64_t i : own) {
            if (numbered.count(ours_.number_of(i)) == 1) pair_atoms(i, numbered.extract(ours_.number_of(i)).mapped());
        }
    }

    /// A mutated residue shares only its backbone and its first carbon.
    void pair_atoms(std::int64_t i, std::int64_t j) {
        const Monomer& own = ours_.at(i);
        const Monomer& their = theirs_.at(j);
        std::vector<std::string> names = standard_atom_names(ours_.composition, own);
        const std::vector<std::string> their_names = standard_atom_names(theirs_.composition, their);
        drop_doubtful_hydrogens(names, their_names);
        std::multimap<std::string_view, std::int64_t> free;
        for (std::int64_t atom = their.atoms.begin; atom < their.atoms.end; ++atom) {
            if (theirs_.conformer.contains(atom)) free.emplace(their_names[atom - their.atoms.begin], atom);
        }
        const bool is_mutated = ours_.kind_of(i) != theirs_.kind_of(j);
        for (std::int64_t atom = own.atoms.begin; atom < own.atoms.end; ++atom) {
            const std::string& name = names[atom - own.atoms.begin];
            const bool is_shared =
                !is_mutated || is_among(name, "N CA C O OXT CB H HA BB P OP1 OP2") || name.ends_with('\'');
            const auto found = free.lower_bound(name);
            if (name.empty() || !is_shared || found == free.end() || found->first != name ||
                !ours_.conformer.contains(atom))
                continue;
            partners_[atom] = found->second;
            free.erase(found);
        }
    }

    PairedSide ours_;
    PairedSide theirs_;
    std::map<std::pair<std::vector<ChainLink>, std::vector<ChainLink>>, ChainAlignment> alignments_;
    std::map<std::string, std::string> their_chain_;  ///< By the id of ours.
    std::vector<std::int64_t> partners_;
};

}  // namespace

bool have_same_names(const Topology& ours, const Topology& theirs) {
    if (ours.atom_count() != theirs.atom_count() || ours.residue_count() != theirs.residue_count()) return false;
    // Chains with other ids may be the same chains in another order.
    std::map<std::string_view, std::int64_t> our_starts;
    std::map<std::string_view, std::int64_t> their_starts;
    for (std::int64_t residue = 0; residue < ours.residue_count(); ++residue) {
        if (ours.residues[residue].first_atom != theirs.residues[residue].first_atom ||
            ours.residue_kind(residue).name != theirs.residue_kind(residue).name) {
            return false;
        }
        our_starts.try_emplace(ours.residue_kind(residue).chain, residue);
        their_starts.try_emplace(theirs.residue_kind(residue).chain, residue);
    }
    const auto same_id = [](const auto& a, const auto& b) { return a.first == b.first; };
    if (std::ranges::equal(our_starts, their_starts, same_id) && our_starts != their_starts) return false;
    for (std::int64_t atom = 0; atom < ours.atom_count(); ++atom) {
        if (ours.atom(atom).name != theirs.atom(atom).name) return false;
    }
    return true;
}

std::vector<std::int64_t> pair_by_name(const Topology& ours, const Topology& theirs) {
    return Pairer(ours, theirs).run();
}

}  // namespace trajfield::io
