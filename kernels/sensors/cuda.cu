#include "kernels/runtime/launch.cuh"
#include "kernels/sensors/folds.hpp"
#include "kernels/sensors/line_filter.hpp"

namespace trajfield {
namespace sensors::detail {
namespace {

constexpr int fold_threads = 256;

/// A thread keeps one point's state in registers through all the frames.
template <class Fold>
__global__ void __launch_bounds__(fold_threads) fold_points(Fold fold) {
    constexpr int group = 8;  // Loads in flight.
    const std::int64_t point = cuda::thread_index();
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

constexpr std::int64_t picked_frames = 8;

/// A thread finds its sensor once, and has the loads of several frames in flight.
__global__ void __launch_bounds__(fold_threads) pick_points(SampleFrames job) {
    const std::int64_t sensor = cuda::thread_index();
    if (sensor >= job.taps.sensors) return;
    const std::int64_t point = job.taps.offsets != nullptr ? job.taps.offsets[sensor] : sensor;
    for (std::int64_t first = blockIdx.y * picked_frames; first < job.in.count; first += gridDim.y * picked_frames) {
        float values[picked_frames];
        UNROLLED for (int n = 0; n < picked_frames; ++n) values[n] =
            first + n < job.in.count ? job.in.at(first + n, point) : 0;
        UNROLLED for (int n = 0; n < picked_frames; ++n) {
            if (first + n < job.in.count) job.out[(first + n) * job.taps.sensors + sensor] = values[n];
        }
    }
}

}  // namespace

void pick_on_gpu(Stream& stream, const SampleFrames& job) {
    const std::int64_t layers = std::clamp<std::int64_t>(ceil_div(job.in.count, picked_frames), 1, 65535);
    cuda::launch(stream, {ceil_div(job.taps.sensors, fold_threads), fold_threads, 0, layers}, pick_points, job);
}

template <class Fold>
void fold_on_gpu(Stream& stream, const Fold& fold) {
    cuda::launch(stream, {ceil_div(fold.in.points, fold_threads), fold_threads}, fold_points<Fold>, fold);
}

template void fold_on_gpu(Stream&, const TallyFold<false>&);
template void fold_on_gpu(Stream&, const TallyFold<true>&);
template void fold_on_gpu(Stream&, const HarmonicFold&);

}  // namespace sensors::detail

template void cuda::for_each_team(Stream&, std::int64_t, const sensors::FinishReduction&);
template void cuda::for_each_team(Stream&, std::int64_t, const sensors::SampleFrames&);
template void cuda::for_each_team(Stream&, std::int64_t, const sensors::LoadLines&);
template void cuda::for_each_team(Stream&, std::int64_t, const sensors::ApplyResponse&);
template void cuda::for_each_team(Stream&, std::int64_t, const sensors::StoreLines&);
template void cuda::for_each_team(Stream&, std::int64_t, const sensors::MeanProducts&);

}  // namespace trajfield
