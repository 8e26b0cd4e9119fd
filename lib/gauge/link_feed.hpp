#pragma once

#include <cstdint>
#include <functional>

#include "kernels/gauge/field.hpp"
#include "lib/io/gauge/reader.hpp"
#include "lib/run/budget.hpp"
#include "lib/run/staging.hpp"

namespace trajfield::gauge {

/// Streams lines of a file, each a row of sites along x, into a field on the device.
class LinkFeed {
public:
    struct Batch {
        Range lines;        ///< Of the file.
        std::int64_t into;  ///< The field's line that takes the first.
    };

    /// Takes the memory for reading from the budget, and returns the most lines of a batch.
    static std::int64_t plan(const io::GaugeReader& reader, Budget& budget);

    LinkFeed(io::GaugeReader& reader, std::int64_t batch_lines, Stream& stream, Timings& timings);

    /// `placed(n)` may queue work on what has come up to batch n.
    void run(const Field& field, std::int64_t batches, const std::function<Batch(std::int64_t)>& batch_at,
             const std::function<void(std::int64_t)>& placed);

private:
    io::GaugeReader& reader_;
    Stream& stream_;
    Inflow inflow_;
};

}  // namespace trajfield::gauge
