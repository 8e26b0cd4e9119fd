#include "lib/fields/pairs.hpp"

#include <algorithm>
#include <array>
#include <numeric>

#include "kernels/runtime/buffer.hpp"

namespace trajfield::fields {
namespace {

/// A radix sort, from the lowest digit up, which keeps the order of equal points.
void sort_by_point(std::vector<Pair>& pairs) {
    constexpr int digit_bits = 8;
    constexpr std::int64_t digits = 1 << digit_bits;
    const std::int64_t last = std::ranges::max(pairs, {}, &Pair::point).point;
    std::vector<Pair> sorted(pairs.size());
    for (int shift = 0; (last >> shift) > 0; shift += digit_bits) {
        const auto digit = [shift](const Pair& pair) { return (pair.point >> shift) & (digits - 1); };
        std::array<std::size_t, digits> places{};
        for (const Pair& pair : pairs) ++places[digit(pair)];
        std::exclusive_scan(places.begin(), places.end(), places.begin(), std::size_t{0});
        for (const Pair& pair : pairs) sorted[places[digit(pair)]++] = pair;
        pairs.swap(sorted);
    }
}

}  // namespace

Pairs::Pairs(std::int64_t count, io::StoreRoom& room) : store_(count, "a mask", room), count_(count) {}

void Pairs::sort(ThreadPool& pool, std::int64_t scratch_bytes) {
    const Range all{0, count_};
    const std::int64_t fitting = scratch_bytes / pool.size() / (2 * bytes_of<Pair>);
    const std::int64_t length = std::max(piece_length, std::min(fitting, ceil_div(count_, pool.size())));
    runs_.resize(all.piece_count(length));
    pool.parallel_for(std::ssize(runs_), [&](std::int64_t n) {
        const Range places = all.piece(n, length);
        std::vector<Pair> pairs = store_.read(places);
        if (!std::ranges::is_sorted(pairs, {}, &Pair::point)) {
            sort_by_point(pairs);
            put(places.begin, pairs);
        }
        runs_[n] = {places, {pairs.front().point, pairs.back().point + 1}};
    });
}

std::int64_t Pairs::first_from(const Run& run, std::int64_t point) const {
    if (point <= run.points.begin) return run.places.begin;
    if (point >= run.points.end) return run.places.end;
    Range left = run.places;
    while (!left.empty()) {
        const std::int64_t middle = left.begin + left.size() / 2;
        left = store_.at(middle).point < point ? Range{middle + 1, left.end} : Range{left.begin, middle};
    }
    return left.begin;
}

void Pairs::visit(Range points, const std::function<void(std::int64_t, std::span<Pair>)>& take) const {
    std::array<Pair, piece_length> pairs;
    for (const Run& run : runs_) {
        for_each_piece({first_from(run, points.begin), first_from(run, points.end)}, piece_length, [&](Range places) {
            const auto piece = std::span(pairs).first(places.size());
            store_.read(places.begin, piece);
            take(places.begin, piece);
        });
    }
}

}  // namespace trajfield::fields
