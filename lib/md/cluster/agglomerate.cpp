#include "lib/md/cluster/agglomerate.hpp"

#include "kernels/cluster/linkage.hpp"
#include "kernels/runtime/interrupt.hpp"
#include "lib/base/byte_size.hpp"
#include "lib/md/cluster/hierarchy.hpp"

namespace trajfield::cluster {
namespace {

/// Each rank fills so many rows of the matrix between two pauses.
constexpr std::int64_t band_rows = rmsd::tile_frames;

class Agglomeration {
public:
    Agglomeration(Passes& passes, const MatrixPlan& plan, Checkpoint& checkpoint, Context& context)
        : passes_(passes),
          state_(passes.state()),
          plan_(plan),
          checkpoint_(checkpoint),
          context_(context),
          count_(passes.frame_count()),
          host_(Stream::cpu(context.pool())),
          merger_(plan.on_gpu ? passes.stream() : host_) {
        if (!passes.ranks().is_first()) return;
        state_.matrix.resize(pairs_before(state_.position.next));
        if (!plan.on_gpu) {
            state_.matrix.reserve(pairs_before(count_));
            return;
        }
        gpu_matrix_ = Buffer<double>(merger_, pairs_before(count_) + 1);
        merger_.copy(matrix(), state_.matrix.data(), std::ssize(state_.matrix) * bytes_of<double>);
        merger_.synchronize();
    }

    void fill() {
        std::int64_t& row = state_.position.next;
        Ranks& ranks = passes_.ranks();
        Progress progress =
            context_.progress("filling the matrix", static_cast<double>(pairs_in({row, count_})), "pairs");
        const search::Exact& exact = passes_.distances().on_device();
        const bool is_resident = passes_.distances().is_resident();
        if (is_resident && !exact.is_stored() && !exact.shape.is_solved_singly()) {
            sums_ = Buffer<double>(passes_.stream(), 9 * band_rows * plan_.block_columns);
        }
        const bool in_place = is_resident && ranks.count() == 1 && (plan_.on_gpu || !passes_.stream().gpu());
        if (is_resident && !in_place) band_ = Buffer<double>(passes_.stream(), band_rows * count_);
        while (row < count_) {
            const Range rows{row, std::min(count_, row + band_rows * ranks.count())};
            if (ranks.is_first() && !plan_.on_gpu) state_.matrix.resize(pairs_before(rows.end));
            in_place ? compute(rows, matrix() + pairs_before(row)) : gather(rows);
            row = rows.end;
            progress.advance(static_cast<double>(pairs_in(rows)));
            pause([] {});
        }
    }

    /// The other ranks only keep the first one company, so that all stop together.
    void merge(bool average) {
        passes_.ranks().is_first() ? merge_alone(average) : wait_for_first();
        passes_.ranks().all_gather(state_.tree);
    }

private:
    std::int64_t pairs_before(std::int64_t row) const { return condensed_place(count_, row, row + 1); }
    std::int64_t pairs_in(Range rows) const { return pairs_before(rows.end) - pairs_before(rows.begin); }
    double* matrix() { return plan_.on_gpu ? gpu_matrix_.device() : state_.matrix.data(); }

    /// Into device memory.
    void compute(Range rows, double* out) {
        Stream& stream = passes_.stream();
        const Stopwatch watch;
        for_each_piece({rows.begin, count_}, plan_.block_columns, [&](Range columns) {
            check_interrupt();
            fill_condensed(stream, {passes_.distances().on_device(), rows, columns, out, sums_.device()});
        });
        stream.synchronize_spinning();
        context_.timings().add("float64", watch.seconds(), static_cast<double>(pairs_in(rows)), "pairs");
    }

    /// The pairs are listed column by column, so that each frame is read once.
    void compute_streamed(Range rows, std::vector<double>& out) {
        for_each_piece({rows.begin, count_}, plan_.block_columns, [&](Range columns) {
            std::vector<FramePair> pairs;
            for (auto b = static_cast<FrameId>(columns.begin); b < columns.end; ++b) {
                for (auto a = static_cast<FrameId>(rows.begin); a < rows.end && a < b; ++a) pairs.push_back({a, b});
            }
            const std::vector<double> distances = passes_.distances().exact(pairs);
            for (std::size_t n = 0; n < pairs.size(); ++n) {
                out[condensed_place(count_, pairs[n].first, pairs[n].second) - pairs_before(rows.begin)] = distances[n];
            }
        });
    }

    /// Each rank computes a band of the rows, and the first stores them all.
    void gather(Range rows) {
        const Range own = rows.piece(passes_.ranks().index(), band_rows);
        std::vector<double> values(own.empty() ? 0 : pairs_in(own));
        if (!values.empty() && !passes_.distances().is_resident()) {
            compute_streamed(own, values);
        } else if (!values.empty()) {
            compute(own, band_.device());
            passes_.stream().copy(values.data(), band_.device(), std::ssize(values) * bytes_of<double>);
            passes_.stream().synchronize();
        }
        passes_.ranks().all_gather(values);
        if (!passes_.ranks().is_first()) return;
        merger_.copy(matrix() + pairs_before(rows.begin), values.data(), std::ssize(values) * bytes_of<double>);
        merger_.synchronize();
    }

