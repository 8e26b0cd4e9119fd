#pragma once

#include <array>
#include <numbers>

#include "kernels/pme/mesh.hpp"

/// What happens to each mode of a spectrum.
namespace trajfield::pme {

/// A mode's indices. Those above half the size stand for negative ones.
struct Mode {
    int index[3];

    HOST_DEVICE static Mode at(const Mesh& mesh, std::int64_t flat) {
        const auto place = static_cast<std::uint32_t>(flat);
        const std::uint32_t row = place / static_cast<std::uint32_t>(mesh.half());
        const std::uint32_t plane = row / static_cast<std::uint32_t>(mesh.size[1]);
        return {{static_cast<int>(plane), static_cast<int>(row - plane * mesh.size[1]),
                 static_cast<int>(place - row * mesh.half())}};
    }
};

/// A value for each index of each axis, whose product belongs to a mode.
template <class T>
struct AxisTables {
    const T* axis[3];

    HOST_DEVICE T operator[](Mode mode) const {
        return axis[0][mode.index[0]] * axis[1][mode.index[1]] * axis[2][mode.index[2]];
    }
};

/// The energy, then the virial's xx, yy, zz, xy, xz and yz.
using Sums = std::array<double, 7>;

/// The Ewald kernel k exp(-pi² m² / alpha²) / (pi V m²) of one frame.
template <class Real>
class Influence {
public:
    HOST_DEVICE Influence(const Mesh& mesh, double alpha, const Geometry& geometry)
        : size_(mesh.size),
          decay_(static_cast<Real>(std::numbers::pi * std::numbers::pi / (alpha * alpha))),
          scale_(static_cast<Real>(coulomb_constant / (std::numbers::pi * geometry.volume))) {
        UNROLLED for (int n = 0; n < 9; ++n) reciprocal_[n / 3][n % 3] =
            static_cast<Real>(geometry.reciprocal[n / 3][n % 3]);
    }

    /// The kernel, and if there are seven terms, after it its derivatives by strain.
    /// An index of half the size is as much positive as negative. In a skewed cell those are different waves, and only
    /// their mean keeps the potential real.
    template <int count>
    HOST_DEVICE std::array<Real, count> terms(Mode mode) const {
        std::array<Real, count> result = wave<count>(mode, 0);
        if (2 * mode.index[0] == size_[0] || 2 * mode.index[1] == size_[1] || 2 * mode.index[2] == size_[2]) {
            const std::array<Real, count> other = wave<count>(mode, 1);
            UNROLLED for (int n = 0; n < count; ++n) result[n] = (result[n] + other[n]) / 2;
        }
        return result;
    }

    HOST_DEVICE Real operator()(Mode mode) const { return terms<1>(mode)[0]; }

private:
    template <int count>
    HOST_DEVICE std::array<Real, count> wave(Mode mode, int half_is_positive) const {
        Real m[3] = {};
        UNROLLED for (int axis = 0; axis < 3; ++axis) {
            const int index = mode.index[axis];
            const auto n = static_cast<Real>(2 * index < size_[axis] + half_is_positive ? index : index - size_[axis]);
            UNROLLED for (int c = 0; c < 3; ++c) m[c] += n * reciprocal_[axis][c];
        }
        const Real square = m[0] * m[0] + m[1] * m[1] + m[2] * m[2];
        // Far out the kernel is nothing, and its products would be subnormal, which is slow on a CPU.
        constexpr Real negligible = std::is_same_v<Real, float> ? 36 : 200;
        if (!(square > 0 && decay_ * square < negligible)) return {};
        const Real inverse = 1 / square;
        const Real kernel = scale_ * std::exp(-decay_ * square) * inverse;
        if constexpr (count == 1) {
            return {kernel};
        } else {
            const Real pull = -2 * kernel * (inverse + decay_);
            return {kernel,
                    kernel + pull * m[0] * m[0],
                    kernel + pull * m[1] * m[1],
                    kernel + pull * m[2] * m[2],
                    pull * m[0] * m[1],
                    pull * m[0] * m[2],
                    pull * m[1] * m[2]};
        }
    }

    std::array<int, 3> size_;
    Real reciprocal_[3][3];
    Real decay_;
    Real scale_;
};

/// The spectra of a batch.
template <class Real>
struct Spectra {
    Mesh mesh;
    double alpha;
    const Geometry* geometries;
    std::int64_t frames;
    Complex<Real>* values;

    HOST_DEVICE Complex<Real>* of(std::int64_t frame) const { return values + frame * mesh.spectrum_stride(); }
    HOST_DEVICE Influence<Real> influence(std::int64_t frame) const { return {mesh, alpha, geometries[frame]}; }

