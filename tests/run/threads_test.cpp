// Needs nothing but the runtime and the staging, so that a build with ThreadSanitizer is quick.

#include <algorithm>
#include <atomic>
#include <csignal>

#include "kernels/runtime/interrupt.hpp"
#include "tests/run/relay.hpp"

namespace trajfield::test {
namespace {

TEST(ThreadPool, RunsEveryTaskOnceWhenCallsNestAndOverlap) {
    ThreadPool pool(4);
    std::vector<std::atomic<int>> runs(2000);
    const auto half = [&](std::int64_t first) {
        pool.parallel_for(
            50, [&](std::int64_t i) { pool.parallel_for(20, [&](std::int64_t j) { ++runs[first + 20 * i + j]; }); });
    };
    auto other = std::async(std::launch::async, half, 1000);
    half(0);
    other.get();
    EXPECT_TRUE(std::ranges::all_of(runs, [](const auto& count) { return count == 1; }));
}

TEST(ThreadPool, RethrowsTheErrorOfTheLowestTask) {
    ThreadPool pool(4);
    for (int trial = 0; trial < 50; ++trial) {
        const auto fail_from_17 = [](std::int64_t i) {
            if (i == 17) std::this_thread::sleep_for(std::chrono::microseconds(200));
            if (i >= 17) throw Error("task {}", i);
        };
        EXPECT_EQ(error_of<Error>([&] { pool.parallel_for(1000, fail_from_17); }), "task 17");
    }
}

TEST(ThreadPool, StopsOnAnInterrupt) {
    ThreadPool pool(1);
    int runs = 0;
    const auto interrupt_third = [&](std::int64_t) {
        if (++runs == 3) request_interrupt(SIGTERM);
    };
    EXPECT_THROW(pool.parallel_for(100, interrupt_third), Interrupted);
    request_interrupt(0);
    EXPECT_EQ(runs, 3);
}

TEST(StagingThreads, StopOnAnInterrupt) {
    ThreadPool pool(2);
    Stream stream = Stream::cpu(pool);
    for (const int readers : {0, 1, 6}) {
        const auto interrupt = [](char stage, std::int64_t batch) {
            if (stage == 'r' && batch == 5) request_interrupt(SIGTERM);
        };
        EXPECT_THROW(relay(stream, 40 * batch_values, readers, interrupt), Interrupted);
        request_interrupt(0);
    }
}

TEST(StagingThreads, KeepOrderAndPassErrorsOnWithFewOrManyWorkers) {
    for (const int threads : {1, 8}) {
        ThreadPool pool(threads);
        Stream stream = Stream::cpu(pool);
        for (const int readers : {0, 3 * threads}) {
            expect_order_whichever_stage_is_slow(stream, readers);
            expect_error_of_any_stage(stream, readers);
        }
    }
}

}  // namespace
}  // namespace trajfield::test
