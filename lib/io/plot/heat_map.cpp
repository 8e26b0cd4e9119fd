#include "lib/io/plot/heat_map.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "lib/io/plot/axis.hpp"
#include "lib/io/plot/colour_map.hpp"
#include "lib/io/plot/png.hpp"
#include "lib/io/plot/text.hpp"

namespace trajfield::io {
namespace {

// In pixels.
constexpr int long_side = BinnedMatrix::max_bins;
constexpr int shortest_side = 600;
constexpr int margin = 24;
constexpr int bar_gap = 40;
constexpr int bar_width = 40;
constexpr int title_line_height = 38;
constexpr int title_gap = 12;

constexpr double title_scale = 1.25;
constexpr int max_title_lines = 3;
constexpr Colour not_finite_colour{200, 200, 200};

struct ColourRange {
    double low = std::numeric_limits<double>::infinity();
    double high = -low;
};

ColourRange colour_range(const BinnedMatrix& matrix) {
    ColourRange range;
    for (int row = 0; row < matrix.row_bins(); ++row) {
        for (int column = 0; column < matrix.column_bins(); ++column) {
            const double mean = matrix.mean(row, column);
            if (std::isfinite(mean)) range = {std::min(range.low, mean), std::max(range.high, mean)};
        }
    }
    if (range.low < range.high) return range;
    if (range.low > range.high || range.low == 0) return {0, 1};
    const double room = std::abs(range.low) / 10;
    return {range.low - room, range.high + room};
}

/// The pixels along a side of `cells` cells. It follows the matrix's shape as far as stays legible, and gives each bin
/// the same whole number of pixels.
int side_length(std::int64_t cells, int bins, const BinnedMatrix& matrix) {
    const double share = static_cast<double>(cells) / static_cast<double>(std::max(matrix.rows(), matrix.columns()));
    const double wanted = std::max<double>(share * long_side, shortest_side);
    return bins * static_cast<int>(std::lround(wanted / bins));
}

Axis cell_axis(Side side, const AxisLabels& labels, std::int64_t cells, int length_pixels) {
    const double begin = labels.first - labels.step / 2;
    return {side, labels.label, begin, begin + static_cast<double>(cells) * labels.step,
            cell_ticks(labels.first, labels.step, cells, length_pixels)};
}

void draw_bins(Canvas& canvas, Rect frame, const BinnedMatrix& matrix, ColourRange range) {
    const int width = frame.width / matrix.column_bins();
    const int height = frame.height / matrix.row_bins();
    for (int row = 0; row < matrix.row_bins(); ++row) {
        for (int column = 0; column < matrix.column_bins(); ++column) {
            const double share = (matrix.mean(row, column) - range.low) / (range.high - range.low);
            canvas.fill({frame.left + column * width, frame.bottom() - (row + 1) * height, width, height},
                        std::isfinite(share) ? sequential_colour(share) : not_finite_colour);
        }
    }
}

void draw_colour_bar(Canvas& canvas, Rect bar, const Axis& axis) {
    for (int y = 0; y < bar.height; ++y) {
        canvas.fill({bar.left, bar.bottom() - 1 - y, bar.width, 1}, sequential_colour((y + 0.5) / bar.height));
    }
    draw_frame(canvas, bar);
    draw_axis(canvas, bar, axis);
}

void draw_title(Canvas& canvas, Rect frame, const std::vector<std::string>& lines) {
    Point anchor{frame.left + frame.width / 2.0, margin + title_line_height / 2.0};
    for (const std::string& line : lines) {
        draw_text(canvas, anchor, line, {.scale = title_scale});
        anchor.y += title_line_height;
    }
}

}  // namespace

std::vector<std::byte> draw_heat_map(const BinnedMatrix& matrix, const HeatMapLabels& labels) {
    const int width = side_length(matrix.columns(), matrix.column_bins(), matrix);
    const int height = side_length(matrix.rows(), matrix.row_bins(), matrix);
    const ColourRange range = colour_range(matrix);
    const Axis x = cell_axis(Side::bottom, labels.x, matrix.columns(), width);
    const Axis y = cell_axis(Side::left, labels.y, matrix.rows(), height);
    const Axis colours{Side::right, labels.colour_label, range.low, range.high,
                       round_ticks(range.low, range.high, height, {.stacked = true})};
    const std::vector<std::string> title = wrap_text(labels.title, width, max_title_lines, title_scale);

    const Rect frame{margin + std::max(axis_depth(y), axis_overhang(x)),
                     margin + static_cast<int>(title.size()) * title_line_height + title_gap, width, height};
    const Rect bar{frame.right() + bar_gap, frame.top, bar_width, height};
    Canvas canvas(bar.right() + axis_depth(colours) + margin, frame.bottom() + axis_depth(x) + margin);

    draw_title(canvas, frame, title);
    draw_bins(canvas, frame, matrix, range);
    draw_frame(canvas, frame);
    draw_axis(canvas, frame, x);
    draw_axis(canvas, frame, y);
    draw_colour_bar(canvas, bar, colours);
    return encode_png(canvas);
}

}  // namespace trajfield::io
