#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "lib/io/hdf5/handle.hpp"
#include "lib/io/hdf5/slab.hpp"

namespace trajfield::io::hdf5 {

/// Where a chunk lies in its file.
struct ChunkPlace {
    std::int64_t address = 0;
    std::int64_t size = 0;
    unsigned skipped_filters = 0;  ///< A bit for each.
};

/// Finds the chunks of a dataset, for any thread.
class ChunkIndex {
public:
    /// Whether finding a chunk is quicker than letting the library copy it.
    static bool is_quick(std::int64_t chunk_count, std::int64_t chunk_bytes);

    /// The dataset must stay open.
    ChunkIndex(hid_t dataset, const Shape& shape, Shape chunk_shape, std::int64_t chunk_bytes);

    /// Nothing if the chunk was never written, or cannot be found.
    std::optional<ChunkPlace> find(const Shape& origin);

private:
    /// In row-major order, or -1 if no chunk starts there.
    std::int64_t number_of(const Shape& origin) const;
    std::optional<ChunkPlace> look_up(const Shape& origin) const;
    void list_all();

    hid_t dataset_;
    Shape chunk_shape_;
    Shape counts_;  ///< Of chunks along each axis.
    bool to_be_listed_;
    std::vector<ChunkPlace> listed_;
};

}  // namespace trajfield::io::hdf5
