#include "lib/sensors/plan.hpp"

#include <spdlog/spdlog.h>

#include <limits>

#include "kernels/runtime/error.hpp"
#include "lib/run/byte_size.hpp"
#include "lib/run/staging.hpp"

namespace trajfield::sensors {
namespace {

constexpr std::int64_t value_bytes = bytes_of<float>;
constexpr std::int64_t widest_tile = std::numeric_limits<std::int32_t>::max();

std::string units_of(const Result& result, const Series& series) {
    const Quantity quantity = result.record.quantity;
    if (quantity == Quantity::time_of_peak) return "s";
    if (quantity == Quantity::phase) return "rad";
    if (quantity == Quantity::intensity) return "W/m^2";
    if (quantity == Quantity::heat) return "W/m^3";
    if (!series.units().empty() || !kwave::is_series_name(result.field)) return series.units();
    return result.field == "p" ? "Pa" : "m/s";
}

std::vector<MaskPart> all_parts(const Pass& pass) {
    std::vector<MaskPart> parts;
    parts.reserve(pass.groups.size());
    for (const Group& group : pass.groups) parts.push_back({group.mask, {0, group.mask->size()}});
    return parts;
}

void require_recorded_lines(const Job& job, const Pass& pass, int axis) {
    for_each_run_on_lines(job.grid(), all_parts(pass), axis, [&](Range run) {
        const auto node = job.recording().index().first_missing(run);
        if (!node) return;
        throw InputError(
            "{} needs the grid's whole line along {} through each sensor, but {} did not record the node {}; "
            "record more, or run the solver with --u_non_staggered_raw",
            pass.field, "xyz"[axis], job.recording().quoted(), job.grid().quote(*node));
    });
}

/// Whether tiles that end with a layer of chunks share none.
bool cuts_cleanly(const Job& job, const Pass& pass) {
    const auto is_ascending = [](const Group& group) { return group.mask->nodes.is_ascending(); };
    return std::ranges::all_of(pass.groups, is_ascending) && job.recording().layout().nodes.is_ascending() &&
           pass.shifted_axis.value_or(0) < job.grid().dimensions() - 1;
}

/// Tries ever narrower tiles, and ever fewer frames in a batch.
class Planner {
public:
    Planner(const Job& job, const Pass& pass, int threads)
        : job_(job),
          pass_(pass),
          threads_(threads),
          // A block for each thread to decode. More would only take longer to pin.
          slot_values_(std::clamp(threads * pass.series.block_values() * pass.series.block_frames(),
                                  32 * MiB / value_bytes, 256 * MiB / value_bytes)) {
        for (const Group& group : pass.groups) all_sensors_ = std::max(all_sensors_, group.mask->size());
        if (pass.shifted_axis) all_width_ = measure_lines(job.grid(), all_parts(pass), *pass.shifted_axis).width;
    }

    std::optional<Plan> plan(const Budget& budget) const {
        for (const std::int64_t least_frames : {pass_.series.block_frames(), std::int64_t{1}}) {
            for (std::int64_t length = usual_length(); length > 0; length /= 2) {
                std::optional<Plan> plan = cut(length, budget.host());
                if (plan && fit(*plan, budget, least_frames)) return plan;
                if (length <= (pass_.shifted_axis ? 256 : 4096)) break;
            }
            if (least_frames == 1) break;
        }
        return std::nullopt;
    }

private:
    /// A narrow tile has many frames in a batch, and so loads and stores its sums seldom. But only a single tile
    /// yields results of several rows in order.
    std::int64_t usual_length() const {
        for (const Group& group : pass_.groups) {
            if (std::ranges::any_of(group.results, [](const Result* r) { return r->rows > 1; })) return all_sensors_;
        }
        if (!cuts_cleanly(job_, pass_)) return all_sensors_;
        const std::int64_t for_short_series = std::min(8 * slot_values_ / pass_.frames.count, slot_values_);
        return std::min(all_sensors_, std::max({slot_values_ / 16, for_short_series, pass_.series.block_values()}));
    }

    /// The first sensor from `end` on that needs no chunk of the one before.
    std::int64_t end_of_layer(const Mask& mask, std::int64_t end, std::int64_t length) const {
        if (!mask.nodes.is_ascending() || mask.taps() > 1) return end;
        const NodeIndex& recorded = job_.recording().index();
        const Range layer = pass_.series.layer_at(recorded.place_of(mask.node_of(end - 1)).value_or(0));
        const std::int64_t last_node = job_.recording().layout().nodes.at(layer.end - 1);
        const std::int64_t aligned = first_above(mask, {end, mask.size()}, last_node);
        return aligned - end < length ? aligned : end;
    }

