// Folding by carry-less multiplication, after Gopal et al., "Fast CRC computation for generic polynomials using
// PCLMULQDQ instruction" (Intel, 2009). zlib lacks it, and is several times slower than reading a file.

#include "lib/io/crc32.hpp"

#ifdef TRAJFIELD_HAS_LIBDEFLATE
#include <libdeflate.h>
#else
#include <zlib.h>
#endif

#if defined(__x86_64__)
#include <smmintrin.h>
#include <wmmintrin.h>
#endif

namespace trajfield::io {
namespace {

// In a polynomial the highest bit stands for 1, and the lowest for x^31.
constexpr std::uint32_t generator = 0xEDB88320;
constexpr std::uint32_t one = 0x80000000;

constexpr std::uint32_t product(std::uint32_t a, std::uint32_t b) {
    std::uint32_t sum = 0;
    for (; a != 0; a <<= 1) {
        sum ^= (a & one) != 0 ? b : 0;
        b = (b >> 1) ^ ((b & 1) != 0 ? generator : 0);
    }
    return sum;
}

constexpr std::uint32_t power_of_x(std::int64_t exponent) {
    std::uint32_t power = one;
    for (std::uint32_t square = one >> 1; exponent != 0; exponent >>= 1, square = product(square, square)) {
        if ((exponent & 1) != 0) power = product(power, square);
    }
    return power;
}

std::uint32_t library_crc32(std::span<const std::byte> bytes, std::uint32_t before) {
    if (bytes.empty()) return before;
#ifdef TRAJFIELD_HAS_LIBDEFLATE
    return libdeflate_crc32(before, bytes.data(), bytes.size());
#else
    return static_cast<std::uint32_t>(::crc32_z(before, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()));
#endif
}

#if defined(__x86_64__)
template <int exponent>
constexpr std::int64_t multiplier = std::int64_t{power_of_x(exponent)} << 1;

/// Moves `earlier` on by that many bits, which leaves the remainder as it is, and adds it to the block there.
template <int bits>
[[gnu::target("pclmul")]] __m128i fold(__m128i earlier, __m128i block) {
    const __m128i factors = _mm_set_epi64x(multiplier<bits - 32>, multiplier<bits + 32>);
    return _mm_clmulepi64_si128(earlier, factors, 0x00) ^ _mm_clmulepi64_si128(earlier, factors, 0x11) ^ block;
}

/// Of the low half of `value`.
[[gnu::target("pclmul")]] __m128i times(__m128i value, std::int64_t factor) {
    return _mm_clmulepi64_si128(value, _mm_cvtsi64_si128(factor), 0x00);
}

[[gnu::target("pclmul,sse4.1")]] std::uint32_t remainder(__m128i block) {
    constexpr std::int64_t reciprocal = 0x1F7011641;  // x^64 over the generator, for Barrett's reduction.
    const __m128i low_word = _mm_cvtsi32_si128(-1);
    block = _mm_srli_si128(block, 8) ^ times(block, multiplier<96>);
    block = _mm_srli_si128(block, 4) ^ times(block & low_word, multiplier<64>);
    block ^= times(times(block & low_word, reciprocal) & low_word, std::int64_t{generator} << 1 | 1);
    return static_cast<std::uint32_t>(_mm_extract_epi32(block, 1));
}

/// Of at least four blocks of 16 bytes. Four chains hide the latency of multiplying.
[[gnu::target("pclmul,sse4.1")]] std::uint32_t folded_crc32(const std::byte* bytes, std::size_t blocks,
                                                            std::uint32_t before) {
    const auto block = [bytes](std::size_t i) { return _mm_loadu_si128(reinterpret_cast<const __m128i*>(bytes) + i); };
    __m128i chains[4] = {block(0) ^ _mm_cvtsi32_si128(static_cast<int>(~before)), block(1), block(2), block(3)};
    std::size_t next = 4;
    while (next + 4 <= blocks) {
        for (__m128i& chain : chains) chain = fold<512>(chain, block(next++));
    }
    __m128i all = fold<256>(fold<128>(chains[0], chains[1]), fold<128>(chains[2], chains[3]));
    while (next < blocks) all = fold<128>(all, block(next++));
    return ~remainder(all);
}
#endif

}  // namespace

std::uint32_t crc32(std::span<const std::byte> bytes, std::uint32_t before) {
#if defined(__x86_64__)
    if (bytes.size() >= 64 && __builtin_cpu_supports("pclmul") && __builtin_cpu_supports("sse4.1")) {
        return library_crc32(bytes.last(bytes.size() % 16), folded_crc32(bytes.data(), bytes.size() / 16, before));
    }
#endif
    return library_crc32(bytes, before);
}

std::uint32_t crc32_share(std::uint32_t crc, std::int64_t bytes_after) {
    return product(crc, power_of_x(8 * bytes_after));
}

}  // namespace trajfield::io
