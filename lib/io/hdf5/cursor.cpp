#include "lib/io/hdf5/cursor.hpp"

#include <utility>

#include "kernels/runtime/buffer.hpp"
#include "lib/io/hdf5/chunk_index.hpp"

namespace trajfield::io::hdf5 {
namespace {

const Shape& stored_block(const Dataset& dataset) {
    return dataset.chunk_shape().empty() ? dataset.shape() : dataset.chunk_shape();
}

/// From the slab's first value to its last, counted from the start of the block that holds the first.
Range span_in_block(const Slab& slab, const Shape& block) {
    Range span;
    for (std::size_t axis = 0; axis < block.size(); ++axis) {
        const std::int64_t origin = round_down(slab[axis].start, block[axis]);
        span = {span.begin * block[axis] + slab[axis].start - origin,
                span.end * block[axis] + slab[axis].last() - origin};
    }
    return {span.begin, span.end + 1};
}

}  // namespace

bool Cursor::suits(const Dataset& dataset, const Slab& slab) {
    const auto is_level_zero = [](const Filter& filter) {
        return filter.id == H5Z_FILTER_DEFLATE && filter.settings == std::vector{0U};
    };
    const StoredType& type = dataset.type();
    const Shape& block = stored_block(dataset);
    return (dataset.access_ == Dataset::Access::file_offset || dataset.access_ == Dataset::Access::chunk_address) &&
           type.kind == StoredType::Kind::real && type.bytes == bytes_of<float> && !type.swapped &&
           std::ranges::all_of(dataset.filters(), is_level_zero) && tile_count(slab, block) == 1 &&
           span_in_block(slab, block).size() == value_count(shape_of(slab));
}

Cursor::Cursor(const Dataset& dataset, Slab slab) : dataset_(dataset), slab_(std::move(slab)) {
    const Shape& block = stored_block(dataset);
    position_ = -span_in_block(slab_, block).begin;
    const std::int64_t skipped_bytes = -position_ * bytes_of<float>;
    if (dataset.access_ == Dataset::Access::file_offset) {
        offset_ = dataset.offset_ + skipped_bytes;
        return;
    }
    const std::optional<ChunkPlace> chunk = dataset.index_->find(tile_at(slab_, block, 0).origin);
    if (!chunk) return;
    if (dataset.filters().empty() || (chunk->skipped_filters & 1U) != 0) {
        if (chunk->size == dataset.chunk_bytes()) offset_ = chunk->address + skipped_bytes;
        return;
    }
    stream_.emplace(*dataset.file_, Range{chunk->address, chunk->address + chunk->size}, dataset.chunk_bytes());
}

void Cursor::read(std::int64_t first, std::span<float> out, Scratch& scratch) {
    const auto bytes = std::as_writable_bytes(out);
    if (offset_) return dataset_.file_->read(*offset_ + first * bytes_of<float>, bytes);
    const std::int64_t gap = first - std::exchange(position_, first + std::ssize(out));
    if (stream_ && stream_->skip(gap * bytes_of<float>, scratch) && stream_->read(bytes)) return;
    stream_.reset();
    read_slowly({first, position_}, out.data(), scratch);
}

void Cursor::finish(Scratch& scratch) {
    // The whole chunk is then decoded, which tells a damaged one from one whose end is compressed.
    if (float value = 0; stream_ && !stream_->finish(scratch)) read_slowly({0, 1}, &value, scratch);
}

void Cursor::read_slowly(Range values, float* out, Scratch& scratch) const {
    while (!values.empty()) {
        Slab part = leading_slab(shape_of(slab_), values);
        for (std::size_t axis = 0; axis < part.size(); ++axis) part[axis].start += slab_[axis].start;
        const std::int64_t count = value_count(shape_of(part));
        dataset_.read(part, std::span(out, count), scratch);
        out += count;
        values.begin += count;
    }
}

}  // namespace trajfield::io::hdf5
