#pragma once

#include <vector>

#include "kernels/runtime/buffer.hpp"
#include "lib/share/record.hpp"

/// Totals that live in device memory, which pass through the host a record at a time.
namespace trajfield {

/// Like `emit_array`, once the stream's work is done.
template <class T>
void emit_buffer(const RecordSink& sink, std::string_view name, Stream& stream, const Buffer<T>& buffer) {
    std::vector<T> values;
    for_each_piece({0, buffer.size()}, usual_record_bytes / bytes_of<T>, [&](Range piece) {
        values.resize(static_cast<std::size_t>(piece.size()));
        stream.copy(values.data(), buffer.device() + piece.begin, piece.size() * bytes_of<T>);
        stream.synchronize();
        sink({name, piece, std::as_bytes(std::span(values))});
    });
}

/// Calls `combine(own, recorded)` for each value of such a record, where `own` is the buffer's.
template <class T, class Combine>
void combine_into(const Buffer<T>& buffer, Stream& stream, const Record& record, Combine combine) {
    const std::span<const T> recorded = record.values<T>({0, buffer.size()});
    T* place = buffer.device() + record.range.begin;
    std::vector<T> own(recorded.size());
    stream.copy(own.data(), place, std::ssize(record.bytes));
    stream.synchronize();
    for (std::size_t n = 0; n < own.size(); ++n) combine(own[n], recorded[n]);
    stream.copy(place, own.data(), std::ssize(record.bytes));
    stream.synchronize();
}

}  // namespace trajfield
