#include "lib/run/staging.hpp"

#include <algorithm>
#include <atomic>
#include <csignal>
#include <numeric>

#include "kernels/runtime/foreign_memory.hpp"
#include "kernels/runtime/interrupt.hpp"
#include "kernels/runtime/range.hpp"
#include "lib/include/trajfield/dump.hpp"
#include "tests/support/backends.hpp"
#include "tests/support/files.hpp"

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

class Staging : public BackendTest {
protected:
    static constexpr std::int64_t batch_values = 50'000;
    static constexpr std::int64_t slot_bytes = batch_values * bytes_of<std::int64_t>;

    /// Passes the numbers from 0 through the device in ragged batches. Each stage calls `visit(stage, batch)`.
    std::vector<std::int64_t> relay(std::int64_t count, const std::function<void(char, std::int64_t)>& visit) {
        Context context(settings());
        Stream& stream = context.stream();
        const Range all{0, count};
        std::vector<std::int64_t> written;
        Inflow inflow(stream, slot_bytes, context.timings());
        Outflow outflow(stream, slot_bytes, context.timings());
        inflow.run(
            all.piece_count(batch_values),
            [&](std::int64_t batch, std::byte* host) {
                visit('r', batch);
                const Range piece = all.piece(batch, batch_values);
                auto* values = reinterpret_cast<std::int64_t*>(host);
                std::iota(values, values + piece.size(), piece.begin);
                return piece.size() * bytes_of<std::int64_t>;
            },
            [&](std::int64_t batch, const std::byte* device) {
                visit('c', batch);
                const std::int64_t size = all.piece(batch, batch_values).size();
                outflow.send<std::int64_t>(
                    size, [&](std::int64_t* out) { stream.copy(out, device, size * bytes_of<std::int64_t>); },
                    [&, batch](std::span<const std::int64_t> values) {
                        visit('w', batch);
                        written.insert(written.end(), values.begin(), values.end());
                    });
            });
        outflow.finish();
        EXPECT_LE(stream.peak_device_bytes(), (Inflow::slot_count + Outflow::slot_count) * slot_bytes);
        return written;
    }
};

TEST_P(Staging, KeepsTheOrderWhicheverStageIsSlow) {
    for (const char slow : {'r', 'c', 'w'}) {
        for (const std::int64_t count : {0, 7, 1'000'003}) {
            std::vector<std::int64_t> expected(count);
            std::iota(expected.begin(), expected.end(), 0);
            const auto delay = [slow](char stage, std::int64_t) {
                if (stage == slow) std::this_thread::sleep_for(std::chrono::milliseconds(1));
            };
            EXPECT_TRUE(relay(count, delay) == expected) << "slow " << slow << ", " << count << " values";
        }
    }
}

TEST_P(Staging, AnErrorInAnyStageReachesTheCaller) {
    for (const char failing : {'r', 'c', 'w'}) {
        for (const std::int64_t at : {0, 9, 19}) {
            const auto fail = [=](char stage, std::int64_t batch) {
                if (stage == failing && batch == at) throw InputError("{} {}", stage, batch);
            };
            EXPECT_EQ(error_of<InputError>([&] { relay(20 * batch_values, fail); }), fmt::format("{} {}", failing, at));
        }
    }
}

TEST_P(Staging, TheDumpFunctionsTakeDeviceMemoryInTheStreamsOrder) {
    Context context(settings());
    Stream& stream = context.stream();
    const std::vector<float> values{1.5F, -0.25F, 1e-7F, 12345.678F};
    const auto source = Buffer<float>::from(stream, values);
    const Buffer<float> device(stream, 4);
    stream.copy(device.device(), source.device(), source.bytes());
    const TempDir directory;
    writeRealToDisk(device.device(), 4, directory.path("real").c_str(), stream.native());
    writeComplexToDisk(reinterpret_cast<float2*>(device.device()), 2, directory.path("complex").c_str(),
                       stream.native());
    EXPECT_EQ(read_file(directory.path("real")), "1.500000\n-0.250000\n0.000000\n12345.677734\n");
    EXPECT_EQ(read_file(directory.path("complex")), "1.500000 -0.250000\n0.000000 12345.677734\n");
}

ON_EVERY_BACKEND(Staging);

}  // namespace
}  // namespace trajfield::test
