#include "kernels/runtime/launch.cuh"
#include "kernels/sensors/folds.hpp"
#include "kernels/sensors/line_filter.hpp"

namespace trajfield {
namespace sensors::detail {
namespace {

constexpr int fold_threads = 256;

/// A thread keeps one point's state in registers through all the frames.
template <class Fold>
__global__ void __launch_bounds__(fold_threads) fold_points(Fold fold, bool backwards) {
    constexpr int group = 8;  // Loads in flight.
    const std::int64_t block = backwards ? gridDim.x - 1 - blockIdx.x : blockIdx.x;
    const std::int64_t point = block * fold_threads + threadIdx.x;
    if (point >= fold.in.points) return;
    auto state = fold.place.is_fresh ? typename Fold::State{} : fold.load(point);
    const float* value = fold.in.values + point;
    std::int64_t frame = 0;
    for (; frame + group <= fold.in.count; frame += group) {
        float values[group];
        UNROLLED for (int n = 0; n < group; ++n, value += fold.in.pitch) values[n] = __ldcs(value);
        UNROLLED for (int n = 0; n < group; ++n) fold.add(state, values[n], frame + n);
    }
    for (; frame < fold.in.count; ++frame, value += fold.in.pitch) fold.add(state, __ldcs(value), frame);
    fold.store(point, state);
    if (fold.is_suspect(state)) fold.inspect(point);
}

/// A thread has the loads of several frames, or of several sensors, in flight.
template <std::int64_t frames, std::int64_t count>
__global__ void __launch_bounds__(fold_threads) pick_points(SampleFrames job) {
    const std::int64_t first_sensor = blockIdx.x * count * fold_threads + threadIdx.x;
    std::int64_t sensors[count];
    std::int64_t points[count];
    UNROLLED for (int s = 0; s < count; ++s) {
        sensors[s] = first_sensor + std::int64_t{s} * fold_threads;
        const std::int64_t some = std::min(sensors[s], job.taps.sensors - 1);
        points[s] = job.taps.offsets != nullptr ? job.taps.offsets[some] : some;
    }
    for (std::int64_t first = blockIdx.y * frames; first < job.in.count; first += gridDim.y * frames) {
        float values[frames][count];
        UNROLLED for (int n = 0; n < frames; ++n) {
            const std::int64_t frame = std::min(first + n, job.in.count - 1);
            UNROLLED for (int s = 0; s < count; ++s) values[n][s] = job.in.at(frame, points[s]);
        }
        UNROLLED for (int n = 0; n < frames; ++n) {
            UNROLLED for (int s = 0; s < count; ++s) {
                if (first + n < job.in.count && sensors[s] < job.taps.sensors)
                    job.out[(first + n) * job.taps.sensors + sensors[s]] = values[n][s];
            }
        }
    }
}

template <std::int64_t frames, std::int64_t count>
void pick(Stream& stream, const SampleFrames& job) {
    const std::int64_t layers = std::clamp<std::int64_t>(ceil_div(job.in.count, frames), 1, 65535);
    const std::int64_t blocks = ceil_div(job.taps.sensors, count * fold_threads);
    cuda::launch(stream, {blocks, fold_threads, 0, layers}, pick_points<frames, count>, job);
}

}  // namespace

void pick_on_gpu(Stream& stream, const SampleFrames& job) {
    // Scattered sensors come back to each line of a frame, so they take no more frames at once than the cache holds.
    if (job.taps.scattered) return pick<2, 4>(stream, job);
    pick<16, 1>(stream, job);
}

template <class Fold>
void fold_on_gpu(Stream& stream, const Fold& fold) {
    // A batch starts with the states that the one before stored last, which are still in the cache.
    const bool backwards = fold.in.count > 0 && fold.place.first_frame / fold.in.count % 2 == 1;
    cuda::launch(stream, {ceil_div(fold.in.points, fold_threads), fold_threads}, fold_points<Fold>, fold, backwards);
}

template void fold_on_gpu(Stream&, const TallyFold<false>&);
template void fold_on_gpu(Stream&, const TallyFold<true>&);
template void fold_on_gpu(Stream&, const TallyFold<false, true>&);
template void fold_on_gpu(Stream&, const TallyFold<true, true>&);
template void fold_on_gpu(Stream&, const HarmonicFold&);

}  // namespace sensors::detail

template void cuda::for_each_team(Stream&, std::int64_t, const sensors::FinishReduction&);
template void cuda::for_each_team(Stream&, std::int64_t, const sensors::SampleFrames&);
template void cuda::for_each_team(Stream&, std::int64_t, const sensors::LoadLines&);
template void cuda::for_each_team(Stream&, std::int64_t, const sensors::ApplyResponse&);
template void cuda::for_each_team(Stream&, std::int64_t, const sensors::StoreLines&);
template void cuda::for_each_team(Stream&, std::int64_t, const sensors::MeanProducts&);

}  // namespace trajfield
