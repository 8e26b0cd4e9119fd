#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "lib/io/trajectory/format.hpp"
#include "lib/io/trajectory/molecules.hpp"

namespace trajfield::io {

/// Moves atoms by whole cells until each selected molecule is in one piece, and the molecules lie together as they did
/// in the first frame. After that a frame depends on no other, and any thread may mend it.
class Mender {
public:
    /// Takes the first frame's positions of all atoms. `topology` may be null.
    Mender(const Topology* topology, AtomSet selected, std::span<const Point> positions, const Lattice& lattice);

    const AtomSet& selected() const { return selected_; }

    /// What must be read: the selected atoms, and enough of those between them to leave no long gap.
    const AtomSet& atoms() const { return atoms_; }

    /// `frame` holds `atoms`. The scratch memory is a `Point` for each.
    void mend(Planes<double> frame, const Lattice& lattice, Scratch& scratch) const;

private:
    /// Places in `atoms_`. The atom goes to its image nearest the parent.
    struct Link {
        std::int64_t atom = 0;
        std::int64_t parent = 0;
    };

    struct Piece {
        Range links;  ///< The first is an atom with itself.
        bool is_solute = false;
        Link contact;                  ///< With an earlier piece.
        double contact_angstrom = -1;  ///< While it is shorter than this, it decides the piece's image.
    };

    /// Returns the place in `atoms_` of each node that has one.
    std::vector<std::int64_t> choose_links(const Molecules& molecules, std::span<const Range> order,
                                           std::vector<bool> is_kept);

    AtomSet selected_;
    AtomSet atoms_;
    std::vector<Link> links_;
    std::vector<Piece> pieces_;
    std::int64_t anchor_ = 0;  ///< The atom of the first piece that stays where it is stored.
};

}  // namespace trajfield::io
