#include "lib/fields/lanes.hpp"

#include "kernels/runtime/interrupt.hpp"
#include "kernels/runtime/lane_stream.hpp"

namespace trajfield::fields {

Lane::Lane(const Stream& device, std::int64_t bytes)
    : stream(lane_stream(device, alone)), memory(Buffer<std::byte>::mirrored(stream, bytes)) {}

Lanes::Lanes(const Stream& device, int count, std::int64_t bytes_each)
    : device_(device), bytes_each_(bytes_each), threads_(count) {}

Lane& Lanes::own_lane() {
    std::unique_lock lock(mutex_);
    std::unique_ptr<Lane>& lane = lanes_[std::this_thread::get_id()];
    lock.unlock();
    if (!lane) lane = std::make_unique<Lane>(device_, bytes_each_);
    return *lane;
}

void Lanes::run(std::int64_t batches, const std::function<void(Lane&, std::int64_t)>& work) {
    turn_ = 0;
    threads_.parallel_for(batches, [&](std::int64_t batch) {
        try {
            work(own_lane(), batch);
        } catch (...) {
            const std::lock_guard lock(mutex_);
            failed_ = true;
            turned_.notify_all();
            throw;
        }
    });
}

void Lanes::in_turn(std::int64_t batch, const std::function<void()>& action) {
    std::unique_lock lock(mutex_);
    // A signal may have kept an earlier batch from starting at all.
    while (!turned_.wait_for(lock, std::chrono::milliseconds(100), [&] { return turn_ == batch || failed_; })) {
        check_interrupt();
    }
    if (failed_) return;
    lock.unlock();
    action();
    lock.lock();
    ++turn_;
    turned_.notify_all();
}

}  // namespace trajfield::fields
