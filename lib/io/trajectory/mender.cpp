#include "lib/io/trajectory/mender.hpp"

#include <algorithm>
#include <utility>

namespace trajfield::io {
namespace {

/// Along the bonds. It takes in the three from one alpha carbon to the next.
constexpr double longest_link_angstrom = 5;

/// Molecules further apart than this do not touch, and a contact is lost when it has stretched by as much.
constexpr double contact_range_angstrom = 12;

/// So many atoms stand for a molecule's centre, however few of them are selected.
constexpr std::int64_t centre_samples = 16;

std::int64_t central_node(std::span<const Point> positions, Range nodes) {
    const auto own = positions.subspan(nodes.begin, nodes.size());
    Point centre{};
    for (const Point& position : own) centre = centre + (1 / static_cast<double>(own.size())) * position;
    const auto nearest = std::ranges::min_element(own, {}, [&](const Point& p) { return dot(p - centre, p - centre); });
    return nodes.begin + (nearest - own.begin());
}

/// Solutes as they were joined, then any that were too many for that, then the solvent.
std::vector<Range> placing_order(const Molecules& molecules, std::span<const Contact> contacts) {
    std::vector<Range> order;
    std::vector<Range> others = molecules.solutes;
    for (const Contact& contact : contacts) order.push_back(std::exchange(others[contact.body], {}));
    std::ranges::remove_copy(others, std::back_inserter(order), Range{});
    order.insert(order.end(), molecules.solvent.begin(), molecules.solvent.end());
    return order;
}

}  // namespace

Mender::Mender(const Topology* topology, AtomSet selected, std::span<const Point> positions, const Lattice& lattice)
    : selected_(std::move(selected)) {
    const Molecules molecules = find_molecules(topology, selected_, positions, lattice);
    std::vector<Point> stored;
    stored.reserve(molecules.atoms.size());
    for (const std::int64_t atom : molecules.atoms) stored.push_back(positions[atom]);
    const std::vector<Contact> contacts = join_bodies(molecules.solutes, stored, lattice);
    const std::vector<Range> order = placing_order(molecules, contacts);

    std::vector<bool> is_kept(positions.size());
    const auto keep = [&](std::int64_t node) { is_kept[molecules.atoms[node]] = true; };
    selected_.for_each([&](std::int64_t atom) { is_kept[atom] = true; });
    const std::int64_t anchor = central_node(molecules.positions, order.front());
    keep(anchor);
    for (const Contact& contact : contacts) {
        keep(contact.atom);
        keep(contact.partner);
        const Range nodes = molecules.solutes[contact.body];
        for (std::int64_t i = 0; i < centre_samples && order.size() > 1; ++i) {
            keep(nodes.begin + i * nodes.size() / centre_samples);
        }
    }

    const std::vector<std::int64_t> places = choose_links(molecules, order, std::move(is_kept));
    anchor_ = places[anchor];
    for (std::size_t i = 0; i < molecules.solutes.size(); ++i) pieces_[i].is_solute = true;
    for (std::size_t i = 1; i < contacts.size(); ++i) {
        if (contacts[i].distance_angstrom > contact_range_angstrom) continue;
        pieces_[i].contact = {places[contacts[i].atom], places[contacts[i].partner]};
        pieces_[i].contact_angstrom = contacts[i].distance_angstrom + contact_range_angstrom;
    }
}

std::vector<std::int64_t> Mender::choose_links(const Molecules& molecules, std::span<const Range> order,
                                               std::vector<bool> is_kept) {
    const auto& [atoms, parents, positions, solutes, solvent] = molecules;
    // From the leaves up: how far each node is from the kept ones below it, with none between. Negative without any.
    std::vector<double> depths(atoms.size(), -1);
    for (std::int64_t node = std::ssize(atoms) - 1; node >= 0; --node) {
        const double bond = length(positions[node] - positions[parents[node]]);
        if (depths[node] >= 0 && depths[node] + bond > longest_link_angstrom) is_kept[atoms[node]] = true;
        if (is_kept[atoms[node]]) depths[node] = 0;
        if (depths[node] >= 0) depths[parents[node]] = std::max(depths[parents[node]], depths[node] + bond);
    }
    std::vector<std::int64_t> place_of_atom(is_kept.size());
    for (std::int64_t atom = 0; atom < std::ssize(is_kept); ++atom) {
        place_of_atom[atom] = atoms_.size();
        if (is_kept[atom]) atoms_.append({atom, atom + 1});
    }
    // A node that is left out passes on the place of the nearest above it that is not. Roots are selected.
    std::vector<std::int64_t> places(atoms.size());
    for (const Range nodes : order) {
        Piece& piece = pieces_.emplace_back();
        piece.links.begin = std::ssize(links_);
        for (std::int64_t node = nodes.begin; node < nodes.end; ++node) {
            places[node] = is_kept[atoms[node]] ? place_of_atom[atoms[node]] : places[parents[node]];
            if (is_kept[atoms[node]]) links_.push_back({places[node], places[parents[node]]});
        }
        piece.links.end = std::ssize(links_);
    }
    return places;
}

void Mender::mend(Planes<double> frame, const Lattice& lattice, Scratch& scratch) const {
    if (!lattice.is_periodic()) return;
    // Counting cells, and not adding up bonds, leaves no rounding error along a chain.
    const std::span<Point> images = scratch.get<Point>(atoms_.size());
    const auto moved = [&](std::int64_t atom) { return frame.point(0, atom) + lattice.shift(images[atom]); };
    Point solute_sum{};
    double solute_count = 0;
    for (const Piece& piece : pieces_) {
        const auto links = std::span(links_).subspan(piece.links.begin, piece.links.size());
        const auto count = static_cast<double>(links.size());
        images[links.front().atom] = {};
        Point sum{};
        for (const auto [atom, parent] : links) {
            images[atom] = images[parent] + lattice.nearest_image(frame.point(0, atom) - frame.point(0, parent));
            sum = sum + moved(atom);
        }
        Point move{};
        if (&piece == pieces_.data()) {
            move = move - images[anchor_];
        } else if (solute_count > 0) {
            Point gap = (1 / count) * sum - (1 / solute_count) * solute_sum;
            if (piece.contact_angstrom > 0) {
                const Point contact = moved(piece.contact.atom) - moved(piece.contact.parent);
                if (length(lattice.shortest(contact)) < piece.contact_angstrom) gap = contact;
            }
            move = lattice.nearest_image(gap);
        }
        for (const Link& link : links) images[link.atom] = images[link.atom] + move;
        if (!piece.is_solute) continue;
        solute_sum = solute_sum + sum + count * lattice.shift(move);
        solute_count += count;
    }
    for (std::int64_t atom = 0; atom < atoms_.size(); ++atom) {
        const Point position = moved(atom);
        for (int axis = 0; axis < 3; ++axis) frame.axis(0, axis)[atom] = position[axis];
    }
}

}  // namespace trajfield::io
