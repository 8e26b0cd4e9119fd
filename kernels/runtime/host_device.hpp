#pragma once

#include <atomic>
#include <cstdint>

/// HOST_DEVICE marks arithmetic that both back ends share. EVERY_LANE marks a short loop of independent iterations:
/// the CPU runs them as SIMD lanes, and a GPU thread interleaves them. UNROLLED keeps a small array in registers.
#if defined(__CUDACC__)
#define HOST_DEVICE __host__ __device__
#else
#define HOST_DEVICE
#endif

#if defined(__CUDA_ARCH__)
#define EVERY_LANE _Pragma("unroll")
#define UNROLLED _Pragma("unroll")
#elif defined(__CUDACC__)
#define EVERY_LANE
#define UNROLLED
#else
#define EVERY_LANE _Pragma("omp simd")
#define UNROLLED _Pragma("GCC unroll 16")
#endif

namespace trajfield {

#if defined(TRAJFIELD_HAS_CUDA)
/// Code under `if constexpr (cuda_built)` may call what only a CUDA build defines. Known inside `kernels/` alone.
inline constexpr bool cuda_built = TRAJFIELD_HAS_CUDA;
#endif

/// Adds to a counter that many threads share, and returns what it held.
HOST_DEVICE inline std::int64_t fetch_add(std::int64_t& counter, std::int64_t amount) {
#if defined(__CUDA_ARCH__)
    using Word = unsigned long long;
    return static_cast<std::int64_t>(atomicAdd(reinterpret_cast<Word*>(&counter), static_cast<Word>(amount)));
#else
    return std::atomic_ref(counter).fetch_add(amount, std::memory_order_relaxed);
#endif
}

}  // namespace trajfield