    /// Each frame's modes are cut into this many stretches, which are the items of `for_each_team`.
    constexpr std::int64_t stretches() const { return std::min<std::int64_t>(ceil_div(mesh.modes(), 512), 4096); }

    constexpr Range stretch(std::int64_t item) const {
        return Range{0, mesh.modes()}.piece(item % stretches(), ceil_div(mesh.modes(), stretches()));
    }
};

/// Sums the first `count` of `Sums` over each stretch. If asked, also leaves the spectrum of the potential's spline
/// coefficients in place of the charges'.
template <class Real, int count>
struct Solve {
    Spectra<Real> spectra;
    AxisTables<Real> moduli;
    bool store;
    Sums* partial_sums;

    template <class Team>
    HOST_DEVICE void operator()(Team team, std::int64_t item) const {
        const std::int64_t frame = item / spectra.stretches();
        const Range modes = spectra.stretch(item);
        const Influence<Real> influence = spectra.influence(frame);
        Complex<Real>* values = spectra.of(frame) + modes.begin;
        const auto sums = team.sum(modes.empty() ? 0 : modes.size(), [&](std::int64_t n) {
            const Mode mode = Mode::at(spectra.mesh, modes.begin + n);
            const Complex<Real> value = values[n];
            const std::array<Real, count> terms = influence.template terms<count>(mode);
            const Real modulus = moduli[mode];
            if (store) values[n] = (terms[0] * modulus) * value;

            // A stored mode stands for its conjugate too, except in the two planes that hold both.
            const bool alone = mode.index[2] == 0 || 2 * mode.index[2] == spectra.mesh.size[2];
            const Real power = (alone ? modulus / 2 : modulus) * (value.re * value.re + value.im * value.im);
            std::array<double, count> result;
            UNROLLED for (int t = 0; t < count; ++t) result[t] = power * terms[t];
            return result;
        });
        if (!team.leader()) return;
        UNROLLED for (int t = 0; t < 7; ++t) partial_sums[item][t] = t < count ? sums[t % count] : 0;
    }
};

struct AddPartialSums {
    const Sums* partial_sums;
    std::int64_t stretches;
    Sums* sums;

    template <class Team>
    HOST_DEVICE void operator()(Team team, std::int64_t frame) const {
        const Sums total = team.sum(stretches, [&](std::int64_t n) { return partial_sums[frame * stretches + n]; });
        if (team.leader()) sums[frame] = total;
    }
};

/// From the charges' spectrum, that of the potential at the nodes.
template <class Real>
struct NodeSpectra {
    Spectra<Real> spectra;
    AxisTables<Complex<Real>> unspread;
    Complex<Real>* out;

    template <class Team>
    HOST_DEVICE void operator()(Team team, std::int64_t item) const {
        const std::int64_t frame = item / spectra.stretches();
        const Range modes = spectra.stretch(item);
        const Influence<Real> influence = spectra.influence(frame);
        team.for_each(modes.size(), [&](std::int64_t n) {
            const Mode mode = Mode::at(spectra.mesh, modes.begin + n);
            const std::int64_t at = frame * spectra.mesh.spectrum_stride() + modes.begin + n;
            out[at] = influence(mode) * (unspread[mode] * spectra.values[at]);
        });
    }
};

/// Adds each frame's potential to a sum of spectra, in the frames' order, so that a mean map needs one inverse FFT.
template <class Real>
struct AddSpectra {
    Spectra<Real> spectra;
    Complex<double>* sums;

    template <class Team>
    HOST_DEVICE void operator()(Team team, std::int64_t item) const {
        const Range modes = Range{0, spectra.mesh.modes()}.piece(item, stretch_modes);
        for (std::int64_t frame = 0; frame < spectra.frames; ++frame) {
            const Influence<Real> influence = spectra.influence(frame);
            team.for_each(modes.size(), [&](std::int64_t n) {
                const std::int64_t at = modes.begin + n;
                const Complex<Real> term = influence(Mode::at(spectra.mesh, at)) * spectra.of(frame)[at];
                sums[at] = {sums[at].re + term.re, sums[at].im + term.im};
            });
        }
    }

    static constexpr std::int64_t stretch_modes = 64;
};

/// From such a sum, the spectrum of the mean potential at the nodes.
template <class Real>
struct MeanSpectrum {
    Mesh mesh;
    AxisTables<Complex<Real>> unspread;
    const Complex<double>* sums;
    double per_frame;
    Complex<Real>* out;

    HOST_DEVICE void operator()(std::int64_t at) const {
        const Complex<double> mean = per_frame * sums[at];
        out[at] = unspread[Mode::at(mesh, at)] * Complex<Real>{static_cast<Real>(mean.re), static_cast<Real>(mean.im)};
    }
};

}  // namespace trajfield::pme
