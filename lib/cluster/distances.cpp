#include "lib/cluster/distances.hpp"

#include <numeric>

#include "kernels/cluster/launch.hpp"
#include "kernels/runtime/error.hpp"
#include "kernels/runtime/interrupt.hpp"
#include "lib/run/byte_size.hpp"

namespace trajfield::cluster {
namespace {

/// For labels, counts, sums and lists of frames, on either side.
constexpr std::int64_t host_bytes_per_frame = 160;
constexpr std::int64_t device_bytes_per_frame = 32;

}  // namespace

FrameIds all_frames(std::int64_t count) {
    FrameIds frames(count);
    std::iota(frames.begin(), frames.end(), 0);
    return frames;
}

Distances::Distances(const rmsd::FrameSource& source, io::Steps frames, rmsd::Precision precision, Context& context,
                     Budget& budget)
    : context_(context), stream_(context.stream()) {
    const rmsd::Shape shape = exact_.shape = source.shape();
    exact_.frames = frames.count;
    const rmsd::Costs costs = rmsd::costs_of(stream_, shape);
    const double pairs = static_cast<double>(frames.count) * static_cast<double>(frames.count) / 2;
    const bool mixed =
        (precision == rmsd::Precision::always_mixed && shape.fit_atoms == 0) ||
        (precision == rmsd::Precision::mixed && costs.mixed_seconds_per_pair < costs.float64_seconds_per_pair &&
         costs.float64_seconds_per_pair * pairs > 0.02);
    seconds_per_pair_ = (mixed ? costs.mixed_seconds_per_pair : costs.float64_seconds_per_pair) / costs.parallelism;
    side_ = costs.block_frames;

    const std::int64_t staged_bytes = shape.frame_values() * bytes_of<double>;
    const std::int64_t batch_frames =
        std::clamp<std::int64_t>(std::min(16 * MiB, budget.mirrored() / 64) / staged_bytes, 1, frames.count);
    budget.take_mirrored(Inflow::slot_count * batch_frames * staged_bytes);
    budget.take_device(2 * rmsd::Pairwise::bytes(shape, mixed, rmsd::tile_frames));
    allocate(budget, rmsd::Pairwise::frame_bytes(stream_, shape, mixed),
             frames.count * (staged_bytes + bytes_of<double>),
             fmt::format("{} frames of {} atoms", frames.count, shape.atoms));

    coordinates_ = Buffer<double>(stream_, frames.count * shape.frame_values());
    mean_squares_ = Buffer<double>(stream_, frames.count);
    exact_.coordinates = {coordinates_.device(), shape.stride()};
    exact_.mean_squares = mean_squares_.device();
    load(source, frames, batch_frames);
    launch(stream_, frames.count, rmsd::MeasureFrames{shape, exact_.coordinates, mean_squares_.device()});

    float64_.emplace(stream_, shape, nullptr, side_);
    if (mixed) {
        const rmsd::Reference reference = source.sample_reference();
        mixed_.emplace(stream_, shape, &reference, side_);
    }
    columns_.panel = (mixed ? *mixed_ : *float64_).make_panel(frames.count);
    rows_.panel = (mixed ? *mixed_ : *float64_).make_panel(side_);
}

Distances::Distances(const StoredMatrix& matrix, Context& context, Budget& budget)
    : context_(context), stream_(context.stream()) {
    exact_.frames = matrix.frame_count();
    const rmsd::Costs costs = rmsd::costs_of(stream_, {1, true});
    seconds_per_pair_ = costs.float64_seconds_per_pair / costs.parallelism / 8;
    side_ = costs.block_frames;
    const std::int64_t value_bytes = matrix.is_single() ? 4 : 8;
    budget.take_host(3 * StoredMatrix::piece_bytes);
    allocate(budget, 0, matrix.pair_count() * value_bytes, matrix.quoted());

    matrix_ = Buffer<std::byte>(stream_, (matrix.pair_count() + 1) * value_bytes);
    const auto upload = [&]<class T>(const T*& values) {
        values = reinterpret_cast<const T*>(matrix_.device());
        matrix.read<T>(context.pool(), [&](std::int64_t first, std::span<const T> piece) {
            stream_.copy(matrix_.device() + first * value_bytes, piece.data(), std::ssize(piece) * value_bytes);
            stream_.synchronize();
        });
    };
    matrix.is_single() ? upload(exact_.singles) : upload(exact_.doubles);
}

void Distances::allocate(Budget& budget, std::int64_t frame_bytes, std::int64_t resident_bytes,
                         const std::string& what) {
    const std::int64_t count = frame_count();
    const auto left_after = [&](Budget left, std::int64_t side) {
        left.take_host(count * host_bytes_per_frame + side * side);
        left.take_device(resident_bytes + count * device_bytes_per_frame +
                         (round_up(count, rmsd::tile_frames) + side) * frame_bytes +
                         side * side * (bytes_per_patch_pair + 1));
        return left;
    };
    const auto suffices = [&](const Budget& some) { return !left_after(some, rmsd::tile_frames).overdrawn(); };
    if (!suffices(budget)) {
        throw Error("clustering {} takes {}, which the memory budget cannot hold; {}{}", what,
                    format_bytes(static_cast<double>(resident_bytes + count * frame_bytes)), budget.advice(suffices),
                    frame_bytes > 0 ? ", or use fewer with --step or --select" : ", or cluster the trajectory itself");
    }
    // Half of what is to spare is left for lists of pairs.
    const std::int64_t spare = left_after(budget, rmsd::tile_frames).mirrored();
    side_ = std::min(side_, round_up(count, rmsd::tile_frames));
    while (left_after(budget, side_).mirrored() < spare / 2) side_ = round_up(side_ / 2, rmsd::tile_frames);
    budget = left_after(budget, side_);

    values_ = Buffer<float>(stream_, side_ * side_);
    pairs_ = Buffer<FramePair>(stream_, side_ * side_ / 16);
    measured_ = Buffer<double>(stream_, pairs_.size());
    columns_.frames = Buffer<FrameId>(stream_, count);
    rows_.frames = Buffer<FrameId>(stream_, side_);
}

void Distances::load(const rmsd::FrameSource& source, io::Steps frames, std::int64_t batch_frames) {
    const std::int64_t frame_values = exact_.shape.frame_values();
    const Range all{0, frames.count};
    Progress progress = context_.progress("reading", static_cast<double>(all.size()), "frames");
    Inflow inflow(stream_, batch_frames * frame_values * bytes_of<double>, context_.timings());
    const auto read = [&](std::int64_t batch, std::byte* host) {
        const Range own = all.piece(batch, batch_frames);
        for_each_piece(own, frames.stride == 1 ? own.size() : 1, [&](Range run) {
            source.read({frames.at(run.begin), frames.at(run.begin) + run.size()},
                        reinterpret_cast<double*>(host) + (run.begin - own.begin) * frame_values);
        });
        return own.size() * frame_values * bytes_of<double>;
    };
    inflow.run(all.piece_count(batch_frames), read, [&](std::int64_t batch, const std::byte* device) {
        const Range own = all.piece(batch, batch_frames);
        stream_.copy(coordinates_.device() + own.begin * frame_values, device,
                     own.size() * frame_values * bytes_of<double>);
        progress.advance(static_cast<double>(own.size()));
    });
    stream_.synchronize();
}

double Distances::threshold(double cutoff_angstrom, bool inclusive) const {
    const double cutoff = exact_.is_stored() ? cutoff_angstrom : std::max(on_grid(cutoff_angstrom), grid_angstrom);
    return inclusive ? std::nextafter(cutoff, 2 * cutoff) : cutoff;
}

std::vector<double> Distances::exact(std::span<const FramePair> pairs) {
    std::vector<double> distances(pairs.size());
    const Stopwatch watch;
    for_each_piece({0, std::ssize(pairs)}, pairs_.size(), [&](Range piece) {
        check_interrupt();
        stream_.copy(pairs_.device(), &pairs[piece.begin], piece.size() * bytes_of<FramePair>);
        launch(stream_, piece.size(), MeasurePairs{exact_, pairs_.device(), measured_.device()});
        stream_.copy(&distances[piece.begin], measured_.device(), piece.size() * bytes_of<double>);
        stream_.synchronize();
    });
    context_.timings().add("single pairs", watch.seconds(), static_cast<double>(pairs.size()), "pairs");
    if (progress_) progress_->advance(static_cast<double>(pairs.size()));
    return distances;
}

void Distances::finish() {
    if (pacer_) pacer_->finish();
    pacer_.reset();
    progress_.reset();
}

void Distances::announce(const std::string& activity, double pairs) {
    finish();
    // A Progress cannot be moved, as make_unique would have it.
    progress_.reset(new Progress(context_.progress(activity, std::max(pairs, 1.0), "pairs")));
    pacer_.emplace(stream_, *progress_, context_.timings());
}

void Distances::hold(Held& held, std::span<const FrameId> frames) {
    const std::int64_t count = std::ssize(frames);
    // A copy from ordinary memory has taken its bytes when it returns.
    stream_.copy(held.frames.device(), frames.data(), count * bytes_of<FrameId>);
    if (exact_.is_stored()) return;
    launch(stream_, count, GatherFrames{exact_.coordinates, held.frames.device(), held.panel.coordinates.device()});
    (mixed_ ? *mixed_ : *float64_).prepare(held.panel, count);
}

void Distances::set_columns(FrameIds frames) {
    if (frames == column_frames_) return;
    column_frames_ = std::move(frames);
    hold(columns_, column_frames_);
}

std::vector<float> Distances::column_moves() {
    std::vector<float> moves(column_frames_.size());
    if (!mixed_) return moves;
    std::vector<rmsd::FrameTerms> terms(moves.size());
    stream_.copy(terms.data(), columns_.panel.terms.device(), std::ssize(terms) * bytes_of<rmsd::FrameTerms>);
    stream_.synchronize();
    std::ranges::transform(terms, moves.begin(), &rmsd::FrameTerms::moved);
    return moves;
}

Tolerance Distances::tolerance(bool precise) const {
    if (exact_.is_stored()) return {1e-30F, 4e-7F};
    return mixed_ && !precise ? Tolerance{1e-3F, 2e-4F} : Tolerance{1e-5F, 4e-7F};
}

void Distances::run(const Held& rows, Range own, std::int64_t first_row, Range columns, bool precise,
                    const Visit& visit) {
    const bool rounded = mixed_ && !precise;
    const auto side_of = [&](const Held& held, Range places, std::int64_t first) {
        return Side{static_cast<std::int32_t>(first), static_cast<std::int32_t>(places.size()),
                    held.frames.device() + places.begin, rounded ? held.panel.terms.device() + places.begin : nullptr};
    };
    const Patch patch{values_.device(), side_of(rows, own, first_row), side_of(columns_, columns, columns.begin),
                      &rows == &columns_ && own == columns, tolerance(precise)};
    pacer_->run(static_cast<double>(own.size() * columns.size()) / (patch.triangle ? 2 : 1), [&] {
        if (exact_.is_stored()) {
            launch(stream_, patch.strip_count(), CopyStored{patch, exact_});
        } else {
            const rmsd::Block block{own.size(), columns.size(), patch.triangle, {patch.values, columns.size()}, {}};
            (rounded ? *mixed_ : *float64_).compute(rows.panel, own.begin, columns_.panel, columns.begin, block);
        }
        visit(patch);
    });
}

void Distances::add_both_ways(const Patch& patch, double* sums) {
    launch(stream_, patch.rows.count, SumRows{patch, sums});
    launch(stream_, patch.strip_count(), SumColumns{patch, sums});
}

void Distances::sweep_triangle(const Visit& visit) {
    const Range all{0, std::ssize(column_frames_)};
    const bool totals = all.size() == totals_.size() && !std::exchange(has_totals_, true);
    if (totals) stream_.fill(totals_.device(), 0, totals_.bytes());
    const Visit both = [&](const Patch& patch) {
        if (totals) add_both_ways(patch, totals_.device());
        visit(patch);
    };
    for_each_piece(all, side_, [&](Range rows) {
        for_each_piece({rows.begin, all.end}, side_,
                       [&](Range columns) { run(columns_, rows, rows.begin, columns, false, both); });
    });
}

std::optional<std::vector<double>> Distances::totals() {
    return has_totals_ ? std::optional(totals_.to_vector(stream_)) : std::nullopt;
}

void Distances::sweep(std::span<const FrameId> rows, const Visit& visit, bool precise) {
    for_each_piece({0, std::ssize(rows)}, side_, [&](Range piece) {
        hold(rows_, rows.subspan(piece.begin, piece.size()));
        // Few rows take as many more columns, or the launches would outweigh the work.
        const std::int64_t width =
            round_down(side_ * side_ / round_up(piece.size(), rmsd::tile_frames), rmsd::tile_frames);
        for_each_piece({0, std::ssize(column_frames_)}, width,
                       [&](Range columns) { run(rows_, {0, piece.size()}, piece.begin, columns, precise, visit); });
    });
}

}  // namespace trajfield::cluster
