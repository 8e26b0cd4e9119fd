#include "lib/md/measure/series.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "kernels/runtime/running_moments.hpp"

namespace trajfield::measure {
namespace {

/// Longer series are first averaged over blocks of frames, which leaves the error of their mean as it is.
constexpr std::int64_t most_blocks = 4096;

/// Values of different `runs` count as independent.
double variance_of_mean(std::vector<double> values, const std::vector<Range>& runs) {
    const auto count = static_cast<double>(values.size());
    const double mean = std::accumulate(values.begin(), values.end(), 0.0) / count;
    for (double& value : values) value -= mean;
    const auto covariance = [&](std::int64_t lag) {
        double products = 0;
        for (const Range run : runs) {
            for (std::int64_t n = run.begin + lag; n < run.end; ++n) products += values[n] * values[n - lag];
        }
        return products / count;
    };
    double sum = -covariance(0);
    double previous = HUGE_VAL;
    std::int64_t lag = 0;
    for (; lag + 1 < std::ssize(values); lag += 2) {
        previous = std::min(previous, covariance(lag) + covariance(lag + 1));
        if (!(previous > 0)) break;
        sum += 2 * previous;
    }
    // Each covariance that was summed is too low by the very variance that is sought, since the mean was taken from the
    // same values (Wolff, Comput. Phys. Commun. 156, 143, 2004).
    const double terms = 2 * static_cast<double>(lag) - 1;
    return std::max(sum / std::max(count - terms, count / 4), covariance(0) / (count - 1));
}

}  // namespace

std::vector<double> Series::read(Range frames) const {
    std::vector<double> values(frames.size() * width());
    spool_.read(frames.begin * width() * std::int64_t{sizeof(double)}, std::as_writable_bytes(std::span(values)));
    return values;
}

MeanWithError mean_of(const Series& series, std::vector<Range> files) {
    const std::int64_t frames = series.frame_count();
    const std::int64_t block_frames = ceil_div(frames, most_blocks);
    std::vector<double> blocks(frames / block_frames);
    RunningMoments moments{};
    series.for_each([&](std::int64_t frame, const double* value) {
        moments.add(*value, frame);
        if (frame / block_frames < std::ssize(blocks))
            blocks[frame / block_frames] += *value / static_cast<double>(block_frames);
    });
    if (frames == 1 || std::isnan(moments.mean)) return {moments.mean, std::nan(""), 1};
    const auto count = static_cast<double>(frames);
    const double spread = moments.squares / (count - 1);
    if (spread == 0) return {moments.mean, 0, count};
    for (Range& file : files) file = {file.begin / block_frames, file.end / block_frames};
    const double if_one_run = variance_of_mean(blocks, {{0, std::ssize(blocks)}});
    const double if_replicas = variance_of_mean(blocks, files);
    const double variance = std::clamp(std::max(if_one_run, if_replicas), spread / count, spread);
    return {moments.mean, std::sqrt(variance), spread / variance};
}

}  // namespace trajfield::measure
