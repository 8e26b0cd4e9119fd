#pragma once

#include <algorithm>
#include <cmath>
#include <limits>

#include "kernels/runtime/atomics.hpp"
#include "kernels/runtime/fft.hpp"
#include "kernels/sensors/sampling.hpp"

/// A fold takes each point's values in the order of time, so its bits do not depend on how the frames are batched.
namespace trajfield::sensors {

/// What is known of each point so far. The last two are null unless a mean or a time of peak is wanted.
struct Tallies {
    double* squares;
    float* max;
    float* min;
    double* sum;
    std::int32_t* peak_frame;
    std::int64_t* first_non_finite;  ///< One for all: the least `frame * point_count + point`.
    std::int64_t point_count;
};

/// Where the values of a fold belong.
struct FoldPlace {
    std::int64_t first_point;
    std::int32_t first_frame;
    bool is_fresh;  ///< Whether nothing is known of the points yet.
};

template <bool extended, bool weighted = false>
struct TallyFold {
    Frames in;
    FoldPlace place;
    Tallies tallies;
    const double* weights = nullptr;  ///< If `weighted`: of each frame of the whole series, in the two sums.

    struct State {
        double squares = 0;
        float max = -std::numeric_limits<float>::infinity();
        float min = std::numeric_limits<float>::infinity();
        double sum = 0;
        std::int32_t peak_frame = 0;
    };

    HOST_DEVICE State load(std::int64_t point) const {
        point += place.first_point;
        return {tallies.squares[point], tallies.max[point], tallies.min[point], extended ? tallies.sum[point] : 0,
                extended ? tallies.peak_frame[point] : 0};
    }

    HOST_DEVICE void add(State& state, float value, std::int64_t frame) const {
        double share = value;
        if constexpr (weighted) share *= weights[place.first_frame + frame];
        if constexpr (extended) {
            state.sum += share;
            state.peak_frame =
                value > state.max ? place.first_frame + static_cast<std::int32_t>(frame) : state.peak_frame;
        }
        state.squares += share * value;
        state.max = value > state.max ? value : state.max;
        state.min = value < state.min ? value : state.min;
    }

    HOST_DEVICE void store(std::int64_t point, const State& state) const {
        point += place.first_point;
        tallies.squares[point] = state.squares;
        // Comparisons pass over a NaN, but the sum has kept it.
        const float lost = std::numeric_limits<float>::quiet_NaN();
        tallies.max[point] = std::isnan(state.squares) ? lost : state.max;
        tallies.min[point] = std::isnan(state.squares) ? lost : state.min;
        if constexpr (extended) {
            tallies.sum[point] = state.sum;
            tallies.peak_frame[point] = state.peak_frame;
        }
    }

    /// Squares of floats cannot overflow a double, so their sum is finite exactly if all the values are.
    HOST_DEVICE bool is_suspect(const State& state) const {
        return !(state.squares <= std::numeric_limits<double>::max());
    }

    HOST_DEVICE void inspect(std::int64_t point) const {
        for (std::int64_t frame = 0; frame < in.count; ++frame) {
            if (std::isfinite(in.at(frame, point))) continue;
            return lower_to(*tallies.first_non_finite,
                            (place.first_frame + frame) * tallies.point_count + place.first_point + point);
        }
    }
};

/// One term of a windowed Fourier transform.
struct HarmonicFold {
    Frames in;
    FoldPlace place;
    const Complex<double>* weights;  ///< For each frame of the whole series.
    double* real;
    double* imaginary;

    struct State {
        double real = 0;
        double imaginary = 0;
    };

    HOST_DEVICE State load(std::int64_t point) const {
        return {real[place.first_point + point], imaginary[place.first_point + point]};
    }

    HOST_DEVICE void add(State& state, float value, std::int64_t frame) const {
        state.real += value * weights[place.first_frame + frame].re;
        state.imaginary += value * weights[place.first_frame + frame].im;
    }

    HOST_DEVICE void store(std::int64_t point, const State& state) const {
        real[place.first_point + point] = state.real;
        imaginary[place.first_point + point] = state.imaginary;
    }

    HOST_DEVICE static bool is_suspect(const State&) { return false; }
    HOST_DEVICE static void inspect(std::int64_t) {}
};

enum class Reduction { rms, max, min, mean, time_of_peak, amplitude, phase };

/// Turns what the folds have left into a result.
struct FinishReduction {
    Reduction reduction;
    Tallies tallies;
    const double* real;
    const double* imaginary;
    double frames;
    double first_seconds;
    double seconds_per_frame;
    Range points;
    float* out;

    template <class Team>
    HOST_DEVICE void operator()(Team team, std::int64_t item) const {
        const Range own = points.piece(item, std::int64_t{points_per_team});
        float* to = out + (own.begin - points.begin);
        // Each case has its own loop, or the CPU's would not be vectorised.
        const auto fill = [&](auto value) {
            team.for_each(own.size(), [&](std::int64_t i) { to[i] = static_cast<float>(value(own.begin + i)); });
        };
        switch (reduction) {
            case Reduction::rms:
                return fill([&](std::int64_t n) { return std::sqrt(tallies.squares[n] / frames); });
            case Reduction::max:
                return fill([&](std::int64_t n) { return tallies.max[n]; });
            case Reduction::min:
                return fill([&](std::int64_t n) { return tallies.min[n]; });
            case Reduction::mean:
                return fill([&](std::int64_t n) { return tallies.sum[n] / frames; });
            case Reduction::time_of_peak:
                return fill([&](std::int64_t n) {
                    return std::isnan(tallies.max[n]) ? tallies.max[n]
                                                      : first_seconds + tallies.peak_frame[n] * seconds_per_frame;
                });
            case Reduction::amplitude:
                return fill([&](std::int64_t n) { return std::sqrt(real[n] * real[n] + imaginary[n] * imaginary[n]); });
            case Reduction::phase:
                return fill([&](std::int64_t n) { return std::atan2(imaginary[n], real[n]); });
        }
    }
};

namespace detail {
/// Defined in `cuda.cu`.
template <class Fold>
void fold_on_gpu(Stream& stream, const Fold& fold);
}  // namespace detail

}  // namespace trajfield::sensors
