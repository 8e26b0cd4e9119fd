#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>

namespace trajfield::io {

/// The number at `bytes`, which need not be aligned. `swapped` says that its byte order is not this machine's.
template <class T>
T load(const std::byte* bytes, bool swapped = false) {
    T value;
    std::memcpy(&value, bytes, sizeof(T));
    if (!swapped) return value;
    if constexpr (sizeof(T) == 2) {
        return std::bit_cast<T>(__builtin_bswap16(std::bit_cast<std::uint16_t>(value)));
    } else if constexpr (sizeof(T) == 4) {
        return std::bit_cast<T>(__builtin_bswap32(std::bit_cast<std::uint32_t>(value)));
    } else if constexpr (sizeof(T) == 8) {
        return std::bit_cast<T>(__builtin_bswap64(std::bit_cast<std::uint64_t>(value)));
    } else {
        static_assert(sizeof(T) == 1);
        return value;
    }
}

}  // namespace trajfield::io
