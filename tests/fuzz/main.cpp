// What libFuzzer calls. TRAJFIELD_FUZZ_TARGET names the target.

#include <spdlog/spdlog.h>

#include <cstdint>
#include <cstdlib>

#include "kernels/runtime/error.hpp"
#include "tests/fuzz/targets.hpp"

namespace {

trajfield::fuzz::Target chosen_target() {
    spdlog::default_logger()->sinks().clear();  // Warnings are still formatted.
    const char* name = std::getenv("TRAJFIELD_FUZZ_TARGET");
    const auto target = trajfield::fuzz::find_target(name == nullptr ? "" : name);
    if (target == nullptr) throw trajfield::UsageError("TRAJFIELD_FUZZ_TARGET names no target; run tests/fuzz/fuzz.py");
    return target;
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    static const auto target = chosen_target();
    target({reinterpret_cast<const char*>(data), size});
    return 0;
}
