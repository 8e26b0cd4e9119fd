#include "kernels/runtime/launch.cuh"
#include "kernels/sensors/folds.hpp"
#include "kernels/sensors/line_filter.hpp"

namespace trajfield {
namespace sensors::detail {
namespace {

constexpr int fold_threads = 256;

template <int lanes>
struct alignas(lanes * sizeof(float)) Values {
    float at[lanes];
};

/// A thread keeps the state of a few neighbouring points in registers through all the frames.
template <int lanes, int group, class Fold>
__global__ void __launch_bounds__(fold_threads) fold_points(Fold fold) {
    const std::int64_t first = cuda::thread_index() * lanes;
    if (first >= fold.in.points) return;
    typename Fold::State states[lanes];
    if (fold.first_frame > 0) {
        UNROLLED for (int i = 0; i < lanes; ++i) states[i] = fold.load(first + i);
    }
    const float* next = fold.in.values + first;
    const auto load = [&] {
        Values<lanes> values;
        if constexpr (lanes == 4) {
            const float4 v = __ldcs(reinterpret_cast<const float4*>(next));
            values = {v.x, v.y, v.z, v.w};
        } else if constexpr (lanes == 2) {
            const float2 v = __ldcs(reinterpret_cast<const float2*>(next));
            values = {v.x, v.y};
        } else {
            values = {__ldcs(next)};
        }
        next += fold.in.pitch;
        return values;
    };
    const auto add = [&](const Values<lanes>& values, std::int64_t frame) {
        UNROLLED for (int i = 0; i < lanes; ++i) fold.add(states[i], values.at[i], frame);
    };
    std::int64_t frame = 0;
    for (; frame + group <= fold.in.count; frame += group) {
        Values<lanes> values[group];
        UNROLLED for (int n = 0; n < group; ++n) values[n] = load();
        UNROLLED for (int n = 0; n < group; ++n) add(values[n], frame + n);
    }
    for (; frame < fold.in.count; ++frame) add(load(), frame);
    UNROLLED for (int i = 0; i < lanes; ++i) fold.store(first + i, states[i]);
    UNROLLED for (int i = 0; i < lanes; ++i) {
        if (fold.is_suspect(states[i])) fold.inspect(first + i);
    }
}

template <int lanes, int group, class Fold>
void launch_fold(Stream& stream, const Fold& fold) {
    cuda::launch(stream, {ceil_div(fold.in.points / lanes, fold_threads), fold_threads},
                 fold_points<lanes, group, Fold>, fold);
}

}  // namespace

template <class Fold>
void fold_on_gpu(Stream& stream, const Fold& fold) {
    const Frames& in = fold.in;
    const bool aligned =
        in.points % 4 == 0 && in.pitch % 4 == 0 && reinterpret_cast<std::uintptr_t>(in.values) % 16 == 0;
    const char* v = getenv("VARIANT");
    const int variant = v ? atoi(v) : 0;
    if (!aligned || variant == 1) return launch_fold<1, 8>(stream, fold);
    if (variant == 2) return launch_fold<1, 16>(stream, fold);
    if (variant == 3) return launch_fold<2, 8>(stream, fold);
    if (variant == 4) return launch_fold<4, 4>(stream, fold);
    if (variant == 5) return launch_fold<2, 16>(stream, fold);
    launch_fold<4, 8>(stream, fold);
}

template void fold_on_gpu(Stream&, const TallyFold<false>&);
template void fold_on_gpu(Stream&, const TallyFold<true>&);
template void fold_on_gpu(Stream&, const HarmonicFold&);

}  // namespace sensors::detail

template void cuda::for_each(Stream&, std::int64_t, const sensors::FinishReduction&);
template void cuda::for_each_team(Stream&, std::int64_t, const sensors::SampleFrames&);
template void cuda::for_each_team(Stream&, std::int64_t, const sensors::LoadLines&);
template void cuda::for_each_team(Stream&, std::int64_t, const sensors::ApplyResponse&);
template void cuda::for_each_team(Stream&, std::int64_t, const sensors::StoreLines&);
template void cuda::for_each_team(Stream&, std::int64_t, const sensors::MeanProducts&);

}  // namespace trajfield
