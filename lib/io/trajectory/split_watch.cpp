#include "lib/io/trajectory/split_watch.hpp"

#include <algorithm>
#include <bit>
#include <type_traits>
#include <utility>

#include "lib/io/selection/set_algebra.hpp"
#include "lib/io/topology/roles.hpp"

namespace trajfield::io {
namespace {

constexpr std::int64_t most_watched_atoms = 1 << 18;
constexpr double neighbour_angstrom = 10;

/// Whether any value differs from the one before by more than `limit`. Collecting sign bits vectorises everywhere.
template <class Real>
bool has_jump(const Real* values, std::int64_t count, Real limit) {
    using Bits = std::conditional_t<sizeof(Real) == 4, std::int32_t, std::int64_t>;
    Bits signs = 0;
    for (std::int64_t i = 1; i < count; ++i) signs |= std::bit_cast<Bits>(limit - std::abs(values[i] - values[i - 1]));
    return signs < 0;
}

/// In water, every third or fourth step from an atom to the next is long. In a crystal, or a box that was just filled,
/// none need be, but those have more atoms in a Å³ than a solute leaves room for.
bool looks_like_solute(std::span<const Point> positions, const Lattice& lattice, std::int64_t atom_count) {
    constexpr double long_step_angstrom = 5;
    std::size_t long_steps = 0;
    for (std::size_t i = 1; i < positions.size(); ++i) {
        if (lattice.rough_square(positions[i] - positions[i - 1]) > long_step_angstrom * long_step_angstrom)
            ++long_steps;
    }
    return 6 * (long_steps + 1) <= positions.size() && static_cast<double>(atom_count) < 0.03 * lattice.volume();
}

}  // namespace

std::vector<Range> places_in(const AtomSet& whole, const AtomSet& atoms) {
    AtomSet places;
    auto holder = whole.runs().begin();
    std::int64_t place = 0;
    for (const Range run : atoms.runs()) {
        for (; holder != whole.runs().end() && holder->end <= run.begin; ++holder) place += holder->size();
        if (holder == whole.runs().end() || !holder->contains(run)) return {};
        places.append({place + run.begin - holder->begin, place + run.end - holder->begin});
    }
    return places.runs();
}

AtomSet SplitWatch::atoms_to_watch(const Topology* topology, const AtomSet& selected) {
    if (topology == nullptr) return selected.slice({0, most_watched_atoms});
    const std::vector<Role> roles = residue_roles(*topology);
    AtomSet solute;
    for (std::int64_t residue = 0; residue < topology->residue_count(); ++residue) {
        if (roles[residue] != Role::solvent) solute.append(topology->atoms_of(residue));
    }
    return selection::intersection(selected, solute).slice({0, most_watched_atoms});
}

SplitWatch::SplitWatch(AtomSet selected, const AtomSet& watched, std::span<const Point> positions,
                       const Lattice& lattice, bool is_vouched_for)
    : selected_(std::move(selected)), lattice_(lattice) {
    if (!is_vouched_for && !looks_like_solute(positions, lattice, selected_.size())) return;
    std::vector<std::int64_t> places;
    std::vector<Range> pieces;
    for (const Range run : places_in(selected_, watched)) {
        for (std::int64_t place = run.begin; place < run.end; ++place) {
            const std::int64_t i = std::ssize(places);
            places.push_back(place);
            const bool follows = place > run.begin && lattice.rough_square(positions[i] - positions[i - 1]) <
                                                          neighbour_angstrom * neighbour_angstrom;
            if (!follows) pieces.push_back({i, i});
            ++pieces.back().end;
        }
    }
    for (const Range piece : pieces) {
        if (piece.size() > 1) chains_.push_back({places[piece.begin], places[piece.begin] + piece.size()});
    }
    for (const Contact& contact : join_bodies(pieces, positions, lattice)) {
        if (contact.atom == contact.partner || contact.distance_angstrom > neighbour_angstrom) continue;
        contacts_.push_back(
            {places[std::min(contact.atom, contact.partner)], places[std::max(contact.atom, contact.partner)]});
    }
}

bool SplitWatch::crosses_boundary(const Point& vector) const {
    const double stored = dot(vector, vector);
    const double nearest = lattice_.rough_square(vector);
    return nearest < neighbour_angstrom * neighbour_angstrom && 16 * nearest < stored;  // A quarter of the length.
}

template <class Real>
bool SplitWatch::looks_split(Planes<Real> frame, Range places) const {
    const auto is_torn = [&](std::int64_t a, std::int64_t b) {
        return crosses_boundary(frame.point(0, b - places.begin) - frame.point(0, a - places.begin));
    };
    // A vector that crosses is over 4/5 of the least height long, so on some axis over 0.46 of it.
    const auto limit = static_cast<Real>(0.9 * lattice_.reach_angstrom());
    for (const Range chain : chains_) {
        const Range part{std::max(chain.begin, places.begin), std::min(chain.end, places.end)};
        const auto jumps = [&](int axis) {
            return has_jump(frame.axis(0, axis) + (part.begin - places.begin), part.size(), limit);
        };
        if (part.empty() || !(jumps(0) || jumps(1) || jumps(2))) continue;
        for (std::int64_t place = part.begin + 1; place < part.end; ++place) {
            if (is_torn(place - 1, place)) return true;
        }
    }
    return std::ranges::any_of(contacts_, [&](const auto& pair) {
        return places.contains({pair[0], pair[1] + 1}) && is_torn(pair[0], pair[1]);
    });
}

template bool SplitWatch::looks_split(Planes<float>, Range) const;
template bool SplitWatch::looks_split(Planes<double>, Range) const;

}  // namespace trajfield::io
