#include "kernels/runtime/thread_pool.hpp"

#include <exception>

#include "kernels/runtime/error.hpp"
#include "kernels/runtime/interrupt.hpp"

namespace trajfield {

struct ThreadPool::Job {
    const std::function<void(std::int64_t)>& task;
    std::int64_t count;
    std::int64_t next = 0;
    int running = 0;
    std::int64_t failed_task = 0;
    std::exception_ptr failure = nullptr;
};

ThreadPool::ThreadPool(int threads) {
    try {
        for (int i = 1; i < threads; ++i) workers_.emplace_back([this] { serve(); });
    } catch (const std::system_error& error) {
        stop();
        throw Error("cannot start {} threads: {}; ask for fewer with --threads", threads, error.code().message());
    }
}

ThreadPool::~ThreadPool() {
    stop();
}

void ThreadPool::stop() {
    {
        const std::lock_guard lock(mutex_);
        stopping_ = true;
    }
    job_added_.notify_all();
    for (auto& worker : workers_) worker.join();
}

void ThreadPool::serve() {
    std::unique_lock lock(mutex_);
    while (true) {
        job_added_.wait(lock, [this] { return stopping_ || !open_jobs_.empty(); });
        if (stopping_) return;
        // Newest first: a short read or write then overtakes the long computation that it has to keep fed.
        run_next_task(*open_jobs_.back(), lock);
    }
}

void ThreadPool::run_next_task(Job& job, std::unique_lock<std::mutex>& lock) {
    const std::int64_t index = job.next++;
    if (job.next == job.count) std::erase(open_jobs_, &job);
    ++job.running;
    lock.unlock();

    std::exception_ptr failure;
    try {
        check_interrupt();
        job.task(index);
    } catch (...) {
        failure = std::current_exception();
    }

    lock.lock();
    if (failure && (!job.failure || index < job.failed_task)) {
        job.failure = std::move(failure);
        job.failed_task = index;
        job.next = job.count;
        std::erase(open_jobs_, &job);
    }
    if (--job.running == 0 && job.next == job.count) job_done_.notify_all();
}

void ThreadPool::parallel_for(std::int64_t count, const std::function<void(std::int64_t)>& task) {
    if (count <= 0) return;
    Job job{task, count};
    std::unique_lock lock(mutex_);
    if (count > 1) {
        open_jobs_.push_back(&job);
        job_added_.notify_all();
    }
    while (job.next < job.count) run_next_task(job, lock);
    job_done_.wait(lock, [&job] { return job.running == 0; });
    if (job.failure) std::rethrow_exception(job.failure);
}

}  // namespace trajfield