    static std::int64_t first_above(const Mask& mask, Range sensors, std::int64_t node) {
        for (Range places = mask.places_of(sensors); !places.empty();) {
            const Range run = mask.nodes.run_from(places.begin);
            places.begin += std::clamp<std::int64_t>(node + 1 - run.begin, 0, run.size());
            if (run.end > node + 1) return std::min(places.begin / mask.taps(), sensors.end);
        }
        return sensors.end;
    }

    /// The domain leads, if it is wanted, and takes along the sensors that lie in its part.
    std::vector<MaskPart> next_parts(std::vector<MaskPart> parts, std::int64_t length) const {
        for (auto& [mask, sensors] : parts) sensors = {sensors.end, std::min(sensors.end + length, mask->size())};
        auto& [lead, led] = parts.back();
        if (led.end < lead->size()) led.end = end_of_layer(*lead, led.end, length);
        if (auto& [mask, sensors] = parts.front(); parts.size() > 1 && !led.empty()) {
            const Range candidates{sensors.begin, std::min(sensors.begin + 2 * length, mask->size())};
            sensors.end =
                led.end < lead->size() ? first_above(*mask, candidates, lead->node_of(led.end - 1)) : candidates.end;
        }
        return parts;
    }

    /// Nothing if tiles so short would read the same lines too often, or if even the list of a tile's lines is too
    /// long.
    std::optional<Plan> cut(std::int64_t length, std::int64_t host_bytes) const {
        constexpr std::int64_t most_repeats = 16;
        Plan plan;
        Plan::Sizes& most = plan.most;
        std::vector<MaskPart> parts = all_parts(pass_);
        for (MaskPart& part : parts) part.sensors = {};
        std::int64_t total_width = 0;
        while (std::ranges::any_of(parts, [](const MaskPart& p) { return p.sensors.end < p.mask->size(); })) {
            parts = next_parts(parts, length);
            const auto lines =
                pass_.shifted_axis ? measure_lines(job_.grid(), parts, *pass_.shifted_axis) : LineSizes();
            total_width += lines.width;
            if (total_width > most_repeats * all_width_ || lines.host_bytes > host_bytes) return std::nullopt;
            const Tile tile(job_.grid(), parts, pass_.shifted_axis);
            most.width = std::max(most.width, tile.width());
            most.lines = std::max(most.lines, tile.line_count());
            most.list_bytes = std::max(most.list_bytes, lines.host_bytes + pass_.series.bytes_of_pieces(tile.nodes()));
            for (std::size_t i = 0; i < parts.size(); ++i) {
                most.sensors[i] = std::max(most.sensors[i], parts[i].sensors.size());
                if (!tile.start_of(parts[i])) most.gathered[i] = std::max(most.gathered[i], parts[i].sensors.size());
            }
            plan.tiles.push_back(parts);
        }
        return plan;
    }

    /// What does not grow with the frames of a batch.
    void take_fixed(Plan& plan, Budget& budget) const {
        const Plan::Sizes& most = plan.most;
        const std::int64_t scratch = pass_.series.scratch_per_thread();
        plan.readers = std::clamp<std::int64_t>(budget.host() / 3 / scratch, 1, threads_);
        budget.take_host(plan.readers * scratch + most.list_bytes);
        plan.parcel_values = std::clamp(budget.mirrored() / 64, 16 * KiB, 8 * MiB) / value_bytes;
        budget.take_mirrored(Outflow::slot_count * plan.parcel_values * value_bytes);
        budget.take_host(plan.parcel_values * value_bytes);
        for (std::size_t i = 0; i < pass_.groups.size(); ++i) {
            const Group& group = pass_.groups[i];
            const std::int64_t tap_bytes = group.mask->taps() == 1 ? 4 : 8 * 4 + bytes_of<Fractions>;
            budget.take_device(most.sensors[i] * group.reductions.bytes_per_point() + group.reductions.table_bytes() +
                               most.gathered[i] * tap_bytes);
            budget.take_host(most.gathered[i] * tap_bytes);
        }
        if (!pass_.shifted_axis) return;
        budget.take_host(most.lines * bytes_of<Line>);
        budget.take_device(most.lines * bytes_of<Line> +
                           LineFilter::bytes_for(job_.grid().whole.size[*pass_.shifted_axis]));
    }

