#pragma once

#include <algorithm>
#include <bit>
#include <cstring>

#include "kernels/cluster/exact.hpp"
#include "kernels/rmsd/residuals.hpp"
#include "kernels/runtime/atomics.hpp"

/// What is done with a block of approximate distances while it is on the device.
namespace trajfield::cluster {

/// How far a value may lie from the RMSD of the frames as they were rounded: the promise of its precision.
struct Tolerance {
    float angstrom;
    float share;

    HOST_DEVICE float at(float distance) const { return angstrom + share * distance; }
};

/// Some frames along one side of a patch.
struct Side {
    std::int32_t first;  ///< Among all the rows, or all the columns.
    std::int32_t count;
    const FrameId* frames;
    const rmsd::FrameTerms* terms;  ///< Null if the frames were not rounded.

    HOST_DEVICE float moved(int i) const { return terms != nullptr ? terms[i].moved : 0; }
};

/// The rows of one column that a thread takes, and a word of bits stands for.
inline constexpr int strip_rows = 32;

struct Strip {
    int top;
    int count;
    int column;
};

struct Patch {
    float* values;
    Side rows;
    Side columns;
    bool triangle;  ///< Both sides are the same frames, and only the pairs above the diagonal are there.
    Tolerance tolerance;

    HOST_DEVICE float& at(int i, int j) const { return values[std::int64_t{i} * columns.count + j]; }

    /// How far a value can be off. The rounding's part is strict: RMSD is a metric, so a pair moves no more than its
    /// two frames. The tolerance covers the sums and the solver, whose errors are checked against it pair by pair.
    HOST_DEVICE float margin(int i, int j, float value) const {
        return rows.moved(i) + columns.moved(j) + tolerance.at(value);
    }

    constexpr std::int64_t strip_count() const { return ceil_div(rows.count, strip_rows) * columns.count; }

    HOST_DEVICE Strip strip(std::int64_t item) const {
        const int top = static_cast<int>(item) / columns.count * strip_rows;
        const int column = static_cast<int>(item) % columns.count;
        return {top, std::min(int{strip_rows}, (triangle ? column : rows.count) - top), column};
    }
};

HOST_DEVICE inline int count_bits(std::uint32_t word) {
#if defined(__CUDA_ARCH__)
    return __popc(word);
#else
    return std::popcount(word);
#endif
}

template <class Visit>
HOST_DEVICE void for_each_bit(std::uint32_t word, Visit visit) {
    for (; word != 0; word &= word - 1) visit(count_bits((word - 1) & ~word));
}

/// Values that many threads append. The count goes on past the capacity, but then is no longer exact.
template <class T>
struct SharedList {
    T* items;
    std::int64_t capacity;
    std::int64_t* count;

    /// One for each bit of a word.
    template <class Make>
    HOST_DEVICE void append(std::uint32_t word, Make make) const {
        if (word == 0) return;
        std::int64_t place = fetch_add(*count, count_bits(word));
        if (place + count_bits(word) <= capacity) for_each_bit(word, [&](int n) { items[place++] = make(n); });
    }
};

/// Places in a patch. There is room for all.
using PlaceList = SharedList<std::int32_t>;

struct CopyStored {
    Patch patch;
    Exact exact;

    HOST_DEVICE void operator()(std::int64_t item) const {
        const auto [top, count, j] = patch.strip(item);
        for (int i = top; i < top + count; ++i) {
            patch.at(i, j) = static_cast<float>(exact.stored(patch.rows.frames[i], patch.columns.frames[j]));
        }
    }
};

/// Sets the bits of the pairs that are surely below the threshold, and lists those in doubt.
struct MarkNear {
    Patch patch;
    float below;  ///< Floats on either side of the threshold.
    float above;
    std::uint32_t* bits;
    PlaceList doubts;

    HOST_DEVICE void operator()(std::int64_t item) const {
        const Strip strip = patch.strip(item);
        std::uint32_t near = 0;
        std::uint32_t undecided = 0;
        const auto judge = [&](int n) {
            const float value = patch.at(strip.top + n, strip.column);
            const float margin = patch.margin(strip.top + n, strip.column, value);
            near |= static_cast<std::uint32_t>(value + margin < below) << n;
            undecided |= static_cast<std::uint32_t>(!(value - margin > above)) << n;
        };
        if (strip.count == strip_rows) {
            UNROLLED for (int n = 0; n < strip_rows; ++n) judge(n);
        } else {
            for (int n = 0; n < strip.count; ++n) judge(n);
        }
        bits[item] = near;
        doubts.append(undecided & ~near, [&](int n) { return (strip.top + n) * patch.columns.count + strip.column; });
    }
};

/// A fixed number of teams share the list, whose length only the device knows.
struct SettleDoubts {
    static constexpr std::int64_t teams = 8192;

    Patch patch;
    Exact exact;
    double threshold;
    std::uint32_t* bits;
    PlaceList doubts;

    template <class Team>
    HOST_DEVICE void operator()(Team team, std::int64_t first) const {
        for (std::int64_t n = first; n < *doubts.count; n += teams) {
            const int i = doubts.items[n] / patch.columns.count;
            const int j = doubts.items[n] % patch.columns.count;
            const bool near = exact(team, patch.rows.frames[i], patch.columns.frames[j]) < threshold;
            if (near && team.leader()) set_bits(bits[i / strip_rows * patch.columns.count + j], 1U << i % strip_rows);
        }
    }
};

struct CountColumns {
    Patch patch;
    const std::uint32_t* bits;
    std::int32_t* counts;
    SharedList<FramePair> edges;  ///< Of no capacity if they are not wanted.

