#include "tests/support/dcd_writer.hpp"

#include <algorithm>
#include <bit>
#include <fstream>

#include "kernels/runtime/error.hpp"

namespace trajfield::test {
namespace {

template <class T>
void put(std::string& out, T value, const DcdStyle& style) {
    auto bytes = std::bit_cast<std::array<char, sizeof(T)>>(value);
    if (style.big_endian != (std::endian::native == std::endian::big)) std::ranges::reverse(bytes);
    out.append(bytes.data(), bytes.size());
}

std::string record(const std::string& payload, const DcdStyle& style) {
    std::string marker;
    if (style.marker_bytes == 4) {
        put(marker, static_cast<std::int32_t>(payload.size()), style);
    } else {
        put(marker, static_cast<std::int64_t>(payload.size()), style);
    }
    return marker + payload + marker;
}

}  // namespace

std::string dcd_header(std::int64_t frames, std::int64_t atoms, const DcdStyle& style) {
    std::array<std::int64_t, 20> control{frames, style.first_step, style.steps_per_frame};
    control[9] = std::bit_cast<std::int32_t>(style.step_akma);
    control[8] = style.free_atoms.empty() ? 0 : atoms - std::ssize(style.free_atoms);
    control[10] = style.cell ? 1 : 0;
    control[11] = style.fourth_axis ? 1 : 0;
    control[19] = style.version;
    std::string settings = "CORD";
    for (const std::int64_t value : control) put(settings, static_cast<std::int32_t>(value), style);
    std::string title;
    put(title, std::int32_t{1}, style);
    title += fmt::format("{:80}", style.title);
    std::string count;
    put(count, static_cast<std::int32_t>(atoms), style);
    std::string free;
    for (const std::int32_t atom : style.free_atoms) put(free, atom + 1, style);
    return record(settings, style) + record(title, style) + record(count, style) +
           (control[8] > 0 ? record(free, style) : "");
}

std::string dcd_frame(std::int64_t frame, std::int64_t atoms, const CoordinateAt& at, const DcdStyle& style) {
    std::string bytes;
    if (style.cell) {
        std::string cell;
        for (const double value : *style.cell) put(cell, value, style);
        bytes = record(cell, style);
    }
    for (int axis = 0; axis < (style.fourth_axis ? 4 : 3); ++axis) {
        std::string values;
        const auto add = [&](std::int64_t atom) { put(values, axis < 3 ? at(frame, atom, axis) : 0.0F, style); };
        if (frame > 0 && !style.free_atoms.empty()) {
            std::ranges::for_each(style.free_atoms, add);
        } else {
            for (std::int64_t atom = 0; atom < atoms; ++atom) add(atom);
        }
        bytes += record(values, style);
    }
    return bytes;
}

std::string write_dcd(const std::string& path, std::int64_t frames, std::int64_t atoms, const CoordinateAt& at,
                      const DcdStyle& style) {
    std::ofstream file(path, std::ios::binary);
    file << dcd_header(frames, atoms, style);
    for (std::int64_t frame = 0; frame < frames; ++frame) file << dcd_frame(frame, atoms, at, style);
    if (!file.flush()) throw Error("cannot write '{}'", path);
    return path;
}

std::string write_dcd(const std::string& path, std::span<const float> xyz, std::int64_t atoms, const DcdStyle& style) {
    const auto at = [&](std::int64_t frame, std::int64_t atom, int axis) {
        return xyz[static_cast<std::size_t>((frame * atoms + atom) * 3 + axis)];
    };
    return write_dcd(path, std::ssize(xyz) / (3 * atoms), atoms, at, style);
}

}  // namespace trajfield::test
