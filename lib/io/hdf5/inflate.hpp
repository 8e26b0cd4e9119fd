#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace trajfield::io::hdf5 {

/// Undoes the deflate filter. False if `in` is damaged, or does not fill `out` exactly.
[[nodiscard]] bool inflate(std::span<const std::byte> in, std::span<std::byte> out);

/// Undoes the shuffle filter, which stores the first bytes of all values, then all the second, and so on.
/// Values have 1, 2, 4 or 8 bytes.
void unshuffle(std::span<const std::byte> in, std::span<std::byte> out, std::int64_t value_bytes);

}  // namespace trajfield::io::hdf5
