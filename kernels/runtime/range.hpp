#pragma once

#include <algorithm>
#include <cstdint>

namespace trajfield {

constexpr std::int64_t ceil_div(std::int64_t n, std::int64_t d) {
    return (n + d - 1) / d;
}

constexpr std::int64_t round_up(std::int64_t n, std::int64_t multiple) {
    return ceil_div(n, multiple) * multiple;
}

constexpr std::int64_t round_down(std::int64_t n, std::int64_t multiple) {
    return n / multiple * multiple;
}

/// The indices from `begin` up to, but without, `end`.
struct Range {
    std::int64_t begin = 0;
    std::int64_t end = 0;

    constexpr std::int64_t size() const { return end - begin; }
    constexpr bool empty() const { return end <= begin; }
    constexpr bool contains(Range other) const { return begin <= other.begin && other.end <= end; }

    /// How many pieces of at most `length` indices cover the range, and the i-th of them.
    constexpr std::int64_t piece_count(std::int64_t length) const { return ceil_div(size(), length); }
    constexpr Range piece(std::int64_t i, std::int64_t length) const {
        return {begin + i * length, std::min(end, begin + (i + 1) * length)};
    }

    friend constexpr bool operator==(Range, Range) = default;
};

/// Calls `visit` with each piece of at most `length` indices.
template <class Visit>
void for_each_piece(Range range, std::int64_t length, Visit visit) {
    for (std::int64_t n = 0; n < range.piece_count(length); ++n) visit(range.piece(n, length));
}

}  // namespace trajfield
