#include "kernels/pme/profile.hpp"

#include <algorithm>
#include <complex>
#include <numbers>
#include <vector>

namespace trajfield::pme {
namespace {

using std::numbers::pi;

/// A unit sheet at fraction s gives 2 pi B(t - s) at t, with B(x) = x² - |x| + 1/6. Over all charges that needs only
/// their first moments, and those of the charges below each plane.
template <class Fraction>
void add_points(std::span<const double> charges, Fraction fraction_of, std::span<double> planes) {
    const auto count = static_cast<double>(planes.size());
    std::vector<std::array<double, 2>> slices(planes.size());
    std::array<double, 3> moments{};
    for (std::size_t atom = 0; atom < charges.size(); ++atom) {
        const double s = fraction_of(atom);
        const double q = charges[atom];
        auto& slice = slices[std::min(static_cast<std::size_t>(s * count), planes.size() - 1)];
        slice = {slice[0] + q, slice[1] + q * s};
        moments = {moments[0] + q, moments[1] + q * s, moments[2] + q * s * s};
    }
    std::array<double, 2> below{};
    for (std::size_t n = 0; n < planes.size(); ++n) {
        const double t = static_cast<double>(n) / count;
        const double squares = t * t * moments[0] - 2 * t * moments[1] + moments[2];
        const double distances = t * (2 * below[0] - moments[0]) - (2 * below[1] - moments[1]);
        planes[n] += 2 * pi * (squares - distances + moments[0] / 6);
        below = {below[0] + slices[n][0], below[1] + slices[n][1]};
    }
}

/// The Fourier series, until its terms are below float64. `sharpness` is alpha times the cell's height.
template <class Fraction>
void add_gaussians(std::span<const double> charges, Fraction fraction_of, double sharpness, std::span<double> planes) {
    std::vector<std::complex<double>> waves(static_cast<std::size_t>(6 * sharpness / pi) + 1);
    for (std::size_t atom = 0; atom < charges.size(); ++atom) {
        const std::complex<double> step = std::polar(1.0, -2 * pi * fraction_of(atom));
        Complex<double> term{charges[atom], 0};
        for (std::complex<double>& wave : waves) {
            term = term * Complex<double>{step.real(), step.imag()};
            wave += std::complex(term.re, term.im);
        }
    }
    for (std::size_t w = 0; w < waves.size(); ++w) {
        const auto n = static_cast<double>(w + 1);
        const double weight = 2 * std::exp(-std::pow(pi * n / sharpness, 2)) / (pi * n * n);
        for (std::size_t p = 0; p < planes.size(); ++p) {
            const double turns = static_cast<double>((w + 1) * p % planes.size()) / static_cast<double>(planes.size());
            planes[p] += weight * (waves[w] * std::polar(1.0, 2 * pi * turns)).real();
        }
    }
}

}  // namespace

template <class Real>
void plane_potentials(const Batch<Real>& batch, std::int64_t frame, std::span<const double> charges, int axis,
                      std::optional<double> alpha, std::span<double> planes) {
    const Geometry& geometry = batch.geometries[frame];
    const auto fraction_of = [&](std::size_t atom) {
        const double s = dot(geometry.reciprocal[axis], batch.position(frame, static_cast<std::int64_t>(atom))) +
                         geometry.shift[axis];
        return std::isfinite(s) ? s - std::floor(s) : 0;
    };
    const double height = geometry.height(axis);
    std::ranges::fill(planes, 0);
    if (alpha) {
        add_gaussians(charges, fraction_of, *alpha * height, planes);
    } else {
        add_points(charges, fraction_of, planes);
    }
    for (double& value : planes) value *= coulomb_constant * height * height / geometry.volume;
}

template void plane_potentials(const Batch<float>&, std::int64_t, std::span<const double>, int, std::optional<double>,
                               std::span<double>);
template void plane_potentials(const Batch<double>&, std::int64_t, std::span<const double>, int, std::optional<double>,
                               std::span<double>);

}  // namespace trajfield::pme
