#pragma once

#include <optional>
#include <span>
#include <vector>

#include "kernels/runtime/buffer.hpp"
#include "kernels/sensors/folds.hpp"
#include "kernels/sensors/harmonics.hpp"

namespace trajfield::sensors {

/// The series that is reduced, and what is wanted of it beyond rms, max and min.
struct ReductionPlan {
    std::int64_t frames = 0;
    double first_seconds = 0;
    double seconds_per_frame = 0;
    bool extended = false;             ///< For a mean or a time of peak.
    std::vector<Tone> tones;           ///< For amplitude and phase.
    std::optional<Tone> average = {};  ///< The weights of the last frames in rms and mean, unless all weigh alike.

    std::int64_t bytes_per_point() const { return 16 + (extended ? 12 : 0) + 16 * std::ssize(tones); }
    std::int64_t table_bytes() const { return frames * (16 * std::ssize(tones) + (average ? 8 : 0)); }

    /// What some frames of a point come to, as a row of doubles: their count, the sum of squares, the maximum and the
    /// minimum; if extended, the sum and the frame of the peak; and for each tone the real and the imaginary part.
    /// Shards and checkpoints store these rows. One of zeros stands for no frames.
    std::int64_t row_length() const { return 4 + (extended ? 2 : 0) + 2 * std::ssize(tones); }

    /// Adds the rows of other frames of the same points.
    void combine(std::span<double> rows, std::span<const double> others) const;
};

struct FramePoint {
    std::int64_t frame;
    std::int64_t point;
};

/// Reduces the series of up to `capacity` points at a time, as their frames stream past.
class Reductions {
public:
    Reductions(Stream& stream, ReductionPlan plan, std::int64_t capacity);

    /// Starts afresh, for other points. `first_frame` is the first that will be added, unless rows are restored.
    void start(std::int64_t points, std::int64_t first_frame);

    /// Each point's frames come in order. Threads may add different points at once, each on a stream of its own.
    void add(Stream& stream, const Frames& frames, std::int64_t first_frame, std::int64_t first_point = 0) const;

    /// To and from the plan's rows. Both wait for the device.
    std::vector<double> save(Range points, std::int64_t frame_count) const;
    void restore(Range points, std::span<const double> rows);

    /// After the last frame. `tone` is a place in the plan's list.
    void finish(Reduction reduction, std::int64_t tone, Range points, float* out) const;

    /// Waits for the device.
    std::optional<FramePoint> first_non_finite() const;

private:
    Tallies tallies() const;

    /// Calls `visit(column, array)` for all but the first of a row's columns.
    template <class Visit>
    void for_each_column(Visit visit) const;

    Stream& stream_;
    ReductionPlan plan_;
    std::int64_t points_ = 0;
    std::optional<std::int64_t> fresh_frame_;
    Buffer<double> squares_;
    Buffer<float> max_;
    Buffer<float> min_;
    Buffer<double> sum_;
    Buffer<std::int32_t> peak_frame_;
    Buffer<std::int64_t> first_non_finite_;
    Buffer<double> average_weights_;

    struct Harmonic {
        Buffer<Complex<double>> weights;
        Buffer<double> real;
        Buffer<double> imaginary;
    };
    std::vector<Harmonic> harmonics_;
};

}  // namespace trajfield::sensors