    HOST_DEVICE void operator()(std::int64_t item) const {
        if (bits[item] == 0) return;
        const Strip strip = patch.strip(item);
        add_to(counts[patch.columns.first + strip.column], count_bits(bits[item]));
        if (edges.capacity == 0) return;
        edges.append(bits[item], [&](int n) {
            return FramePair{patch.rows.frames[strip.top + n], patch.columns.frames[strip.column]};
        });
    }
};

/// An item is a stretch of one row.
struct CountRows {
    static constexpr int stretch = 256;

    Patch patch;
    const std::uint32_t* bits;
    std::int32_t* counts;

    constexpr std::int64_t count() const { return ceil_div(patch.columns.count, stretch) * patch.rows.count; }

    HOST_DEVICE void operator()(std::int64_t item) const {
        const int i = static_cast<int>(item) % patch.rows.count;
        const int left = static_cast<int>(item) / patch.rows.count * stretch;
        const int right = std::min(left + stretch, patch.columns.count);
        const std::uint32_t* words = bits + std::int64_t{i / strip_rows} * patch.columns.count;
        std::uint32_t near = 0;
        for (int j = left; j < right; ++j) near += words[j] >> i % strip_rows & 1U;
        if (near > 0) add_to(counts[patch.rows.first + i], static_cast<std::int32_t>(near));
    }
};

/// Disjoint sets that many threads join. A parent is never above its child, so a set's root is its lowest frame.
struct Forest {
    FrameId* parents;

    HOST_DEVICE FrameId root(FrameId frame) const {
        const FrameId parent = load_shared(parents[frame]);
        FrameId top = parent;
        for (FrameId next = 0; (next = load_shared(parents[top])) != top;) top = next;
        if (top != parent) lower_to(parents[frame], top);
        return top;
    }

    /// Returns the new root.
    HOST_DEVICE FrameId join(FrameId a, FrameId b) const {
        while ((a = root(a)) != (b = root(b))) {
            if (replace_if_equal(parents[std::max(a, b)], std::max(a, b), std::min(a, b))) return std::min(a, b);
        }
        return a;
    }
};

/// Joins core frames that are near, and finds for each other frame the lowest core frame that is.
struct JoinNear {
    Patch patch;
    const std::uint32_t* bits;
    const std::uint8_t* is_core;
    Forest forest;
    FrameId* lowest_core;

    HOST_DEVICE void operator()(std::int64_t item) const {
        if (bits[item] == 0) return;
        const Strip strip = patch.strip(item);
        const FrameId b = patch.columns.frames[strip.column];
        FrameId root = b;
        for_each_bit(bits[item], [&](int n) {
            const FrameId a = patch.rows.frames[strip.top + n];
            if (is_core[a] == 0 || is_core[b] == 0) {
                if (is_core[a] != 0) lower_to(lowest_core[b], a);
                if (is_core[b] != 0) lower_to(lowest_core[a], b);
            } else if (load_shared(forest.parents[a]) != root) {
                root = forest.join(a, root);
            }
        });
    }
};

/// Floats that are not negative have the order of their bits.
HOST_DEVICE inline std::int32_t ordered_bits(float value) {
    std::int32_t bits = 0;
    std::memcpy(&bits, &value, sizeof bits);
    return bits;
}

/// First lowers each group's bound on its shortest way out. Then, with a list, finds the pairs that might be that.
struct FindExits {
    Patch patch;
    const FrameId* groups;
    std::int32_t* bounds;  ///< As `ordered_bits`.
    PlaceList candidates;

    HOST_DEVICE void operator()(std::int64_t item) const {
        const Strip strip = patch.strip(item);
        const FrameId b = groups[patch.columns.frames[strip.column]];
        std::uint32_t possible = 0;
        for (int n = 0; n < strip.count; ++n) {
            const FrameId a = groups[patch.rows.frames[strip.top + n]];
            if (a == b) continue;
            const float value = patch.at(strip.top + n, strip.column);
            const float margin = patch.margin(strip.top + n, strip.column, value);
            if (candidates.capacity == 0) {
                lower_to(bounds[a], ordered_bits(std::abs(value + margin)));
                lower_to(bounds[b], ordered_bits(std::abs(value + margin)));
            } else if (ordered_bits(value > margin ? value - margin : 0) <= std::max(bounds[a], bounds[b])) {
                possible |= 1U << n;
            }
        }
        candidates.append(possible, [&](int n) { return (strip.top + n) * patch.columns.count + strip.column; });
    }
};

struct SumColumns {
    Patch patch;
    double* sums;

    HOST_DEVICE void operator()(std::int64_t item) const {
        const auto [top, count, j] = patch.strip(item);
        double sum = 0;
        for (int i = top; i < top + count; ++i) sum += patch.at(i, j);
        if (count > 0) add_to(sums[patch.columns.first + j], sum);
    }
};

struct SumRows {
    Patch patch;
    double* sums;

    template <class Team>
    HOST_DEVICE void operator()(Team team, std::int64_t row) const {
        const auto i = static_cast<int>(row);
        const int left = patch.triangle ? i + 1 : 0;
        const float* values = &patch.at(i, 0) + left;
        const auto sum =
            team.sum(patch.columns.count - left, [&](std::int64_t j) { return std::array<double, 1>{values[j]}; });
        if (team.leader()) sums[patch.rows.first + i] += sum[0];
    }
};

}  // namespace trajfield::cluster
