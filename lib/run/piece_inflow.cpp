#include "lib/run/piece_inflow.hpp"

#include <algorithm>
#include <array>
#include <condition_variable>
#include <exception>
#include <future>
#include <mutex>
#include <optional>
#include <utility>

#include "kernels/runtime/interrupt.hpp"
#include "kernels/runtime/lane_stream.hpp"

namespace trajfield {

/// What the readers and the consumer share.
class PieceInflow::Run {
public:
    Run(PieceInflow& inflow, std::int64_t batches, const Size& bytes_in)
        : inflow_(inflow), batches_(batches), bytes_in_(bytes_in) {}

    std::byte* slot(std::int64_t batch) const {
        return inflow_.slots_.device() + batch % slot_count * inflow_.shape_.slot_bytes;
    }

    /// On threads of its own: those of the run's pool must not wait for a slot.
    void read_all(const Read& read) {
        try {
            ThreadPool readers(inflow_.shape_.readers);
            readers.parallel_for(readers.size(), [&](std::int64_t reader) { read_pieces(reader, read); });
        } catch (...) {
            fail({batches_, 0});
        }
    }

    /// Returns false if the batch will never be whole.
    bool wait_for_batch(std::int64_t batch) {
        const std::int64_t bytes = bytes_in_(batch);
        std::unique_lock lock(mutex_);
        std::int64_t& arrived = arrived_bytes_[batch % slot_count];
        batch_arrived_.wait(lock, [&] { return stopped_ || arrived == bytes; });
        arrived = 0;
        return !stopped_;
    }

    void free_batches_before(std::int64_t batch) {
        const std::lock_guard lock(mutex_);
        freed_ = batch;
        slot_freed_.notify_all();
    }

    void stop() {
        const std::lock_guard lock(mutex_);
        stopped_ = true;
        slot_freed_.notify_all();
        batch_arrived_.notify_all();
    }

    /// Once the readers have ended.
    void rethrow() const {
        if (failure_) std::rethrow_exception(failure_);
    }

private:
    using Place = std::pair<std::int64_t, std::int64_t>;

    struct Piece {
        std::int64_t batch;
        std::int64_t batch_bytes;
        Range bytes;

        Place place() const { return {batch, bytes.begin}; }
    };

    /// One reader's whole work.
    void read_pieces(std::int64_t reader, const Read& read) {
        std::optional<Piece> piece;
        try {
            ThreadPool alone(1);
            Stream uploads = lane_stream(inflow_.stream_, alone);
            std::optional<Piece> on_its_way;
            const auto land = [&] {
                wait_spinning(uploads);
                if (on_its_way) note_arrival(*std::exchange(on_its_way, std::nullopt));
            };
            const Shape& shape = inflow_.shape_;
            double seconds = 0;
            std::int64_t bytes = 0;
            for (std::int64_t turn = 0; (piece = take_piece()); ++turn) {
                check_interrupt();
                const std::int64_t number = rooms_per_reader * reader + turn % rooms_per_reader;
                std::byte* room = static_cast<std::byte*>(inflow_.rooms_.get()) + number * shape.piece_bytes;
                const Stopwatch watch;
                read(piece->batch, piece->bytes, room);
                seconds += watch.seconds();
                bytes += piece->bytes.size();
                land();
                if (!wait_for_slot(piece->batch)) break;
                uploads.copy(slot(piece->batch) + piece->bytes.begin, room, piece->bytes.size());
                on_its_way = piece;
            }
            land();
            inflow_.timings_.add("read", seconds / shape.readers, static_cast<double>(bytes), "B");
        } catch (...) {
            fail(piece ? piece->place() : Place{batches_, 0});
        }
    }

    std::optional<Piece> take_piece() {
        const std::lock_guard lock(mutex_);
        const auto [batch, first] = next_;
        if (stopped_ || batch == batches_) return std::nullopt;
        const std::int64_t all = bytes_in_(batch);
        const std::int64_t end = std::min(first + inflow_.shape_.piece_bytes, all);
        next_ = end < all ? Place{batch, end} : Place{batch + 1, 0};
        return Piece{batch, all, {first, end}};
    }

    bool wait_for_slot(std::int64_t batch) {
        std::unique_lock lock(mutex_);
        slot_freed_.wait(lock, [&] { return stopped_ || batch < freed_ + slot_count; });
        return !stopped_;
    }

    void note_arrival(const Piece& piece) {
        const std::lock_guard lock(mutex_);
        std::int64_t& arrived = arrived_bytes_[piece.batch % slot_count];
        arrived += piece.bytes.size();
        if (arrived == piece.batch_bytes) batch_arrived_.notify_one();
    }

    void fail(Place place) {
        stop();
        const std::lock_guard lock(mutex_);
        if (failure_ && failed_ < place) return;
        failure_ = std::current_exception();
        failed_ = place;
    }

    PieceInflow& inflow_;
    std::int64_t batches_;
    const Size& bytes_in_;
    std::mutex mutex_;
    std::condition_variable batch_arrived_;
    std::condition_variable slot_freed_;
    Place next_;
    std::array<std::int64_t, slot_count> arrived_bytes_{};
    std::int64_t freed_ = 0;
    bool stopped_ = false;
    std::exception_ptr failure_;
    Place failed_;
};

PieceInflow::PieceInflow(Stream& stream, Shape shape, Timings& timings)
    : stream_(stream),
      shape_(shape),
      timings_(timings),
      rooms_(stream.allocate_pinned(shape.room_bytes())),
      slots_(stream, slot_count * shape.slot_bytes) {}

void PieceInflow::run(std::int64_t batches, const Size& bytes_in, const Read& read, const Inflow::Consume& consume) {
    Run shared(*this, batches, bytes_in);
    std::future<void> reading = std::async(std::launch::async, [&] { shared.read_all(read); });
    try {
        Event consumed;
        for (std::int64_t batch = 0; batch < batches && shared.wait_for_batch(batch); ++batch) {
            consume(batch, shared.slot(batch));
            std::exchange(consumed, stream_.record()).wait();
            shared.free_batches_before(batch);
        }
        consumed.wait();
    } catch (...) {
        shared.stop();
        throw;
    }
    reading.get();
    shared.rethrow();
}

}  // namespace trajfield
