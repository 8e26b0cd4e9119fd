#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "kernels/runtime/isa.hpp"
#include "lib/io/output/output_request.hpp"

namespace trajfield {

struct DeviceChoice {
    enum class Kind { automatic, cpu, gpu };

    Kind kind = Kind::automatic;
    std::optional<int> gpu_index;  ///< Without one, the first GPU that works.

    /// Reads auto, cpu, gpu or gpu:N. Throws `UsageError` for anything else.
    static DeviceChoice parse(std::string_view text);
};

/// Reads the name of an instruction set. Throws `UsageError` for anything else.
Isa parse_isa(std::string_view text);

/// The options that every subcommand has. What is not set follows the machine and the batch system.
struct Settings {
    DeviceChoice device;
    std::optional<Isa> isa;
    std::optional<int> threads;
    std::optional<std::int64_t> memory_bytes;
    std::optional<std::int64_t> device_memory_bytes;
    io::OutputRequest outputs;
    std::string command_line;
};

inline constexpr int most_threads = 4096;

/// The program's version, "0.1.0".
std::string_view version();

}  // namespace trajfield
