#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "lib/io/output/result_layout.hpp"

namespace trajfield::io {

/// Cuts an array into HDF5 chunks of at most `most_bytes`, each a run of consecutive values, so that one is complete
/// before the next begins. The array must have an axis and a value.
class ChunkGrid {
public:
    static constexpr std::int64_t most_bytes = std::int64_t{1} << 20;  ///< What HDF5's default chunk cache holds.

    explicit ChunkGrid(const ArraySpec& array);

    const std::vector<std::int64_t>& chunk_shape() const { return chunk_shape_; }
    std::int64_t chunk_bytes() const { return chunk_shape_[axis_] * slice_bytes_; }

    /// The index of a chunk's first value, on each axis.
    std::vector<std::int64_t> corner(std::int64_t chunk) const;

    /// Less than `chunk_bytes` where the chunk juts out of the array.
    std::int64_t used_bytes(std::int64_t chunk) const;

private:
    std::vector<std::int64_t> shape_;
    std::vector<std::int64_t> chunk_shape_;
    std::size_t axis_ = 0;      ///< Chunks span all later axes, and one index of each earlier one.
    std::int64_t slice_bytes_;  ///< Of one index of that axis.
};

/// Does in place what HDF5's shuffle and deflate filters would.
void shuffle_and_deflate(std::vector<std::byte>& chunk, std::int64_t value_bytes, int level);

}  // namespace trajfield::io
