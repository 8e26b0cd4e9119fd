/// Times rms, max and min of frames that are resident on the device, beside a copy of them, and prints JSON.

#include <fmt/format.h>

#include <cmath>

#include "kernels/sensors/reductions.hpp"
#include "scripts/bench/resident.hpp"

namespace trajfield::sensors {
namespace {

void benchmark(Context& context, const std::vector<std::string>& arguments) {
    const std::int64_t frames = std::stoll(arguments[0]);
    const std::int64_t points = std::stoll(arguments[1]);
    Stream& stream = context.stream();
    // Each frame is the one before, moved along by a point.
    std::vector<float> wave(points + frames);
    for (std::size_t i = 0; i < wave.size(); ++i) wave[i] = static_cast<float>(std::sin(0.37 * static_cast<double>(i)));
    const auto source = Buffer<float>::from(stream, wave);
    const Buffer<float> field(stream, frames * points);
    const Buffer<float> spare(stream, field.size());
    for (std::int64_t n = 0; n < frames; ++n) {
        stream.copy(field.device() + n * points, source.device() + n, points * bytes_of<float>);
    }
    const double copy_seconds =
        bench::median_seconds(stream, [&] { stream.copy(spare.device(), field.device(), field.bytes()); });

    const Frames all{field.device(), frames, points, points};
    const Buffer<float> results(stream, 3 * points);
    const auto time = [&](std::int64_t tile_points, std::int64_t batch_frames) {
        Reductions reductions(stream, {frames, 0, 0, false, {}}, tile_points);
        return bench::median_seconds(stream, [&] {
            for_each_piece({0, points}, tile_points, [&](Range tile) {
                for_each_piece({0, frames}, batch_frames,
                               [&](Range rows) { reductions.add(all.slice(rows, tile), rows.begin); });
                float* out = results.device() + tile.begin;
                for (const Reduction reduction : {Reduction::rms, Reduction::max, Reduction::min}) {
                    reductions.finish(reduction, 0, {0, tile.size()}, out);
                    out += points;
                }
            });
        });
    };
    const double batched_seconds = time(std::min<std::int64_t>(points, 1 << 21), 16);
    stream.fill(results.device(), 0, results.bytes());
    const double seconds = time(points, frames);

    const std::vector<float> found = results.to_vector(stream);
    bool right = true;
    for (std::int64_t point = points - 1; point >= 0; point -= 997) {
        const auto series = std::span(wave).subspan(point, frames);
        double squares = 0;
        for (const double value : series) squares += value * value;
        right = right && found[point] == static_cast<float>(std::sqrt(squares / static_cast<double>(frames))) &&
                found[points + point] == std::ranges::max(series) &&
                found[2 * points + point] == std::ranges::min(series);
    }
    const auto bytes = static_cast<double>(field.bytes() + results.bytes());
    fmt::print(R"({{"device": "{}", "copy_GBps": {}, "GBps": {}, "in_batches_GBps": {}, "right": {}}})",
               stream.description(), 2e-9 * static_cast<double>(field.bytes()) / copy_seconds, 1e-9 * bytes / seconds,
               1e-9 * bytes / batched_seconds, right);
}

}  // namespace
}  // namespace trajfield::sensors

int main(int argc, char** argv) {
    return trajfield::bench::run(argc, argv, 2, "FRAMES POINTS", trajfield::sensors::benchmark);
}
