#include "lib/run/workers.hpp"

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <exception>
#include <future>
#include <limits>
#include <mutex>
#include <utility>

#include "kernels/runtime/interrupt.hpp"

namespace trajfield {
namespace {

/// Ends a task, or a feed, that waited for something that failed. The cause is reported, and this is not.
struct GivenUp : std::exception {};

/// A number that only rises, and for which threads can wait.
class RisingCount {
public:
    bool has_reached(std::int64_t value) const { return value_ >= value; }

    void raise_to(std::int64_t value) {
        const std::lock_guard lock(mutex_);
        value_ = std::max(value_.load(), value);
        risen_.notify_all();
    }

    /// Makes every wait throw, now and later.
    void give_up() { raise_to(given_up); }

    void wait_for(std::int64_t value) {
        if (!has_reached(value)) {
            std::unique_lock lock(mutex_);
            risen_.wait(lock, [&] { return has_reached(value); });
        }
        if (value_ == given_up) throw GivenUp();
    }

private:
    static constexpr std::int64_t given_up = std::numeric_limits<std::int64_t>::max();

    std::mutex mutex_;
    std::condition_variable risen_;
    std::atomic<std::int64_t> value_ = 0;
};

/// The step count of a task that has ended.
constexpr std::int64_t all_steps = (1 << 24) - 1;

/// A task waits for the one that came this many before it, so that the memory for tracking them is bounded.
constexpr std::int64_t most_open_tasks = 1024;

}  // namespace

/// Which task is next, how far each has come, and which was the first to fail.
class Workers::Schedule {
public:
    explicit Schedule(std::int64_t tasks) : tasks_(tasks), progress_(std::min(tasks, most_open_tasks)) {}

    std::int64_t size() const { return tasks_; }

    std::optional<std::int64_t> take() {
        const std::int64_t task = next_++;
        return task < tasks_ ? std::optional(task) : std::nullopt;
    }

    void note(std::int64_t task, std::int64_t steps) { progress_of(task).raise_to(mark(task, steps)); }
    bool has_reached(std::int64_t task, std::int64_t steps) { return progress_of(task).has_reached(mark(task, steps)); }
    void wait_for(std::int64_t task, std::int64_t steps) { progress_of(task).wait_for(mark(task, steps)); }

    /// Starts no more tasks, and wakes those that wait for this one.
    void give_up(std::int64_t task) {
        next_ = tasks_;
        progress_of(task).give_up();
    }

    void give_up_all() {
        for (std::int64_t task = 0; task < std::ssize(progress_); ++task) give_up(task);
    }

    /// Keeps the exception that is being handled, unless a lower task has thrown.
    void keep_failure(std::int64_t task) {
        const std::lock_guard lock(mutex_);
        if (failure_ && failed_task_ < task) return;
        failure_ = std::current_exception();
        failed_task_ = task;
    }

    void rethrow_failure() const {
        if (failure_) std::rethrow_exception(failure_);
    }

private:
    /// Tasks that are `most_open_tasks` apart share a count, so each has its own range of it.
    static std::int64_t mark(std::int64_t task, std::int64_t steps) { return task * (all_steps + 1) + steps; }
    RisingCount& progress_of(std::int64_t task) { return progress_[task % most_open_tasks]; }

