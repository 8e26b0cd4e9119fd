#pragma once

#include <optional>
#include <vector>

#include "lib/cluster/distances.hpp"

namespace trajfield::cluster {

using Edges = std::vector<FramePair>;

/// Which frames lie below a threshold from one another, exactly: a pair in doubt is measured again.
class Neighbours {
public:
    struct Counts {
        std::vector<std::int32_t> by_column;
        std::optional<Edges> edges;  ///< The pairs, in no order, if they were asked for and were not too many.
    };

    /// Of a frame that is near no core frame.
    static constexpr FrameId none = 0x7f7f7f7f;

    Neighbours(Distances& distances, double threshold);

    /// How many of the columns are near each, itself included.
    Counts count_among_columns(std::int64_t most_edges = 0);

    /// How many of these frames are near each column.
    Counts count(std::span<const FrameId> rows, std::int64_t most_edges = 0);

    /// For all frames. A core frame gets the lowest of those that a chain of near core frames links it to. Another gets
    /// the same as the lowest core frame near it, or `none`.
    FrameIds join(const std::vector<std::uint8_t>& is_core);

private:
    void mark(const Patch& patch);
    Counts tally(std::optional<std::span<const FrameId>> rows, std::int64_t most_edges);

    Distances& distances_;
    Stream& stream_;
    double threshold_;
    Buffer<std::uint32_t> bits_;
    Buffer<std::int32_t> doubts_;
    Buffer<std::int64_t> doubt_count_;
    Buffer<std::int64_t> edge_count_;
    Buffer<std::int32_t> counts_;
};

}  // namespace trajfield::cluster
