#include "lib/io/trajectory/lattice.hpp"

#include <algorithm>
#include <numeric>

namespace trajfield::io {
namespace {

constexpr std::size_t most_bodies = 512;
constexpr std::int64_t most_landmarks = 2048;

/// A contact as stored wins over one across the boundary that is up to this much closer. So the chains of a crystal
/// structure stay where they are.
constexpr double crossing_cost_angstrom = 4;

/// One of the atoms that stand for a body, with the best contact found for it so far.
struct Landmark {
    Contact contact;
    double cost_angstrom = std::numeric_limits<double>::infinity();
};

/// Those of the largest body come first.
std::vector<Landmark> choose_landmarks(std::span<const Range> bodies) {
    std::vector<std::size_t> order(bodies.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {}, [&](std::size_t body) { return std::pair(-bodies[body].size(), body); });
    order.resize(std::min(order.size(), most_bodies));
    std::int64_t atom_count = 0;
    for (const std::size_t body : order) atom_count += bodies[body].size();
    const std::int64_t spacing = ceil_div(atom_count, most_landmarks);
    std::vector<Landmark> landmarks;
    for (const std::size_t body : order) {
        const std::int64_t step = std::min(spacing, ceil_div(bodies[body].size(), 4));
        for (std::int64_t atom = bodies[body].begin; atom < bodies[body].end; atom += step) {
            landmarks.push_back({.contact = {body, atom, atom, 0}});
        }
    }
    return landmarks;
}

}  // namespace

Lattice::Lattice(const std::optional<Cell>& cell) {
    if (!cell) return;
    const auto& [a, b, c] = cell->vectors;
    const Rows faces{cross(b, c), cross(c, a), cross(a, b)};
    const double volume = dot(a, faces[0]);
    const double height = std::abs(volume) / std::max({length(faces[0]), length(faces[1]), length(faces[2])});
    if (!std::isfinite(height) || height <= 1) return;  // Programs write a cube of 1 Å for no cell.
    edges_ = cell->vectors;
    for (int axis = 0; axis < 3; ++axis) reciprocal_[axis] = (1 / volume) * faces[axis];
    volume_ = std::abs(volume);
    reach_angstrom_ = height / 2;
    is_slanted_ = dot(a, b) != 0 || dot(b, c) != 0 || dot(c, a) != 0;
}

Point Lattice::search(const Point& vector) const {
    const Point rounded = rounded_image(vector);
    const Point rest = vector + shift(rounded);
    double least = dot(rest, rest);
    if (!is_slanted_ || least <= reach_angstrom_ * reach_angstrom_) return rounded;
    Point best{};
    for (const double a : {-1, 0, 1}) {
        for (const double b : {-1, 0, 1}) {
            for (const double c : {-1, 0, 1}) {
                const Point trial = rest + shift({a, b, c});
                if (dot(trial, trial) >= least) continue;
                least = dot(trial, trial);
                best = {a, b, c};
            }
        }
    }
    return rounded + best;
}

std::vector<Contact> join_bodies(std::span<const Range> bodies, std::span<const Point> positions,
                                 const Lattice& lattice) {
    std::vector<Contact> contacts;
    std::vector<Landmark> waiting = choose_landmarks(bodies);
    while (!waiting.empty()) {
        const Contact next = std::ranges::min(waiting, {}, &Landmark::cost_angstrom).contact;
        contacts.push_back(next);
        std::vector<std::int64_t> joined;
        std::erase_if(waiting, [&](const Landmark& landmark) {
            if (landmark.contact.body == next.body) joined.push_back(landmark.contact.atom);
            return landmark.contact.body == next.body;
        });
        for (auto& [contact, cost_angstrom] : waiting) {
            for (const std::int64_t partner : joined) {
                const Point vector = positions[contact.atom] - positions[partner];
                const double square = lattice.rough_square(vector);
                if (square >= cost_angstrom * cost_angstrom) continue;
                const double cost = std::min(length(vector), std::sqrt(square) + crossing_cost_angstrom);
                if (cost >= cost_angstrom) continue;
                cost_angstrom = cost;
                contact = {contact.body, contact.atom, partner, std::sqrt(square)};
            }
        }
    }
    return contacts;
}

}  // namespace trajfield::io
