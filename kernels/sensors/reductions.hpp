#pragma once

#include <optional>
#include <span>
#include <vector>

#include "kernels/runtime/buffer.hpp"
#include "kernels/sensors/folds.hpp"

namespace trajfield::sensors {

/// The series that is reduced, and what is wanted of it beyond rms, max and min.
struct ReductionPlan {
    std::int64_t frames = 0;
    double first_seconds = 0;
    double seconds_per_frame = 0;
    bool extended = false;           ///< For a mean or a time of peak.
    std::vector<std::int64_t> bins;  ///< Of a transform over `padding * frames` points, for amplitude and phase.

    static constexpr std::int64_t padding = 3;

    std::int64_t bytes_per_point() const { return 16 + (extended ? 12 : 0) + 16 * std::ssize(bins); }
    std::int64_t table_bytes() const { return 16 * frames * std::ssize(bins); }
};

struct FramePoint {
    std::int64_t frame;
    std::int64_t point;
};

/// Reduces the series of up to `capacity` points at a time, as their frames stream past.
class Reductions {
public:
    Reductions(Stream& stream, ReductionPlan plan, std::int64_t capacity);

    /// Frames come in order. Frame 0 starts afresh, for other points.
    void add(const Frames& frames, std::int64_t first_frame);

    /// After the last frame. `bin` is a place in the plan's list.
    void finish(Reduction reduction, std::int64_t bin, Range points, float* out) const;

    /// Waits for the device.
    std::optional<FramePoint> first_non_finite() const;

private:
    Tallies tallies() const;

    Stream& stream_;
    ReductionPlan plan_;
    std::int64_t points_ = 0;
    Buffer<double> squares_;
    Buffer<float> max_;
    Buffer<float> min_;
    Buffer<double> sum_;
    Buffer<std::int32_t> peak_frame_;
    Buffer<std::int64_t> first_non_finite_;

    struct Harmonic {
        Buffer<Complex<double>> weights;
        Buffer<double> real;
        Buffer<double> imaginary;
    };
    std::vector<Harmonic> harmonics_;
};

}  // namespace trajfield::sensors
