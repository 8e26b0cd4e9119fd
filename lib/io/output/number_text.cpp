#include "lib/io/output/number_text.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstring>
#include <limits>

#include "lib/base/byte_size.hpp"

namespace trajfield::io {
namespace {

constexpr std::int64_t smallest_piece_bytes = 64 * KiB;
constexpr std::int64_t largest_piece_bytes = 2 * MiB;

constexpr std::array powers_of_ten{1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9};

constexpr auto digit_pairs = [] {
    std::array<std::array<char, 2>, 100> pairs{};
    for (int i = 0; i < 100; ++i) pairs[i] = {static_cast<char>('0' + i / 10), static_cast<char>('0' + i % 10)};
    return pairs;
}();

/// The longest text of a value, with the separator after it.
template <class T>
constexpr std::int64_t most_chars(int decimals) {
    if (std::is_integral_v<T> || decimals < 0) return 26;
    return std::int64_t{decimals} + std::numeric_limits<T>::max_exponent10 + 4;
}

std::int64_t most_chars(const Numbers& numbers, int decimals) {
    return std::visit([&]<class T>(std::span<const T>) { return most_chars<T>(decimals); }, numbers);
}

/// Exactly `count` digits, with leading zeros.
char* print_digits(char* out, std::uint32_t value, int count) {
    char* at = out + count;
    for (; at - out >= 2; value /= 100) std::memcpy(at -= 2, digit_pairs[value % 100].data(), 2);
    if (at != out) *out = static_cast<char>('0' + value);
    return out + count;
}

/// `%.Nf` for ordinary values, several times faster than the library; null for the others.
char* print_fixed_quickly(char* out, double value, int decimals) {
    const double magnitude = std::abs(value);
    if (decimals >= std::ssize(powers_of_ten) || !(magnitude < 1e18)) return nullptr;
    auto whole = static_cast<std::int64_t>(magnitude);
    // The difference is exact. Rounding the product may move it onto a half, but never across one.
    const double scaled = (magnitude - static_cast<double>(whole)) * powers_of_ten[decimals];
    const double nearest = (scaled + 0x1p52) - 0x1p52;
    if (!(std::abs(scaled - nearest) < 0.5)) return nullptr;
    auto fraction = static_cast<std::uint32_t>(nearest);
    if (nearest == powers_of_ten[decimals]) {
        fraction = 0;
        ++whole;
    }
    *out = '-';
    out += std::signbit(value) ? 1 : 0;
    out = std::to_chars(out, out + std::numeric_limits<std::int64_t>::digits10 + 1, whole).ptr;
    if (decimals == 0) return out;
    *out++ = '.';
    return print_digits(out, fraction, decimals);
}

template <class T>
char* print_number(char* out, T value, int decimals) {
    char* const limit = out + most_chars<T>(decimals);
    if constexpr (std::is_floating_point_v<T>) {
        if (decimals >= 0) {
            if (char* end = print_fixed_quickly(out, value, decimals)) return end;
            return std::to_chars(out, limit, value, std::chars_format::fixed, decimals).ptr;
        }
    }
    return std::to_chars(out, limit, value).ptr;
}

/// Prints some of the numbers, the first of them in the given column.
char* print_numbers(char* out, const Numbers& numbers, Range range, std::int64_t column, NumberStyle style) {
    auto print_all = [=](auto values) mutable {
        for (std::int64_t i = range.begin; i < range.end; ++i) {
            out = print_number(out, values[static_cast<std::size_t>(i)], style.decimals);
            if (++column == style.per_line) column = 0;
            *out++ = column == 0 ? '\n' : style.separator;
        }
        return out;
    };
    return std::visit(print_all, numbers);
}

/// Prints some cells of a table, counted row by row.
char* print_cells(char* out, std::span<const Columns> blocks, Range cells, NumberStyle style) {
    for (std::int64_t row = cells.begin / style.per_line; row * style.per_line < cells.end; ++row) {
        std::int64_t column = 0;
        for (const auto& [values, width] : blocks) {
            const std::int64_t first_cell = row * style.per_line + column;
            const std::int64_t begin = std::max<std::int64_t>(cells.begin - first_cell, 0);
            const std::int64_t end = std::min(cells.end - first_cell, width);
            out = print_numbers(out, values, {row * width + begin, row * width + end}, column + begin, style);
            column += width;
        }
    }
    return out;
}

}  // namespace

NumberWriter::NumberWriter(OutputFile& file, ThreadPool& pool, NumberStyle style, std::int64_t scratch_bytes)
    : file_(file), pool_(pool), style_(style) {
    const std::int64_t round_bytes = scratch_bytes / std::ssize(rounds_);
    const auto pieces = std::clamp<std::int64_t>(round_bytes / smallest_piece_bytes, 1, std::int64_t{2} * pool.size());
    piece_bytes_ = std::clamp(round_bytes / pieces, smallest_piece_bytes, largest_piece_bytes);
    for (auto& round : rounds_) round.resize(static_cast<std::size_t>(pieces));
}

void NumberWriter::write(Numbers values) {
    const std::int64_t count = std::visit([](auto span) { return std::ssize(span); }, values);
    if (count == 0) return;
    print(count, most_chars(values, style_.decimals), [&](Range range, char* out) {
        return print_numbers(out, values, range, (column_ + range.begin) % style_.per_line, style_);
    });
    column_ = (column_ + count) % style_.per_line;
}

void NumberWriter::write_rows(std::span<const Columns> blocks, std::int64_t rows) {
    std::int64_t most_chars_each = 1;
    for (const auto& block : blocks) {
        most_chars_each = std::max(most_chars_each, most_chars(block.values, style_.decimals));
    }
    print(rows * style_.per_line, most_chars_each,
          [&](Range cells, char* out) { return print_cells(out, blocks, cells, style_); });
}

void NumberWriter::print(std::int64_t count, std::int64_t most_chars_each, const Printer& printer) {
    const std::int64_t piece_values = ceil_div(piece_bytes_, most_chars_each);
    const std::int64_t round_values = piece_values * std::ssize(rounds_[0]);
    std::span<const Piece> ready;
    const auto write_ready = [&] {
        for (const Piece& piece : ready) file_.write(piece.text);
    };
    const Range all{0, count};
    for (std::int64_t round = 0; round < all.piece_count(round_values); ++round) {
        const Range values = all.piece(round, round_values);
        const auto pieces = std::span(rounds_[round % 2]).first(values.piece_count(piece_values));
        const auto fill = [&](std::int64_t i) {
            const Range range = values.piece(i, piece_values);
            Piece& piece = pieces[i];
            if (piece.capacity < range.size() * most_chars_each) {
                piece.capacity = range.size() * most_chars_each;
                piece.room = std::make_unique_for_overwrite<char[]>(piece.capacity);
            }
            piece.text = {piece.room.get(), printer(range, piece.room.get())};
        };
        const std::int64_t writers = ready.empty() ? 0 : 1;
        pool_.parallel_for(writers + std::ssize(pieces),
                           [&](std::int64_t task) { task < writers ? write_ready() : fill(task - writers); });
        ready = pieces;
    }
    write_ready();
}

}  // namespace trajfield::io
