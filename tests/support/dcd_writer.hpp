#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace trajfield::test {

struct DcdStyle {
    bool big_endian = false;
    int marker_bytes = 4;
    std::int32_t version = 24;                    ///< 0 is X-PLOR, and above 24 is CHARMM itself.
    std::optional<std::array<double, 6>> cell{};  ///< As stored: with version 24, a, gamma, b, beta, alpha and c.
    std::vector<std::int32_t> free_atoms{};       ///< From 0. If there are any, the others are fixed.
    bool fourth_axis = false;
    std::string title = "Written by a test";
    std::int32_t first_step = 0;
    std::int32_t steps_per_frame = 1;
    float step_akma = 0;
};

using CoordinateAt = std::function<float(std::int64_t frame, std::int64_t atom, int axis)>;

/// The bytes of a header and of one frame, for a test that puts a file together itself.
std::string dcd_header(std::int64_t frames, std::int64_t atoms, const DcdStyle& style = {});
std::string dcd_frame(std::int64_t frame, std::int64_t atoms, const CoordinateAt& at, const DcdStyle& style = {});

/// Both return the path. `xyz` is `[F, atoms, 3]`.
std::string write_dcd(const std::string& path, std::int64_t frames, std::int64_t atoms, const CoordinateAt& at,
                      const DcdStyle& style = {});
std::string write_dcd(const std::string& path, std::span<const float> xyz, std::int64_t atoms,
                      const DcdStyle& style = {});

}  // namespace trajfield::test
