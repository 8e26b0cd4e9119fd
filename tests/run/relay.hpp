#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <numeric>
#include <thread>
#include <vector>

#include "kernels/runtime/error.hpp"
#include "kernels/runtime/range.hpp"
#include "lib/run/staging.hpp"
#include "tests/support/files.hpp"

namespace trajfield::test {

inline constexpr std::int64_t batch_values = 50'000;

/// Passes the numbers from 0 through the device in ragged batches. Each stage calls `visit(stage, batch)`.
inline std::vector<std::int64_t> relay(Stream& stream, std::int64_t count,
                                       const std::function<void(char, std::int64_t)>& visit) {
    constexpr std::int64_t slot_bytes = batch_values * bytes_of<std::int64_t>;
    Timings timings;
    const Range all{0, count};
    std::vector<std::int64_t> written;
    Inflow inflow(stream, slot_bytes, timings);
    Outflow outflow(stream, slot_bytes, timings);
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

inline void expect_order_whichever_stage_is_slow(Stream& stream) {
    for (const char slow : {'r', 'c', 'w'}) {
        for (const std::int64_t count : {0, 7, 1'000'003}) {
            std::vector<std::int64_t> expected(count);
            std::iota(expected.begin(), expected.end(), 0);
            const auto delay = [slow](char stage, std::int64_t) {
                if (stage == slow) std::this_thread::sleep_for(std::chrono::milliseconds(1));
            };
            EXPECT_TRUE(relay(stream, count, delay) == expected) << "slow " << slow << ", " << count << " values";
        }
    }
}

inline void expect_error_of_any_stage(Stream& stream) {
    for (const char failing : {'r', 'c', 'w'}) {
        for (const std::int64_t at : {0, 9, 19}) {
            const auto fail = [=](char stage, std::int64_t batch) {
                if (stage == failing && batch == at) throw InputError("{} {}", stage, batch);
            };
            EXPECT_EQ(error_of<InputError>([&] { relay(stream, 20 * batch_values, fail); }),
                      fmt::format("{} {}", failing, at));
        }
    }
}

}  // namespace trajfield::test
