#pragma once

#include <array>
#include <cmath>
#include <cstdint>

#include "kernels/rmsd/float64.hpp"

/// RMSDs from products in low precision.
///
/// Each frame is rotated onto a reference m, which changes no RMSD, and written x = m + d. Then
///     x_i x_j' = m m' + d_i m' + m d_j' + d_i d_j'.
/// The first three terms belong to single frames and are summed in float64. Only the last, which is small, is a matrix
/// product of rounded residuals. All terms are taken from the rounded residuals, so the result is the true RMSD of two
/// slightly moved frames.
namespace trajfield::rmsd {

/// Atoms are mixed in groups of this many before rounding.
inline constexpr int group_atoms = 16;

using Group = std::array<double, group_atoms>;

/// Well-spread bits that depend on `key` alone (the finaliser of MurmurHash3).
HOST_DEVICE inline std::uint32_t scramble(std::uint32_t key) {
    key = (key ^ (key >> 16)) * 0x85ebca6bU;
    key = (key ^ (key >> 13)) * 0xc2b2ae35U;
    return key ^ (key >> 16);
}

/// A butterfly of rotations, with random signs and angles, over atoms that lie far apart in the chain. It is
/// orthogonal, so it changes no covariance. It spreads a floppy tail's large residuals over many values, and gives
/// atoms that move as one different values. Their rounding errors then average out instead of adding up.
HOST_DEVICE inline void mix(Group& values, std::int64_t group) {
    std::uint32_t bits = scramble(static_cast<std::uint32_t>(group) + 1);
    UNROLLED for (int n = 0; n < group_atoms; ++n) values[n] = ((bits >> n) & 1U) != 0 ? -values[n] : values[n];
    UNROLLED for (int level = 0; level < 4; ++level) {
        bits = scramble(bits + 1);
        const double half_tangent = 0.35 + 0.13 * 0x1p-32 * bits;  // Within about six degrees of an even split.
        const double scale = 2 / (1 + half_tangent * half_tangent);
        const double cosine = scale - 1;
        const double sine = scale * half_tangent;
        UNROLLED for (int n = 0; n < group_atoms; ++n) {
            const int partner = n ^ (1 << level);
            if (n > partner) continue;
            const double turned = cosine * values[n] - sine * values[partner];
            values[partner] = sine * values[n] + cosine * values[partner];
            values[n] = turned;
        }
    }
}

/// A frame's share in each of its pairs.
struct alignas(16) FrameTerms {
    KeyMatrix<float> key;    ///< Of d m' + m m' / 2.
    float mean_square;       ///< Of d.
    float rounding_squared;  ///< The square of a likely bound on how far rounding moves an RMSD.
    float moved;             ///< The RMSD between the frame and its rounded self, which is a strict one.
};

/// Rounds the residuals of each frame, and stores them with `Format::round_and_store`.
template <class Format>
struct MakeResiduals {
    Shape shape;
    Coordinates frames;
    std::int64_t frame_count;  ///< The rest of the last tile is filled with copies of the last frame.
    Frame reference;
    Frame mixed_reference;  ///< Value n of group g is at n * groups + g, like the atom that it replaces.
    Format format;
    FrameTerms* terms;

    template <class Team>
    HOST_DEVICE void operator()(Team team, std::int64_t frame) const {
        const Frame x = frames[frame < frame_count ? frame : frame_count - 1];
        const Rotation rotation =
            shape.fit ? best_rotation(covariance_sums(team, x, reference, x.stride)) : no_rotation();
        const std::int64_t groups = frames.stride / group_atoms;
        const auto sums = team.sum(3 * groups, [&](std::int64_t item) {
            return round_group(x, rotation, frame, static_cast<int>(item / groups), item % groups);
        });
        if (!team.leader()) return;

        const auto atoms = static_cast<double>(shape.atoms);
        Covariance<double> mean;
        UNROLLED for (int n = 0; n < 9; ++n) mean[n] = sums[n] / atoms;
        const KeyMatrix<double> k = key_matrix(mean);
        const auto f = [](double value) { return static_cast<float>(value); };

        // Rounding errors are independent of one another, so they move an RMSD by a sum with this variance at most,
        // even if the two frames differ in the worst group alone. The bound is six standard deviations.
        const double worst_group_variance = std::sqrt(std::sqrt(std::sqrt(sums[10])));
        terms[frame] = {{f(k.vx), f(k.vy), f(k.vz), f(k.cxx), f(k.cyy), f(k.czz), f(k.cxy), f(k.cxz), f(k.cyz)},
                        f(sums[9] / atoms),
                        f(36 * worst_group_variance / atoms),
                        f(1.001 * std::sqrt(sums[11] / atoms))};
    }

