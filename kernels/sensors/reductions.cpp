#include "kernels/sensors/reductions.hpp"

#include <numbers>

#include "kernels/runtime/for_each.hpp"

namespace trajfield::sensors {
namespace {

/// Each byte of `first_non_finite` until there is one, which makes a number above any place.
constexpr unsigned char unset_byte = 0x7f;

/// A function of its own, since g++ gives each lane of a loop's own structures a place in memory and then gives up.
template <int count, bool fresh, class Fold>
void fold_point(const Fold& fold, std::int64_t point, std::int64_t first) {
    auto state = fresh ? typename Fold::State{} : fold.load(point);
    UNROLLED for (int n = 0; n < count; ++n) fold.add(state, fold.in.at(first + n, point), first + n);
    fold.store(point, state);
}

template <int count, bool fresh, class Fold>
void fold_frames(const Fold& fold, Range points, std::int64_t first) {
    EVERY_LANE for (std::int64_t point = points.begin; point < points.end; ++point) {
        fold_point<count, fresh>(fold, point, first);
    }
}

/// A block of points keeps its state in the first-level cache, and takes a few frames for each trip there.
template <class Fold>
void fold_on_cpu(Stream& stream, const Fold& fold) {
    constexpr std::int64_t block = 1024;
    constexpr int group = 4;
    const Range all{0, fold.in.points};
    for_each_on_cpu(stream, all.piece_count(block), [fold, all](std::int64_t i) {
        const Fold local = fold;  // Which the stores cannot alias.
        const Range points = all.piece(i, std::int64_t{block});
        if (local.first_frame == 0) fold_frames<0, true>(local, points, 0);
        std::int64_t frame = 0;
        for (; frame + group <= local.in.count; frame += group) fold_frames<group, false>(local, points, frame);
        for (; frame < local.in.count; ++frame) fold_frames<1, false>(local, points, frame);
        int suspects = 0;
        for (std::int64_t point = points.begin; point < points.end; ++point)
            suspects += local.is_suspect(local.load(point));
        for (std::int64_t point = points.begin; point < points.end && suspects > 0; ++point) {
            if (local.is_suspect(local.load(point))) local.inspect(point);
        }
    });
}

template <class Fold>
void run(Stream& stream, const Fold& fold) {
    if constexpr (cuda_built) {
        if (stream.gpu()) return detail::fold_on_gpu(stream, fold);
    }
    fold_on_cpu(stream, fold);
}

/// k-Wave's extractAmpPhase: a symmetric Hann window, scaled so that a cosine gives its amplitude.
std::vector<Complex<double>> harmonic_weights(std::int64_t frames, std::int64_t bin) {
    constexpr double turn = 2 * std::numbers::pi;
    const std::int64_t length = ReductionPlan::padding * frames;
    const auto span = static_cast<double>(frames - 1);
    std::vector<Complex<double>> weights(frames);
    std::int64_t phase = 0;
    for (std::int64_t n = 0; n < frames; ++n, phase = (phase + bin) % length) {
        const double window = 2 * (1 - std::cos(turn * static_cast<double>(n) / span)) / span;
        const double angle = turn * static_cast<double>(phase) / static_cast<double>(length);
        weights[n] = {window * std::cos(angle), -window * std::sin(angle)};
    }
    return weights;
}

}  // namespace

Reductions::Reductions(Stream& stream, ReductionPlan plan, std::int64_t capacity)
    : stream_(stream),
      plan_(std::move(plan)),
      squares_(stream, capacity),
      max_(stream, capacity),
      min_(stream, capacity),
      sum_(stream, plan_.extended ? capacity : 0),
      peak_frame_(stream, sum_.size()),
      first_non_finite_(stream, 1) {
    for (const std::int64_t bin : plan_.bins) {
        harmonics_.push_back({Buffer<Complex<double>>::from(stream, harmonic_weights(plan_.frames, bin)),
                              Buffer<double>(stream, capacity), Buffer<double>(stream, capacity)});
    }
}

Tallies Reductions::tallies() const {
    return {squares_.device(), max_.device(),        min_.device(),
            sum_.device(),     peak_frame_.device(), first_non_finite_.device()};
}

void Reductions::add(const Frames& frames, std::int64_t first_frame) {
    points_ = frames.points;
    const auto first = static_cast<std::int32_t>(first_frame);
    if (first == 0) stream_.fill(first_non_finite_.device(), unset_byte, first_non_finite_.bytes());
    if (plan_.extended) {
        run(stream_, TallyFold<true>{frames, first, tallies()});
    } else {
        run(stream_, TallyFold<false>{frames, first, tallies()});
    }
    for (const auto& [weights, real, imaginary] : harmonics_) {
        run(stream_, HarmonicFold{frames, first, weights.device(), real.device(), imaginary.device()});
    }
}

void Reductions::finish(Reduction reduction, std::int64_t bin, Range points, float* out) const {
    const bool harmonic = reduction == Reduction::amplitude || reduction == Reduction::phase;
    for_each_team(
        stream_, points.piece_count(points_per_team),
        FinishReduction{reduction, tallies(), harmonic ? harmonics_.at(bin).real.device() : nullptr,
                        harmonic ? harmonics_.at(bin).imaginary.device() : nullptr, static_cast<double>(plan_.frames),
                        plan_.first_seconds, plan_.seconds_per_frame, points, out});
}

std::optional<FramePoint> Reductions::first_non_finite() const {
    const std::int64_t place = first_non_finite_.to_vector(stream_).front();
    if (place >> 56 == unset_byte) return std::nullopt;
    return FramePoint{place / points_, place % points_};
}

}  // namespace trajfield::sensors
