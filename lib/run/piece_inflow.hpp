#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>

#include "kernels/runtime/range.hpp"
#include "lib/run/staging.hpp"

namespace trajfield {

/// An `Inflow` for input of which any thread can read any piece. Each reader sends its pieces from two small rooms of
/// pinned memory, which stay in its cache, and none waits for the others at the end of a batch.
class PieceInflow {
public:
    /// On the device alone. The readers are a few pieces each ahead of the last whole batch.
    static constexpr int slot_count = 4;
    static constexpr int rooms_per_reader = 2;

    using Size = std::function<std::int64_t(std::int64_t batch)>;

    /// Fills a room with some of a batch's bytes. Runs on many threads at once.
    using Read = std::function<void(std::int64_t batch, Range bytes, std::byte* room)>;

    struct Shape {
        std::int64_t slot_bytes;
        std::int64_t piece_bytes;
        int readers;

        /// On the host alone.
        std::int64_t room_bytes() const { return piece_bytes * rooms_per_reader * readers; }
    };

    PieceInflow(Stream& stream, Shape shape, Timings& timings);

    /// No batch is empty. If several pieces throw, the first one's exception comes out.
    void run(std::int64_t batches, const Size& bytes_in, const Read& read, const Inflow::Consume& consume);

private:
    class Run;

    Stream& stream_;
    Shape shape_;
    Timings& timings_;
    std::shared_ptr<void> rooms_;
    Buffer<std::byte> slots_;
};

}  // namespace trajfield
