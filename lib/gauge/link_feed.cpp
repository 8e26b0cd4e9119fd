#include "lib/gauge/link_feed.hpp"

#include <algorithm>

#include "kernels/gauge/measure.hpp"
#include "lib/run/byte_size.hpp"

namespace trajfield::gauge {
namespace {

/// Enough to keep all threads reading. Pinning more would only take longer.
constexpr std::int64_t most_batch_bytes = 32 * MiB;

std::int64_t line_bytes(const io::GaugeReader& reader) {
    return reader.lattice().dims[0] * io::reals_per_site * bytes_of<double>;
}

}  // namespace

std::int64_t LinkFeed::plan(const io::GaugeReader& reader, Budget& budget) {
    budget.take_host(reader.buffer_bytes());
    const auto& dims = reader.lattice().dims;
    const std::int64_t bytes = std::min(most_batch_bytes, budget.mirrored() / 16);
    const std::int64_t lines = std::clamp<std::int64_t>(bytes / line_bytes(reader), 1, std::int64_t{dims[1]} * dims[2]);
    budget.take_mirrored(Inflow::slot_count * lines * line_bytes(reader));
    return lines;
}

LinkFeed::LinkFeed(io::GaugeReader& reader, std::int64_t batch_lines, Stream& stream, Timings& timings)
    : reader_(reader), stream_(stream), inflow_(stream, batch_lines * line_bytes(reader), timings) {}

void LinkFeed::run(const Field& field, std::int64_t batches, const std::function<Batch(std::int64_t)>& batch_at,
                   const std::function<void(std::int64_t)>& placed) {
    const auto read = [&](std::int64_t n, std::byte* host) {
        const Range lines = batch_at(n).lines;
        const int extent = reader_.lattice().dims[0];
        reader_.read({lines.begin * extent, lines.end * extent}, reinterpret_cast<double*>(host));
        return lines.size() * line_bytes(reader_);
    };
    inflow_.run(batches, read, [&](std::int64_t n, const std::byte* device) {
        const Batch batch = batch_at(n);
        place_lines(stream_, reinterpret_cast<const double*>(device), batch.lines.size(), field, batch.into);
        placed(n);
    });
}

}  // namespace trajfield::gauge
