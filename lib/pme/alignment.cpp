#include "lib/pme/alignment.hpp"

#include <complex>
#include <numbers>

namespace trajfield::pme {
namespace {

constexpr double turn = 2 * std::numbers::pi;

/// The mean of some of the fractions as directions on a circle: long if they are bunched.
template <class Fraction>
std::complex<double> circular_mean(std::size_t count, Fraction fraction) {
    const std::size_t step = count / 256 | 1U;
    std::complex<double> sum;
    double taken = 0;
    for (std::size_t k = 0; k < count; k += step, ++taken) sum += std::polar(1.0, turn * fraction(k));
    return sum / taken;
}

}  // namespace

Point centroid(const Positions& positions) {
    Point sum{};
    for (const Point& position : positions) sum = sum + position;
    return (1 / static_cast<double>(positions.size())) * sum;
}

double fit(const Positions& first, const Positions& atoms, Geometry& geometry) {
    const Point from = centroid(first);
    const Point to = centroid(atoms);
    Covariance<double> covariance{};
    for (std::size_t k = 0; k < atoms.size(); ++k) {
        const Point x = first[k] - from;
        const Point y = atoms[k] - to;
        for (std::size_t n = 0; n < 9; ++n) covariance[n] += x[n / 3] * y[n % 3];
    }
    geometry.rotation = best_rotation(covariance);
    geometry.translation = to - rotate(geometry.rotation, from);
    double squares = 0;
    for (std::size_t k = 0; k < atoms.size(); ++k) squares += std::pow(length(geometry.place(first[k]) - atoms[k]), 2);
    return std::sqrt(squares / static_cast<double>(atoms.size()));
}

CentreTracker::CentreTracker(const Positions& first, const Geometry& geometry) {
    for (const Point& position : first) first_fractions_.push_back(project(geometry.reciprocal, position));
    const Point stored = centroid(first_fractions_);
    for (int axis = 0; axis < 3; ++axis) {
        const auto fraction = [&](std::size_t k) { return first_fractions_[k][axis]; };
        fills_axis_[axis] = std::abs(circular_mean(first.size(), fraction)) < 0.25;
        const double found = centre(first, geometry, axis);
        first_centre_[axis] = fills_axis_[axis] ? stored[axis] : found + std::rint(stored[axis] - found);
        offset_[axis] = first_centre_[axis] - found;
    }
    first_position_ = combine(first_centre_, geometry.cell);
}

double CentreTracker::centre(const Positions& atoms, const Geometry& geometry, int axis) const {
    const auto fraction = [&](std::size_t k) {
        return dot(geometry.reciprocal[axis], atoms[k]) - (fills_axis_[axis] ? first_fractions_[k][axis] : 0);
    };
    const double rough = std::arg(circular_mean(atoms.size(), fraction)) / turn;
    double sum = 0;
    for (std::size_t k = 0; k < atoms.size(); ++k) {
        const double distance = fraction(k) - rough;
        sum += distance - std::rint(distance);
    }
    return rough + sum / static_cast<double>(atoms.size());
}

void CentreTracker::follow(const Positions& atoms, Geometry& geometry) const {
    const Point now =
        Point{centre(atoms, geometry, 0), centre(atoms, geometry, 1), centre(atoms, geometry, 2)} + offset_;
    geometry.shift = first_centre_ - now;
    geometry.translation = combine(now, geometry.cell) - first_position_;
}

}  // namespace trajfield::pme