    std::int64_t tasks_;
    std::atomic<std::int64_t> next_ = 0;
    std::vector<RisingCount> progress_;
    std::mutex mutex_;
    std::exception_ptr failure_;
    std::int64_t failed_task_ = 0;
};

Workers::Workers(const Stream& device, int count, Memory memory, ThreadPool* borrowed)
    : device_(device),
      memory_(memory),
      workers_(count),
      own_threads_(borrowed != nullptr ? 1 : count),
      threads_(borrowed != nullptr ? *borrowed : own_threads_) {
    if (memory.upload_bytes > 0)
        upload_buffers_ = device_.allocate_pinned(memory.upload_bytes * upload_buffer_count * count);
}

Workers::~Workers() = default;

void Workers::run(std::int64_t tasks, const Work& work) {
    Schedule schedule(tasks);
    run(schedule, work);
}

void Workers::run(Schedule& schedule, const Work& work) {
    try {
        threads_.parallel_for(std::min<std::int64_t>(size(), schedule.size()), [&](std::int64_t index) {
            std::unique_ptr<Worker>& worker = workers_[index];
            try {
                if (!worker) worker = std::make_unique<Worker>(*this, static_cast<int>(index));
                while (const auto task = schedule.take()) worker->run_task(schedule, *task, work);
                worker->finish_upload();
            } catch (...) {
                if (worker) worker->task_in_transit_.reset();
                schedule.give_up_all();
                throw;
            }
        });
    } catch (const Interrupted&) {
        schedule.give_up_all();  // The pool may have started no worker at all.
        throw;
    }
    schedule.rethrow_failure();
}

void Workers::feed(Stream& stream, const Buffer<std::byte>& slots, const Feed& input, Timings& timings) {
    const std::int64_t slot_bytes = slots.size() / slot_count;
    const std::int64_t pieces = ceil_div(slot_bytes, memory_.upload_bytes);
    const auto slot_of = [&](std::int64_t batch) { return slots.device() + batch % slot_count * slot_bytes; };
    RisingCount consumed_batches;
    const Work read_piece = [&](Worker& worker, std::int64_t task) {
        const std::int64_t batch = task / pieces;
        const Range bytes = Range{0, input.bytes_in(batch)}.piece(task % pieces, memory_.upload_bytes);
        if (bytes.empty()) return;
        const Stopwatch watch;
        input.read(batch, bytes, worker.upload_buffer());
        timings.add("read", watch.seconds() / size(), static_cast<double>(bytes.size()), "B");
        worker.finish_upload();
        consumed_batches.wait_for(batch + 1 - slot_count);
        worker.upload(slot_of(batch) + bytes.begin, bytes.size());
    };

    Schedule schedule(input.batches * pieces);
    std::future<void> reading = std::async(std::launch::async, [&] { run(schedule, read_piece); });
    try {
        Event last_consumed;
        for (std::int64_t batch = 0; batch < input.batches; ++batch) {
            for (std::int64_t n = 0; n < pieces; ++n) schedule.wait_for(batch * pieces + n, all_steps);
            input.consume(batch, slot_of(batch));
            std::exchange(last_consumed, stream.record()).wait();
            consumed_batches.raise_to(batch);
        }
        last_consumed.wait();
    } catch (const GivenUp&) {
        consumed_batches.give_up();
    } catch (...) {
        consumed_batches.give_up();
        throw;
    }
    reading.get();
}

Worker::Worker(const Workers& workers, int number)
    : index(number),
      stream(workers.device_.sibling_for_thread(this_thread_)),
      memory(Buffer<std::byte>::mirrored(stream, workers.memory_.mirrored_bytes)),
      filling_(static_cast<std::byte*>(workers.upload_buffers_.get()) +
               workers.memory_.upload_bytes * Workers::upload_buffer_count * number),
      sending_(filling_ + workers.memory_.upload_bytes) {
    // One download may span several arrays and the gaps between them, which no kernel writes.
    if (stream.gpu()) memory.clear(stream);
}

void Worker::run_task(Workers::Schedule& schedule, std::int64_t task, const Workers::Work& work) {
    schedule_ = &schedule;
    task_ = task;
    steps_ = 0;
    try {
        check_interrupt();
        wait_for(task - most_open_tasks, all_steps);
        work(*this, task);
        if (is_uploading_ && !task_in_transit_) {
            task_in_transit_ = task;
        } else {
            schedule.note(task, all_steps);
        }
    } catch (const GivenUp&) {
        schedule.give_up(task);
    } catch (...) {
        schedule.keep_failure(task);
        schedule.give_up(task);
    }
}

void Worker::upload(void* device, std::int64_t bytes) {
    finish_upload();
    stream.copy(device, filling_, bytes);
    std::swap(filling_, sending_);
    is_uploading_ = true;
}

void Worker::finish_upload() {
    if (is_uploading_) stream.synchronize_spinning();
    is_uploading_ = false;
    if (const auto task = std::exchange(task_in_transit_, std::nullopt)) schedule_->note(*task, all_steps);
}

void Worker::finish_step() {
    schedule_->note(task_, ++steps_);
}

void Worker::wait_for(std::int64_t earlier_task, std::int64_t steps) {
    if (earlier_task < 0) return;
    // Others may be waiting for the task whose upload is on its way.
    if (!schedule_->has_reached(earlier_task, steps)) finish_upload();
    schedule_->wait_for(earlier_task, steps);
}

void Worker::in_turn(const std::function<void()>& action) {
    wait_for(task_ - 1, 1);
    action();
    finish_step();
}

}  // namespace trajfield