    bool fit(Plan& plan, Budget budget, std::int64_t least_frames) const {
        const Plan::Sizes& most = plan.most;
        if (most.width > widest_tile) return false;
        take_fixed(plan, budget);
        const std::int64_t stride = pass_.frames.stride;
        const std::int64_t block = pass_.series.block_frames();
        // Each file of a batch is open, and a batch should not take long even if little of each frame is wanted.
        const std::int64_t other_files = std::ssize(job_.recording().parts()) - 1;
        const std::int64_t most_frames = other_files > 32 ? 32 : std::max(256, 4 * threads_);
        const std::int64_t values = std::max(most.width, most.gathered[0]);
        for (std::int64_t frames = std::clamp<std::int64_t>(slot_values_ / values, 1, most_frames); frames > 0;
             frames /= 2) {
            plan.batch_frames = least_frames == block ? round_up(frames * stride, block) : frames * stride;
            plan.slot_frames = std::min(ceil_div(plan.batch_frames, stride), pass_.frames.count);
            const std::int64_t slots =
                std::min<std::int64_t>(Inflow::slot_count, pass_.frames.block_count(plan.batch_frames));
            Budget left = budget;
            left.take_host(std::min(other_files, plan.slot_frames) * pass_.series.bytes_per_open_file());
            left.take_mirrored(slots * plan.slot_frames * most.width * value_bytes);
            left.take_device(plan.slot_frames * value_bytes *
                             ((pass_.shifted_axis ? most.width : 0) + most.gathered[0] + most.gathered[1]));
            if (!left.overdrawn()) return true;
        }
        return false;
    }

    const Job& job_;
    const Pass& pass_;
    int threads_;
    std::int64_t slot_values_;
    std::int64_t all_sensors_ = 0;
    std::int64_t all_width_ = 0;
};

}  // namespace

Pass::Pass(const Job& job, std::string field_name, io::Steps used_frames)
    : field(std::move(field_name)),
      frames(used_frames),
      shifted_axis(job.shifted_axis(field)),
      series(job.recording(), job.recorded_name(field)) {}

std::deque<Pass> make_passes(Job& job) {
    std::deque<Pass> passes;
    for (Result& result : job.results()) {
        const Quantity quantity = result.record.quantity;
        const io::Steps frames = quantity == Quantity::final ? io::Steps{job.frames().last(), 1, 1} : job.frames();
        const auto serves = [&](const Pass& pass) {
            return pass.field == result.field && pass.frames.count == frames.count;
        };
        const auto known = std::ranges::find_if(passes, serves);
        Pass& pass = known != passes.end() ? *known : passes.emplace_back(job, result.field, frames);
        result.units = units_of(result, pass.series);
        if (quantity == Quantity::intensity || quantity == Quantity::heat) continue;

        auto group = std::ranges::find(pass.groups, result.mask, &Group::mask);
        if (group == pass.groups.end()) {
            const ReductionPlan reductions{frames.count, job.seconds(0), job.seconds_per_frame(), false, {}};
            group = pass.groups.insert(result.mask == &job.sensors() ? pass.groups.begin() : group,
                                       {result.mask, {}, reductions});
        }
        group->results.push_back(&result);
        group->reductions.extended |= quantity == Quantity::mean || quantity == Quantity::time_of_peak;
        if (result.is_harmonic()) group->reductions.bins = job.bins();
    }
    for (const Pass& pass : passes) {
        if (pass.shifted_axis) require_recorded_lines(job, pass, *pass.shifted_axis);
    }
    return passes;
}

std::optional<Plan> make_plan(const Job& job, const Pass& pass, const Budget& budget, int threads) {
    return Planner(job, pass, threads).plan(budget);
}

void log_plan(const Job& job, const Pass& pass, const Plan& plan) {
    const bool splits_blocks = plan.most.width < pass.series.block_values() || !cuts_cleanly(job, pass);
    if (pass.series.decodes_blocks() &&
        ((plan.tiles.size() > 1 && splits_blocks) || plan.batch_frames % pass.series.block_frames() != 0)) {
        spdlog::info("to stay within the memory budget, some chunks of {} are read more than once", pass.field);
    }
    spdlog::debug("{}: {} tiles of up to {} nodes, {} frames at a time, on {} threads", pass.field, plan.tiles.size(),
                  plan.most.width, plan.slot_frames, plan.readers);
}

}  // namespace trajfield::sensors
