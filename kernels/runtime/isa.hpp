#pragma once

#include <string_view>
#include <type_traits>

namespace trajfield {

/// Which of a back end's kernels run. `baseline` ones run on every processor, or on every supported card.
enum class Isa { baseline, avx2, avx512, hopper };

constexpr std::string_view name_of(Isa isa) {
    constexpr std::string_view names[] = {"baseline", "avx2", "avx512", "hopper"};
    return names[static_cast<int>(isa)];
}

constexpr int vector_bytes(Isa isa) {
    return isa == Isa::avx512 ? 64 : isa == Isa::avx2 ? 32 : 16;
}

inline Isa best_cpu_isa() {
#if defined(__x86_64__)
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return Isa::baseline;
    return __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512dq")
               ? Isa::avx512
               : Isa::avx2;
#else
    return Isa::baseline;
#endif
}

#if !defined(__CUDACC__)
namespace detail {

template <Isa isa>
using VectorBytes = std::integral_constant<int, vector_bytes(isa)>;

// Flattening inlines the whole call tree, and so compiles it for the target. `target_clones` would be shorter, but on
// g++ 12 an exception that leaves a clone aborts.
template <class Body>
[[gnu::flatten]] void run_baseline(Body& body) {
    body(VectorBytes<Isa::baseline>{});
}

#if defined(__x86_64__)
template <class Body>
[[gnu::flatten, gnu::target("avx2,fma")]] void run_avx2(Body& body) {
    body(VectorBytes<Isa::avx2>{});
}

template <class Body>
[[gnu::flatten, gnu::target("avx2,fma,avx512f,avx512vl,avx512dq")]] void run_avx512(Body& body) {
    body(VectorBytes<Isa::avx512>{});
}
#endif

}  // namespace detail

/// Runs `body(bytes)` compiled for `isa`; `bytes` is the width of its vectors, as a compile-time constant.
template <class Body>
void with_simd([[maybe_unused]] Isa isa, Body body) {
#if defined(__x86_64__)
    if (isa == Isa::avx512) return detail::run_avx512(body);
    if (isa == Isa::avx2) return detail::run_avx2(body);
#endif
    detail::run_baseline(body);
}
#endif

}  // namespace trajfield
