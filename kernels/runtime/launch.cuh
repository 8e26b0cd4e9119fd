#pragma once

#include <algorithm>
#include <cstdint>

#include "kernels/runtime/cuda_api.hpp"
#include "kernels/runtime/for_each.hpp"

namespace trajfield::cuda {

inline constexpr int warp_size = 32;
inline constexpr unsigned whole_warp = 0xffffffffU;

/// The shape of a launch. A kernel that may have over 2^30 blocks of work must loop over it.
struct Grid {
    std::int64_t blocks;
    int threads;
    std::int64_t shared_bytes = 0;
    std::int64_t layers = 1;  ///< Of blocks, along y: at most 65,535.
};

template <class... Parameters, class... Arguments>
void launch(Stream& stream, Grid grid, void (*kernel)(Parameters...), const Arguments&... arguments) {
    if (grid.blocks <= 0) return;
    check(cudaSetDevice(stream.gpu()->index), "start");
    const auto shared_bytes = static_cast<int>(grid.shared_bytes);
    if (shared_bytes > 0) {
        check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, shared_bytes),
              "reserve shared memory");
    }
    const dim3 blocks(static_cast<unsigned>(std::min<std::int64_t>(grid.blocks, 1 << 30)),
                      static_cast<unsigned>(grid.layers));
    kernel<<<blocks, grid.threads, shared_bytes, stream.native()>>>(arguments...);
    check(cudaGetLastError(), "launch a kernel");
}

__device__ inline std::int64_t thread_index() {
    return std::int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
}

__device__ inline std::int64_t thread_count() {
    return std::int64_t{gridDim.x} * blockDim.x;
}

/// The GPU's counterpart of `CpuTeam`.
struct Warp {
    __device__ static int lane() { return static_cast<int>(threadIdx.x % warp_size); }
    __device__ static bool leader() { return lane() == 0; }

    /// Every lane gets the same bits, because each step adds the same two numbers on both sides.
    template <class T>
    __device__ static T total(T value) {
        UNROLLED for (int step = warp_size / 2; step > 0; step /= 2) value += __shfl_xor_sync(whole_warp, value, step);
        return value;
    }

    template <class Body>
    __device__ static void for_each(std::int64_t count, Body body) {
        for (std::int64_t i = lane(); i < count; i += warp_size) body(i);
    }

    template <class Test, class Act>
    __device__ static void sift(std::int64_t count, Test test, Act act) {
        constexpr int batch = 4;  // Loads in flight.
        for (std::int64_t first = 0; first < count; first += batch * warp_size) {
            bool passed[batch];
            UNROLLED for (int n = 0; n < batch; ++n) {
                const std::int64_t i = first + std::int64_t{n} * warp_size + lane();
                passed[n] = i < count && test(i);
            }
            __syncwarp();
            UNROLLED for (int n = 0; n < batch; ++n) {
                unsigned lanes = __ballot_sync(whole_warp, passed[n]);
                for (; leader() && lanes != 0; lanes &= lanes - 1) {
                    act(first + std::int64_t{n} * warp_size + __ffs(static_cast<int>(lanes)) - 1);
                }
            }
            __syncwarp();
        }
    }

    template <class Terms>
    __device__ static auto sum(std::int64_t count, Terms terms) {
        decltype(terms(0)) sums{};
        constexpr int width = std::tuple_size_v<decltype(sums)>;
        for_each(count, [&](std::int64_t i) {
            const auto term = terms(i);
            UNROLLED for (int n = 0; n < width; ++n) sums[n] += term[n];
        });
        UNROLLED for (int n = 0; n < width; ++n) sums[n] = total(sums[n]);
        return sums;
    }
};

inline constexpr int for_each_threads = 128;

template <class Functor>
__global__ void __launch_bounds__(for_each_threads) each_thread(std::int64_t count, Functor functor) {
    for (std::int64_t i = thread_index(); i < count; i += thread_count()) functor(i);
}

template <class Functor>
__global__ void __launch_bounds__(for_each_threads) each_warp(std::int64_t count, Functor functor) {
    for (std::int64_t i = thread_index() / warp_size; i < count; i += thread_count() / warp_size) functor(Warp{}, i);
}

template <class Functor>
void for_each(Stream& stream, std::int64_t count, const Functor& functor) {
    launch(stream, {ceil_div(count, for_each_threads), for_each_threads}, each_thread<Functor>, count, functor);
}

template <class Functor>
void for_each_team(Stream& stream, std::int64_t count, const Functor& functor) {
    launch(stream, {ceil_div(count * warp_size, for_each_threads), for_each_threads}, each_warp<Functor>, count,
           functor);
}

}  // namespace trajfield::cuda
