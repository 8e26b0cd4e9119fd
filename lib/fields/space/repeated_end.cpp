#include "lib/fields/space/repeated_end.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

namespace trajfield::fields {
namespace {

constexpr std::int64_t most_lines = 16;

/// Ends that differ by no more than this share of the steps beside them are equal.
constexpr double equal_ends = 1e-3;

/// A line's last three values and its first three.
struct Seam {
    std::array<double, 6> values{};
    double middle = 0;  ///< The value halfway along the line.

    double gap() const { return values[3] - values[2]; }

    /// The two steps before the gap and the two after it.
    std::array<double, 4> steps() const {
        return {values[1] - values[0], values[2] - values[1], values[4] - values[3], values[5] - values[4]};
    }
};

/// Ends are also equal at walls, under a window, and at the centres of cells if the field is even about its ends.
bool show_one_point_twice(const std::vector<Seam>& seams, std::int64_t size) {
    const auto squares = [&](auto term) {
        double sum = 0;
        for (const Seam& seam : seams) sum += std::pow(term(seam), 2);
        return sum;
    };
    const auto of_steps = [&](std::array<double, 4> weights) {
        return squares([&](const Seam& seam) {
            const std::array steps = seam.steps();
            return std::inner_product(steps.begin(), steps.end(), weights.begin(), 0.0);
        });
    };
    const double inner = of_steps({0, 1, 0, 0}) + of_steps({0, 0, 1, 0});
    const double outer = of_steps({1, 0, 0, 0}) + of_steps({0, 0, 0, 1});
    if (!(squares(std::mem_fn(&Seam::gap)) < equal_ends * equal_ends * inner)) return false;

    const bool is_even = of_steps({0, 1, 1, 0}) < 0.01 * inner;
    if (is_even) {
        // A window ends in zero, and the tail of a pulse is flatter than the crest of the longest wave.
        const double height = squares([](const Seam& seam) { return seam.middle - seam.values[3]; });
        if (squares([](const Seam& seam) { return seam.values[3]; }) < outer || inner < height / std::pow(size, 4))
            return false;
        // The steps away from a crest grow as 1, 3 if it lies on the end point, and as 1, 2 if half a step beyond.
        return of_steps({1, -3, 0, 0}) + of_steps({0, 0, -3, 1}) < 0.05 * outer;
    }
    // A wall has one value on all lines, and the slope does not carry on across it.
    const bool vary = squares([&](const Seam& seam) { return seam.values[3] - seams[0].values[3]; }) > 0.01 * inner;
    return vary || of_steps({-1, 1, 0, 0}) + of_steps({0, -1, 1, 0}) + of_steps({0, 0, -1, 1}) < 0.25 * (inner + outer);
}

}  // namespace

void refuse_repeated_end(const Inputs& inputs, std::size_t field, const Grid& grid, std::size_t axis_number) {
    const GridAxis& axis = grid.axes[axis_number];
    const Field& own = inputs.fields()[field];
    if (axis.size < 6 || own.type == ElementType::int64) return;  // Whole numbers are often equal by chance.
    Scratch scratch;
    const auto value_at = [&](std::int64_t line, std::int64_t index) {
        const std::int64_t point = (line / axis.stride * axis.size + index) * axis.stride + line % axis.stride;
        double value = 0;
        const Target target{field, ElementType::float64, &value};
        inputs.read(inputs.snapshot_count() - 1, {point, point + 1}, {&target, 1}, scratch);
        return value;
    };
    const std::int64_t lines = point_count(own.shape) / axis.size;
    std::vector<Seam> seams;
    for (std::int64_t n = 0; n < std::min(lines, most_lines); ++n) {
        // Multiples of the golden ratio line up with no axis.
        const double place = std::fmod(0.6180339887498949 * static_cast<double>(n + 1), 1);
        const std::int64_t line =
            lines <= most_lines ? n : static_cast<std::int64_t>(place * static_cast<double>(lines));
        Seam& seam = seams.emplace_back();
        for (int i = 0; i < 6; ++i) seam.values[i] = value_at(line, (axis.size - 3 + i) % axis.size);
        // Most fields are cleared by their first line, which spares decoding their chunks.
        const auto steps = seam.steps();
        if (std::abs(seam.gap()) > 0.1 * std::abs(std::ranges::max(steps, {}, [](double x) { return std::abs(x); })))
            return;
        seam.middle = value_at(line, axis.size / 2);
    }
    if (!show_one_point_twice(seams, axis.size)) return;
    throw InputError(
        "{} ends with its first point again along axis {} of the array, which would make its period a step too long; "
        "store it without the last of those {} points",
        own.source, axis_number, axis.size);
}

}  // namespace trajfield::fields