    /// One axis of one group. Returns its part of d m' + m m' / 2, of |d|², of the 8-norm over groups of the
    /// rounding variance, which stands for their maximum, and of the squared rounding errors.
    HOST_DEVICE std::array<double, 12> round_group(Frame x, const Rotation& rotation, std::int64_t frame, int axis,
                                                   std::int64_t group) const {
        const std::int64_t groups = frames.stride / group_atoms;
        const auto on_axis = [axis](const Point& p) { return axis == 0 ? p[0] : axis == 1 ? p[1] : p[2]; };
        Group exact;
        UNROLLED for (int n = 0; n < group_atoms; ++n) {
            const std::int64_t atom = n * groups + group;
            exact[n] = on_axis(rotate(rotation, x[atom])) - reference.values[axis * reference.stride + atom];
        }
        mix(exact, group);
        const Group rounded = format.round_and_store(exact, frame, axis, group);

        Point row{};
        double square = 0;
        double variance = 0;
        UNROLLED for (int n = 0; n < group_atoms; ++n) {
            const Point m = mixed_reference[n * groups + group];
            UNROLLED for (int b = 0; b < 3; ++b) row[b] += (rounded[n] + on_axis(m) / 2) * m[b];
            square += rounded[n] * rounded[n];
            variance += (rounded[n] - exact[n]) * (rounded[n] - exact[n]) / group_atoms;
        }
        std::array<double, 12> sums;
        UNROLLED for (int n = 0; n < 9; ++n) sums[n] = n / 3 == axis ? row[n % 3] : 0;
        sums[9] = square;
        const double fourth_power = (variance * variance) * (variance * variance);
        sums[10] = fourth_power * fourth_power;
        sums[11] = variance * group_atoms;
        return sums;
    }
};

/// Turns products of residuals into RMSDs, or `in_doubt`.
struct MixedSolver {
    bool fit;
    float per_atom;
    float summation_error;  ///< As a share of the two residuals' mean squares.

    /// `sum(n)` is element n of d_i d_j', summed over atoms.
    template <class Sum>
    HOST_DEVICE Pair<float> pair(Sum sum, const FrameTerms& i, const FrameTerms& j) const {
        Covariance<float> s;
        UNROLLED for (int n = 0; n < 9; ++n) s[n] = sum(n);
        const KeyMatrix<float> d = key_matrix(s);
        // The second frame's term is transposed, which flips v and leaves C.
        return {{per_atom * d.vx + (i.key.vx - j.key.vx), per_atom * d.vy + (i.key.vy - j.key.vy),
                 per_atom * d.vz + (i.key.vz - j.key.vz), per_atom * d.cxx + (i.key.cxx + j.key.cxx),
                 per_atom * d.cyy + (i.key.cyy + j.key.cyy), per_atom * d.czz + (i.key.czz + j.key.czz),
                 per_atom * d.cxy + (i.key.cxy + j.key.cxy), per_atom * d.cxz + (i.key.cxz + j.key.cxz),
                 per_atom * d.cyz + (i.key.cyz + j.key.cyz)},
                i.mean_square + j.mean_square - 2 * per_atom * trace(s)};
    }

    /// For lane l: `sum(l, n)` is that element; `first(l)` and `second(l)` are the two frames' terms; and the result
    /// goes to `store(l, rmsd)`.
    template <int lanes, class Sum, class First, class Second, class Store>
    HOST_DEVICE void solve(Sum sum, First first, Second second, Store store) const {
        solve_pairs<float, lanes>(
            fit, [&](int l) { return pair([&](int n) { return sum(l, n); }, first(l), second(l)); },
            [&](int l, Estimate<float> estimate) {
                const FrameTerms& i = first(l);
                const FrameTerms& j = second(l);
                // The constant covers the float32 steps above, and the squares of the rounding errors.
                const float covariance_error = (summation_error + 6e-7F) * (i.mean_square + j.mean_square);
                const float rounding = detail::square_root(i.rounding_squared + j.rounding_squared);
                store(l, mixed_result(estimate, covariance_error, rounding));
            });
    }
};

}  // namespace trajfield::rmsd
