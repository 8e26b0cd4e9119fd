#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "lib/io/topology/topology.hpp"
#include "lib/io/trajectory/format.hpp"
#include "lib/io/trajectory/lattice.hpp"

namespace trajfield::io {

/// Tells frames in which the periodic boundary splits a selection: atoms that were neighbours in the first frame are
/// neighbours only by way of an image. It needs no bonds, and uses the first frame's cell throughout.
class SplitWatch {
public:
    /// Those of `selected` that are no solvent, up to a number that bounds the memory. `topology` may be null.
    static AtomSet atoms_to_watch(const Topology* topology, const AtomSet& selected);

    /// Takes the first frame's positions of the `watched` atoms. Unless a topology has vouched for them, they count
    /// only if they look like a chain with room around it.
    SplitWatch(AtomSet selected, const AtomSet& watched, std::span<const Point> positions, const Lattice& lattice,
               bool is_vouched_for);

    const AtomSet& selected() const { return selected_; }
    bool is_idle() const { return chains_.empty() && contacts_.empty(); }

    /// Frame 0 of `frame` holds the selected atoms at these `places`.
    template <class Real>
    bool looks_split(Planes<Real> frame, Range places) const;

private:
    bool crosses_boundary(const Point& vector) const;

    AtomSet selected_;
    Lattice lattice_;
    std::vector<Range> chains_;  ///< Places in `selected_`, each near the one before.
    std::vector<std::array<std::int64_t, 2>> contacts_;
};

/// Where `atoms` lie in `whole`, as runs of places. Empty unless it has them all.
std::vector<Range> places_in(const AtomSet& whole, const AtomSet& atoms);

}  // namespace trajfield::io
