#include "lib/md/periodic/filling.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <random>
#include <span>

#include "kernels/geometry/rotation.hpp"
#include "kernels/runtime/range.hpp"
#include "lib/md/periodic/cell_bins.hpp"

namespace trajfield::md {
namespace {

bool can_be_judged(const Snapshot& frame, std::size_t least_atoms) {
    const auto is_usable = [](const Point& position) { return dot(position, position) < 1e18; };
    return frame.positions.size() >= least_atoms && frame.cell.volume() > 0 && frame.cell.volume() < 1e27 &&
           std::ranges::all_of(frame.positions, is_usable);
}

/// No two atoms of different molecules come as close as this, and a bond is longer. Extra sites such as that of TIP4P
/// are closer to their atom, but those pairs are stored together.
constexpr double clash_angstrom = 0.8;

/// Whether far more pairs clash through the boundary than do as stored.
bool clashes_with_images(const Snapshot& frame, double share) {
    // A system that is wrapped atom by atom splits some of its extra sites from their atoms. Those are closer.
    const Clashes clashes = count_clashes(frame, 0.36, clash_angstrom);
    const auto count = static_cast<double>(frame.positions.size());
    return clashes.through_boundary >= 5 + 1.25e-3 * share * count + clashes.as_stored / 2;
}

/// How far the points stick out of the cell when they are turned, as a share of its edges. Engines wrap atoms into the
/// cell itself, or into the box that its edges span along x, y and z.
double overshoot(std::span<const Point> points, const PeriodicCell& cell, const Rotation& turn) {
    const Rows& edges = cell.edges();
    std::array<double, 6> low{};
    std::array<double, 6> high{};
    for (const Point& point : points) {
        const Point turned = rotate(turn, point);
        const Point fraction = cell.fraction(turned);
        for (int n = 0; n < 6; ++n) {
            const double value = n < 3 ? fraction[n] : turned[n - 3] / edges[n - 3][n - 3];
            low[n] = std::min(low[n], value);
            high[n] = std::max(high[n], value);
        }
    }
    std::array<double, 2> sums{};
    for (int n = 0; n < 6; ++n) sums[n / 3] += std::max(high[n] - low[n] - 1, 0.0);
    return std::min(sums[0], sums[1]);
}

/// The least overshoot that a search from many starts finds.
double least_overshoot(std::span<const Point> points, const PeriodicCell& cell) {
    std::mt19937 random(1);
    const auto near = [&](Quaternion quaternion, double spread) {
        for (double& part : quaternion) part += spread * (static_cast<double>(random()) / 2147483648.0 - 1);
        return std::pair(overshoot(points, cell, rotation_of(quaternion)), quaternion);
    };
    std::vector<std::pair<double, Quaternion>> trials{near({1, 0, 0, 0}, 0)};
    while (trials.size() < 150) trials.push_back(near({1, 0, 0, 0}, 0.4));
    while (trials.size() < 400) trials.push_back(near({}, 1));
    std::sort(trials.begin(), trials.end());
    trials.resize(6);
    for (auto& trial : trials) {
        for (int step = 0; step < 150; ++step) trial = std::min(trial, near(trial.second, 0.15 * std::pow(0.97, step)));
    }
    return std::ranges::min(trials).first;
}

/// Whether the atoms stick out of the cell, but would just fill it if they were turned. This looks at no contacts, so
/// it also works for coarse-grained and dilute systems.
bool is_turned_cell(const Snapshot& frame) {
    const auto count = static_cast<double>(frame.positions.size());
    Point centre{};
    for (const Point& position : frame.positions) centre = centre + (1 / count) * position;
    std::vector<Point> points;
    double spread = 0;
    for (const Point& position : frame.positions) {
        points.push_back(position - centre);
        spread += dot(points.back(), points.back()) / count;
    }
    const Rows& edges = frame.cell.edges();
    double of_box = 0;
    double of_cell = 0;
    for (int axis = 0; axis < 3; ++axis) {
        of_box += edges[axis][axis] * edges[axis][axis] / 12;
        of_cell += dot(edges[axis], edges[axis]) / 12;
    }
    if (spread < 0.85 * of_box || spread > 1.15 * of_cell) return false;
    // Only the corners matter, so the inner half of the atoms is left out, and the rest is sampled.
    const auto outer = points.begin() + std::ssize(points) / 2;
    std::ranges::nth_element(points, outer, {}, [](const Point& point) { return -dot(point, point); });
    std::vector<Point> sample;
    const std::int64_t step = ceil_div(std::ssize(points), 512);
    for (std::int64_t i = 0; i < (step == 1 ? std::ssize(points) : outer - points.begin()); i += step)
        sample.push_back(points[i]);
    const double stored = overshoot(sample, frame.cell, rotation_of({1, 0, 0, 0}));
    return stored > 0.08 && least_overshoot(sample, frame.cell) < std::min(stored / 5, 0.05);
}

}  // namespace

bool is_chain_like(const Snapshot& frame) {
    constexpr double long_step_angstrom = 8;
    const double limit = std::min(long_step_angstrom, 0.6 * frame.cell.reach_angstrom());
    std::size_t long_steps = 0;
    for (std::size_t i = 1; i < frame.positions.size(); ++i) {
        if (!(frame.cell.rough_square(frame.positions[i] - frame.positions[i - 1]) <= limit * limit)) ++long_steps;
    }
    return 6 * long_steps < frame.positions.size();
}

bool fills_cell(const Snapshot& frame) {
    if (!can_be_judged(frame, 100)) return false;
    const double bins_wanted = std::clamp(static_cast<double>(frame.positions.size()) / 8, 27.0, 4096.0);
    const CellBins bins(frame.cell, std::cbrt(frame.cell.volume() / bins_wanted));
    std::vector<bool> is_taken(bins.count());
    for (const Point& position : frame.positions) is_taken[bins.bin_of(position)] = true;
    const double taken = static_cast<double>(std::ranges::count(is_taken, true)) / static_cast<double>(bins.count());
    return is_chain_like(frame) ? taken > 0.9 && frame.positions.size() >= 500 : taken > 0.25;
}

bool overlaps_its_images(const Snapshot& frame, double share) {
    if (!can_be_judged(frame, 50)) return false;
    // Atoms that are spread over many images were never a turned cell.
    const Rows& edges = frame.cell.edges();
    const double diagonal = std::sqrt(dot(edges[0], edges[0]) + dot(edges[1], edges[1]) + dot(edges[2], edges[2]));
    std::size_t far = 0;
    for (std::size_t i = 1; i < frame.positions.size(); ++i)
        far += length(frame.positions[i] - frame.positions[i / 2]) > diagonal ? 1 : 0;
    if (50 * far > frame.positions.size()) return false;
    return clashes_with_images(frame, share) || is_turned_cell(frame);
}

}  // namespace trajfield::md
