#pragma once

#include <array>
#include <cstdint>

#include "kernels/geometry/rotation.hpp"
#include "kernels/rmsd/accuracy.hpp"
#include "kernels/rmsd/block.hpp"

/// RMSDs in float64, of frames stored as [axis][padded atom].
namespace trajfield::rmsd {

struct Frame {
    const double* values;
    std::int64_t stride;

    HOST_DEVICE Point operator[](std::int64_t atom) const {
        return {values[atom], values[stride + atom], values[2 * stride + atom]};
    }
};

/// Frames one after another, or some of those in any order.
struct Coordinates {
    const double* values;
    std::int64_t stride;
    const std::int32_t* order = nullptr;

    HOST_DEVICE Frame operator[](std::int64_t frame) const {
        return {values + 3 * stride * (order != nullptr ? order[frame] : frame), stride};
    }

    Coordinates from(std::int64_t frame) const {
        return order != nullptr ? Coordinates{values, stride, order + frame}
                                : Coordinates{(*this)[frame].values, stride};
    }
};

template <class Team>
HOST_DEVICE Covariance<double> covariance_sums(Team team, Frame x, Frame y, std::int64_t atoms) {
    return team.sum(atoms, [=](std::int64_t atom) {
        const Point p = x[atom];
        const Point q = y[atom];
        return Covariance<double>{p[0] * q[0], p[0] * q[1], p[0] * q[2], p[1] * q[0], p[1] * q[1],
                                  p[1] * q[2], p[2] * q[0], p[2] * q[1], p[2] * q[2]};
    });
}

/// The sum over atoms of |R x - y|²: slow, but nothing cancels.
template <class Team>
HOST_DEVICE double squared_distances(Team team, const Rotation& rotation, Frame x, Frame y, std::int64_t atoms) {
    return team.sum(atoms, [=](std::int64_t atom) {
        const Point p = rotate(rotation, x[atom]);
        const Point q = y[atom];
        const Point d{p[0] - q[0], p[1] - q[1], p[2] - q[2]};
        return std::array{d[0] * d[0] + d[1] * d[1] + d[2] * d[2]};
    })[0];
}

/// Turns sums over atoms into RMSDs, or `in_doubt`.
class Float64Solver {
public:
    HOST_DEVICE explicit Float64Solver(Shape shape)
        : fit_(shape.fit),
          per_atom_(1 / static_cast<double>(shape.atoms)),
          summation_error_(float64_summation_error(shape.atoms)) {}

    /// For lane l: `sum(l, n)` is element n of the covariance, summed over atoms; `mean_squares(l)` is that of the two
    /// frames together; and the result goes to `store(l, rmsd)`.
    template <int lanes, class Sum, class MeanSquares, class Store>
    HOST_DEVICE void solve(Sum sum, MeanSquares mean_squares, Store store) const {
        solve_pairs<double, lanes>(
            fit_, [&](int l) { return pair([&](int n) { return sum(l, n); }, mean_squares(l)); },
            [&](int l, Estimate<double> estimate) {
                store(l, float64_result(estimate, summation_error_ * mean_squares(l)));
            });
    }

    /// With the error of the sums included.
    HOST_DEVICE Estimate<double> estimate(const Covariance<double>& sums, double mean_squares) const {
        Estimate<double> result{};
        solve_pairs<double, 1>(
            fit_, [&](int) { return pair([&](int n) { return sums[n]; }, mean_squares); },
            [&](int, Estimate<double> own) { result = {own.msd, own.error + summation_error_ * mean_squares}; });
        return result;
    }

    HOST_DEVICE float solve(const Covariance<double>& sums, double mean_squares) const {
        return float64_result(estimate(sums, mean_squares), 0);
    }

    /// The way out of doubt: rotate by this, and pass the `squared_distances` to `from_distances`.
    HOST_DEVICE Rotation rotation(const Covariance<double>& sums) const {
        return fit_ ? best_rotation(sums) : no_rotation();
    }

    HOST_DEVICE float from_distances(double sum) const { return static_cast<float>(std::sqrt(per_atom_ * sum)); }

    /// One pair from its coordinates, never in doubt.
    template <class Team>
    HOST_DEVICE float refine(Team team, Frame x, Frame y, double mean_squares) const {
        const Covariance<double> sums = covariance_sums(team, x, y, x.stride);
        const float rmsd = solve(sums, mean_squares);
        return rmsd != in_doubt ? rmsd : from_distances(squared_distances(team, rotation(sums), x, y, x.stride));
    }

private:
    template <class Sum>
    HOST_DEVICE Pair<double> pair(Sum sum, double mean_squares) const {
        Covariance<double> s;
        UNROLLED for (int n = 0; n < 9; ++n) s[n] = per_atom_ * sum(n);
        return {key_matrix(s), mean_squares - 2 * trace(s)};
    }

    bool fit_;
    double per_atom_;
    double summation_error_;
};

struct MeasureFrames {
    Shape shape;
    Coordinates frames;
    double* mean_squares;

    template <class Team>
    HOST_DEVICE void operator()(Team team, std::int64_t frame) const {
        const auto sum = team.sum(frames.stride, [x = frames[frame]](std::int64_t atom) {
            const Point p = x[atom];
            return std::array{p[0] * p[0] + p[1] * p[1] + p[2] * p[2]};
        });
        if (team.leader()) mean_squares[frame] = sum[0] / static_cast<double>(shape.atoms);
    }
};

}  // namespace trajfield::rmsd