    /// What is on a GPU is fetched only when it is to be saved.
    void pause(const std::function<void()>& update_state) {
        if (!checkpoint_.due()) return;
        update_state();
        if (plan_.on_gpu) {
            state_.matrix.reserve(pairs_before(count_));
            state_.matrix.resize(pairs_before(state_.position.next));
            merger_.copy(state_.matrix.data(), matrix(), std::ssize(state_.matrix) * bytes_of<double>);
            merger_.synchronize();
        }
        passes_.pause();
    }

    /// A checkpoint of release 0.1.0 has the clusters so far, but not the merges that made them.
    std::vector<std::int32_t> sizes_so_far() {
        if (state_.tree.empty()) {
            for (FrameId frame = 0; frame < std::ssize(state_.groups); ++frame) {
                const FrameId parent = state_.groups[frame];
                if (parent != frame && parent != noise) state_.tree.push_back({unknown_height, parent, frame});
            }
        }
        std::vector<std::int32_t> sizes(count_);
        for (const FrameId lowest : joined_groups(state_.tree, count_)) ++sizes[lowest];
        return sizes;
    }

    void merge_alone(bool average) {
        const Stopwatch watch;
        const std::int64_t slice_frames = linkage_slice_frames(merger_, count_);
        const auto sizes = Buffer<std::int32_t>::from(merger_, sizes_so_far());
        const Buffer<Merge> nearest(merger_, count_);
        const auto merges = Buffer<Merge>::zeros(merger_, count_);
        const Buffer<SliceBest> slices(merger_, ceil_div(count_, slice_frames));
        const auto step = Buffer<LinkageStep>::from(merger_, std::array{LinkageStep{}});
        const Linkage linkage{average,          count_,          slice_frames,  matrix(),       sizes.device(),
                              nearest.device(), slices.device(), step.device(), merges.device()};
        const std::int64_t earlier = std::ssize(state_.tree);
        LinkageStep now;
        const auto update_tree = [&] {
            state_.tree.resize(earlier);
            const std::vector<Merge> made = merges.to_vector(merger_);
            for (const auto [distance, first, second] : std::span(made).first(now.merge_count)) {
                state_.tree.push_back({distance, first, second});
            }
        };

        Progress progress = context_.progress("merging", static_cast<double>(count_ - earlier), "clusters");
        start_linkage(merger_, linkage);
        for (;;) {
            check_interrupt();
            advance_linkage(merger_, linkage, std::min<std::int64_t>(count_, 1024));
            const LinkageStep before = std::exchange(now, step.to_vector(merger_).front());
            progress.advance(static_cast<double>(now.merge_count - before.merge_count));
            if (passes_.ranks().least(now.is_done)) break;
            pause(update_tree);
        }
        update_tree();
        context_.timings().add("merge", watch.seconds(), static_cast<double>(now.merge_count), "merges");
    }

    void wait_for_first() {
        state_.tree.clear();
        while (!passes_.ranks().least(true)) pause([] {});
    }

    Passes& passes_;
    State& state_;
    MatrixPlan plan_;
    Checkpoint& checkpoint_;
    Context& context_;
    std::int64_t count_;
    Stream host_;
    Stream& merger_;
    Buffer<double> gpu_matrix_;
    Buffer<double> sums_;
    Buffer<double> band_;
};

}  // namespace

MatrixPlan plan_matrix(Method method, const Frames& input, Context& context, Budget& budget) {
    const std::int64_t frames = input.count();
    const auto bytes = static_cast<std::int64_t>(std::min(4 * std::pow(static_cast<double>(frames), 2), 0x1p60));
    const std::int64_t band_bytes = band_rows * frames * bytes_of<double>;
    const std::int64_t column_bytes = 9 * band_rows * bytes_of<double>;
    MatrixPlan plan;
    plan.block_columns = std::clamp<std::int64_t>(
        round_down(std::min(frames, budget.device() / 32 / column_bytes), band_rows), band_rows, 16384);
    budget.take_device(plan.block_columns * column_bytes + band_bytes + 2 * frames * bytes_of<Merge>);
    budget.take_host((context.ranks().count() + 3) * band_bytes);
    if (!context.ranks().is_first()) return plan;

    // The frames come first, with as much again for the search for medoids.
    const std::int64_t input_bytes =
        input.matrix ? bytes : 2 * frames * input.inputs->shape().frame_values() * bytes_of<double>;
    plan.on_gpu = !budget.is_one_account() && bytes + input_bytes + 64 * MiB < budget.device();
    if (plan.on_gpu) budget.take_device(bytes);
    if (plan.on_gpu && context.settings().sharing.checkpoint_path.empty()) return plan;
    if (bytes > budget.host()) {
        throw BudgetError(
            "{} linkage needs the whole matrix of {} frames, {}, but only {} of memory is left; gromos, dbscan, "
            "hdbscan, kcenters and single need no matrix, or else raise --memory or use fewer frames with --step",
            name_of(method), frames, format_bytes(static_cast<double>(bytes)),
            format_bytes(static_cast<double>(std::max<std::int64_t>(budget.host(), 0))));
    }
    budget.take_host(bytes);
    return plan;
}

void agglomerate(Passes& passes, Method method, const MatrixPlan& plan, Checkpoint& checkpoint, Context& context) {
    Agglomeration agglomeration(passes, plan, checkpoint, context);
    agglomeration.fill();
    agglomeration.merge(method == Method::average);
}

}  // namespace trajfield::cluster
