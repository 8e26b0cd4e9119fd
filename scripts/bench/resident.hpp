#pragma once

#include <spdlog/spdlog.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <string>
#include <vector>

#include "kernels/runtime/error.hpp"
#include "lib/run/context.hpp"

namespace trajfield::bench {

/// The median time that the device takes for `work`, after a warm-up: of five runs, or of fewer if they are slow.
inline double median_seconds(Stream& stream, const std::function<void()>& work) {
    const auto once = [&] {
        const Event start = stream.record();
        work();
        const Event stop = stream.record();
        stop.wait();
        return stop.seconds_since(start);
    };
    const double warm_up = once();
    std::vector<double> times(warm_up > 1 ? 1 : warm_up > 0.1 ? 3 : 5);
    std::ranges::generate(times, once);
    std::ranges::sort(times);
    return times[times.size() / 2];
}

/// The `main` of a benchmark, whose arguments are a device, a thread count, and `count` more for `body`.
inline int run(int argc, char** argv, int count, const char* usage,
               void (*body)(Context&, const std::vector<std::string>&)) noexcept {
    try {
        if (argc != 3 + count) throw UsageError("usage: {} DEVICE THREADS {}", argv[0], usage);
        prefer_one_gpu_queue();
        spdlog::set_level(spdlog::level::off);
        Settings settings;
        settings.device = DeviceChoice::parse(argv[1]);
        settings.threads = std::stoi(argv[2]);
        if (const char* isa = std::getenv("TRAJFIELD_KERNELS")) settings.isa = parse_isa(isa);
        Context context(settings);
        body(context, {argv + 3, argv + argc});
        return 0;
    } catch (const std::exception& error) {
        static_cast<void>(std::fprintf(stderr, "%s\n", error.what()));
        return 1;
    }
}

}  // namespace trajfield::bench
