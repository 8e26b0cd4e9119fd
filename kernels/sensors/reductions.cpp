#include "kernels/sensors/reductions.hpp"

#include "kernels/runtime/for_each.hpp"

namespace trajfield::sensors {
namespace {

/// Each byte of `first_non_finite` until there is one, which makes a number above any place.
constexpr unsigned char unset_byte = 0x7f;

enum RowColumn : std::uint8_t { count_column, squares_column, max_column, min_column, sum_column, peak_column };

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
    constexpr int group = 8;
    const Range all{0, fold.in.points};
    for_each_on_cpu(stream, all.piece_count(block), [fold, all](std::int64_t i) {
        const Fold local = fold;  // Which the stores cannot alias.
        const Range points = all.piece(i, std::int64_t{block});
        if (local.place.is_fresh) fold_frames<0, true>(local, points, 0);
        std::int64_t frame = 0;
        for (; frame + group <= local.in.count; frame += group) fold_frames<group, false>(local, points, frame);
        for (; frame + 2 <= local.in.count; frame += 2) fold_frames<2, false>(local, points, frame);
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

/// Scaled so that a cosine gives its amplitude.
std::vector<Complex<double>> amplitude_weights(const Tone& tone) {
    std::vector<Complex<double>> weights;
    weights.reserve(tone.frames);
    for (const std::complex<double> weight : tone.weights()) weights.push_back({2 * weight.real(), 2 * weight.imag()});
    return weights;
}

/// They sum to the number of frames. Those that are left out weigh next to nothing, and not 0, so that an infinite
/// value among them stays infinite.
std::vector<double> average_weights(const ReductionPlan& plan) {
    if (!plan.average) return {};
    std::vector<double> weights(plan.frames - plan.average->frames, 1e-150);
    for (const std::complex<double> weight : plan.average->weights()) {
        weights.push_back(static_cast<double>(plan.frames) * weight.real());
    }
    return weights;
}

}  // namespace

void ReductionPlan::combine(std::span<double> rows, std::span<const double> others) const {
    const std::int64_t length = row_length();
    for (std::int64_t start = 0; start < std::ssize(rows); start += length) {
        const std::span row = rows.subspan(start, length);
        const std::span other = others.subspan(start, length);
        if (row[count_column] == 0) {
            std::ranges::copy(other, row.begin());
            continue;
        }
        const bool ties_earlier =
            extended && other[max_column] == row[max_column] && other[peak_column] < row[peak_column];
        const bool peaks = other[max_column] > row[max_column] || std::isnan(other[max_column]) || ties_earlier;
        const bool dips = other[min_column] < row[min_column] || std::isnan(other[min_column]);
        for (std::int64_t column = 0; column < length; ++column) {
            if (column == max_column || (extended && column == peak_column)) {
                if (peaks) row[column] = other[column];
            } else if (column == min_column) {
                if (dips) row[column] = other[column];
            } else {
                row[column] += other[column];
            }
        }
    }
}

Reductions::Reductions(Stream& stream, ReductionPlan plan, std::int64_t capacity)
    : stream_(stream),
      plan_(std::move(plan)),
      squares_(stream, capacity),
      max_(stream, capacity),
      min_(stream, capacity),
      sum_(stream, plan_.extended ? capacity : 0),
      peak_frame_(stream, sum_.size()),
      first_non_finite_(stream, 1),
      average_weights_(Buffer<double>::from(stream, average_weights(plan_))) {
    for (const Tone& tone : plan_.tones) {
        harmonics_.push_back({Buffer<Complex<double>>::from(stream, amplitude_weights(tone)),
                              Buffer<double>(stream, capacity), Buffer<double>(stream, capacity)});
    }
}

Tallies Reductions::tallies() const {
    return {squares_.device(),          max_.device(), min_.device(), sum_.device(), peak_frame_.device(),
            first_non_finite_.device(), points_};
}

void Reductions::start(std::int64_t points, std::int64_t first_frame) {
    points_ = points;
    fresh_frame_ = first_frame;
    stream_.fill(first_non_finite_.device(), unset_byte, first_non_finite_.bytes());
}

void Reductions::add(Stream& stream, const Frames& frames, std::int64_t first_frame, std::int64_t first_point) const {
    const FoldPlace place{first_point, static_cast<std::int32_t>(first_frame), first_frame == fresh_frame_};
    if (plan_.average && plan_.extended) {
        run(stream, TallyFold<true, true>{frames, place, tallies(), average_weights_.device()});
    } else if (plan_.average) {
        run(stream, TallyFold<false, true>{frames, place, tallies(), average_weights_.device()});
    } else if (plan_.extended) {
        run(stream, TallyFold<true>{frames, place, tallies()});
    } else {
        run(stream, TallyFold<false>{frames, place, tallies()});
    }
    for (const auto& [weights, real, imaginary] : harmonics_) {
        run(stream, HarmonicFold{frames, place, weights.device(), real.device(), imaginary.device()});
    }
}

template <class Visit>
void Reductions::for_each_column(Visit visit) const {
    visit(squares_column, squares_.device());
    visit(max_column, max_.device());
    visit(min_column, min_.device());
    if (plan_.extended) {
        visit(sum_column, sum_.device());
        visit(peak_column, peak_frame_.device());
    }
    std::int64_t column = plan_.extended ? peak_column : min_column;
    for (const Harmonic& harmonic : harmonics_) {
        visit(++column, harmonic.real.device());
        visit(++column, harmonic.imaginary.device());
    }
}

std::vector<double> Reductions::save(Range points, std::int64_t frame_count) const {
    const std::int64_t length = plan_.row_length();
    std::vector<double> rows(points.size() * length, static_cast<double>(frame_count));
    for_each_column([&]<class T>(std::int64_t column, const T* array) {
        std::vector<T> values(points.size());
        stream_.copy(values.data(), array + points.begin, points.size() * bytes_of<T>);
        stream_.synchronize();
        for (std::int64_t i = 0; i < points.size(); ++i) rows[i * length + column] = values[i];
    });
    return rows;
}

void Reductions::restore(Range points, std::span<const double> rows) {
    const std::int64_t length = plan_.row_length();
    fresh_frame_.reset();
    for_each_column([&]<class T>(std::int64_t column, T* array) {
        std::vector<T> values(points.size());
        for (std::int64_t i = 0; i < points.size(); ++i) values[i] = static_cast<T>(rows[i * length + column]);
        stream_.copy(array + points.begin, values.data(), points.size() * bytes_of<T>);
        stream_.synchronize();
    });
}

void Reductions::finish(Reduction reduction, std::int64_t tone, Range points, float* out) const {
    const bool harmonic = reduction == Reduction::amplitude || reduction == Reduction::phase;
    for_each_team(
        stream_, points.piece_count(points_per_team),
        FinishReduction{reduction, tallies(), harmonic ? harmonics_.at(tone).real.device() : nullptr,
                        harmonic ? harmonics_.at(tone).imaginary.device() : nullptr, static_cast<double>(plan_.frames),
                        plan_.first_seconds, plan_.seconds_per_frame, points, out});
}

std::optional<FramePoint> Reductions::first_non_finite() const {
    const std::int64_t place = first_non_finite_.to_vector(stream_).front();
    if (place >> 56 == unset_byte) return std::nullopt;
    return FramePoint{place / points_, place % points_};
}

}  // namespace trajfield::sensors
