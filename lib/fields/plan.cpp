#include "lib/fields/plan.hpp"

#include <algorithm>

#include "kernels/runtime/buffer.hpp"
#include "kernels/runtime/error.hpp"
#include "lib/run/byte_size.hpp"

namespace trajfield::fields {
namespace {

constexpr std::int64_t most_batch_bytes = 64 * MiB;

std::int64_t tile_bytes(const Runnable& run) {
    // A pass that reads nothing has work to share all the same.
    return std::max(run.tile_points, BatchLayout(run.pass, run.tile_points, run.tile_points).bytes);
}

/// A chunk that a batch's edge cuts is decoded twice, so a batch takes whole chunks, or else several.
std::int64_t wanted_tiles(const Runnable& run, const Stream& stream) {
    std::int64_t tiles = ceil_div(usual_batch_bytes(stream), tile_bytes(run));
    if (run.grain % run.tile_points == 0) {
        tiles = round_up(tiles, run.grain / run.tile_points);
    } else if (run.tile_points % run.grain != 0) {
        tiles = std::max(tiles, ceil_div(4 * run.grain, run.tile_points));
    }
    return std::min(tiles, ceil_div(run.points, run.tile_points));
}

}  // namespace

BatchLayout::BatchLayout(const Pass& pass, std::int64_t points, std::int64_t tile_points)
    : offsets(pass.arrays.size()) {
    const auto take = [this](std::int64_t size) { return std::exchange(bytes, bytes + round_up(size, 256)); };
    const auto place = [&](Array::Role role) {
        for (std::size_t slot = 0; slot < offsets.size(); ++slot) {
            if (pass.arrays[slot].role == role) offsets[slot] = take(points * (pass.arrays[slot].is_double ? 8 : 4));
        }
    };
    place(Array::Role::read);
    read_bytes = bytes;
    place(Array::Role::between);
    partials = take(ceil_div(points, tile_points) * std::ssize(pass.reductions) * bytes_of<Partial>);
    place(Array::Role::fetched);
}

Runnable::Runnable(const Pass& described, const Graph& graph, const Inputs& inputs)
    : pass(described), kernels(pass.stages.size()), points(point_count(pass.shape)) {
    const auto on_elements = std::ranges::find_if(inputs.fields(), &Field::on_elements);
    if (on_elements != inputs.fields().end() && on_elements->shape == pass.shape) {
        tile_points = round_up(tile_points, inputs.elements()->shape.point_count());
    }
    for (const Array& array : pass.arrays) {
        if (graph[array.node].kind != Kind::input) continue;
        const auto field = static_cast<std::size_t>(graph[array.node].number);
        grain = std::max(grain, inputs.fields()[field].grain);
        scratch_bytes = std::max(scratch_bytes, inputs.scratch_per_thread(field));
    }
}

LanePlan plan_lanes(const std::vector<Runnable*>& passes, const Stream& stream, Budget& budget) {
    std::int64_t least_bytes = 1;
    std::int64_t scratch_bytes = 0;
    std::int64_t most_batches = 1;
    for (const Runnable* run : passes) {
        least_bytes = std::max(least_bytes, tile_bytes(*run));
        for (const Stage& stage : run->pass.stages) {
            scratch_bytes = std::max(scratch_bytes, run->scratch_bytes + fields::scratch_bytes(stage.program));
        }
        if (run->points > 0)
            most_batches = std::max(most_batches, ceil_div(run->points, wanted_tiles(*run, stream) * run->tile_points));
    }
    const auto lanes_within = [&](const Budget& b) {
        return std::min(b.host() / (least_bytes + scratch_bytes), b.device() / least_bytes);
    };
    if (lanes_within(budget) < 1) {
        throw Error("the memory budget is too small for one batch of these fields; {}",
                    budget.advice([&](const Budget& larger) { return lanes_within(larger) >= 1; }));
    }
    // Half is left for masks and time statistics.
    const std::int64_t count = std::clamp<std::int64_t>(lanes_within(budget) / 2, 1,
                                                        std::min<std::int64_t>(stream.pool().size(), most_batches));
    const std::int64_t room =
        std::min({most_batch_bytes, budget.host() / 2 / count - scratch_bytes, budget.device() / count});

    std::int64_t bytes_each = 1;
    for (Runnable* run : passes) {
        const std::int64_t tiles = std::min(wanted_tiles(*run, stream), room / tile_bytes(*run));
        run->batch_points = std::max<std::int64_t>(tiles, 1) * run->tile_points;
        bytes_each = std::max(bytes_each,
                              BatchLayout(run->pass, std::min(run->points, run->batch_points), run->tile_points).bytes);
    }
    budget.take_mirrored(count * bytes_each);
    budget.take_host(count * scratch_bytes);
    return {static_cast<int>(count), bytes_each};
}

}  // namespace trajfield::fields
