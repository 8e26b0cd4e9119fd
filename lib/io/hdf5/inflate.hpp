#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "lib/io/input_file.hpp"
#include "lib/io/scratch.hpp"

namespace trajfield::io::hdf5 {

/// Undoes the deflate filter. False if `in` is damaged, or does not fill `out` exactly.
[[nodiscard]] bool inflate(std::span<const std::byte> in, std::span<std::byte> out);

/// What deflate makes at level 0, k-Wave's default: the bytes as they are, with a header before each 64 KiB. They can
/// go from the file straight to their place, and be checked while they are in the cache.
struct StoredStream {
    Range in_file;
    std::int64_t size;  ///< When inflated.

    /// Whether `read` is worth a try.
    bool is_likely() const;

    /// Fills `out` with the inflated bytes from `offset` on. False if any part is compressed after all, or damaged.
    [[nodiscard]] bool read(const InputFile& file, std::int64_t offset, std::span<std::byte> out,
                            Scratch& scratch) const;
};

/// Undoes the shuffle filter, which stores the first bytes of all values, then all the second, and so on.
/// Values have 1, 2, 4 or 8 bytes.
void unshuffle(std::span<const std::byte> in, std::span<std::byte> out, std::int64_t value_bytes);

}  // namespace trajfield::io::hdf5
