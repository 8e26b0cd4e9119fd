// Daura et al., Angew. Chem. Int. Ed. 38, 236 (1999): the frame with the most unassigned neighbours makes a cluster
// with them, and so on.
//
// While the near pairs are too many to list, only their counts are kept, and each cluster's frames are compared with
// the rest again to lower those. That is one more pass in all, at most. As soon as a list fits, the rest is done on it.

#include <spdlog/spdlog.h>

#include <numeric>
#include <queue>

#include "kernels/runtime/interrupt.hpp"
#include "lib/cluster/methods.hpp"
#include "lib/cluster/neighbours.hpp"

namespace trajfield::cluster {
namespace {

/// Each frame's neighbours, itself among them.
class Graph {
public:
    Graph(std::int64_t frames, const Edges& edges) : starts_(frames + 1, 1), targets_(2 * edges.size() + frames) {
        starts_.back() = 0;
        for (const auto [a, b] : edges) ++starts_[a], ++starts_[b];
        std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
        for (const auto [a, b] : edges) {
            targets_[--starts_[a]] = b;
            targets_[--starts_[b]] = a;
        }
        for (FrameId frame = 0; frame < frames; ++frame) targets_[--starts_[frame]] = frame;
    }

    std::span<const FrameId> operator[](FrameId frame) const {
        return std::span(targets_).subspan(starts_[frame], starts_[frame + 1] - starts_[frame]);
    }

private:
    std::vector<std::int64_t> starts_;
    FrameIds targets_;
};

class Gromos {
public:
    Gromos(Distances& distances, const Options& options, std::int64_t most_edges)
        : distances_(distances),
          neighbours_(distances, distances.threshold(options.cutoff_angstrom.value_or(0), false)),
          gmx_rule_(options.gmx_rule),
          most_edges_(most_edges),
          centres_(distances.frame_count(), noise),
          unassigned_(distances.frame_count()) {}

    Grouping run() {
        distances_.announce("counting neighbours", pairs_among(unassigned_));
        count_afresh();
        distances_.announce("clustering", pairs_among(unassigned_) * (gmx_rule_ ? 2 : 1));
        std::int64_t unlisted = 0;
        for (; !counts_.edges && unassigned_ > 0; ++unlisted) take_cluster();
        spdlog::debug("{} clusters were taken by counts, and {} frames by a list of {} pairs", unlisted, unassigned_,
                      counts_.edges ? counts_.edges->size() : 0);
        if (unassigned_ > 0) finish_on(Graph(distances_.frame_count(), std::exchange(*counts_.edges, {})));
        return centres_;
    }

private:
    bool is_unassigned(FrameId frame) const { return centres_[frame] == noise; }

    /// GROMACS lets a frame be a centre even if it belongs to an earlier cluster.
    bool may_be_centre(FrameId frame) const { return gmx_rule_ || is_unassigned(frame); }

    FrameIds unassigned_frames() const {
        FrameIds frames = all_frames(distances_.frame_count());
        std::erase_if(frames, [&](FrameId frame) { return !is_unassigned(frame); });
        return frames;
    }

    void count_afresh() {
        distances_.set_columns(unassigned_frames());
        counts_ = neighbours_.count_among_columns(std::min(most_edges_, unassigned_ * unassigned_ / 2 + 1));
    }

    void take_cluster() {
        const FrameIds& columns = distances_.columns();
        std::size_t best = 0;
        for (std::size_t j = 0; j < columns.size(); ++j) {
            if (!may_be_centre(columns[j])) counts_.by_column[j] = 0;
            if (counts_.by_column[j] > counts_.by_column[best]) best = j;
        }
        const FrameId centre = columns[best];
        const std::vector<std::int32_t> near = neighbours_.count({&centre, 1}).by_column;
        FrameIds members;
        for (std::size_t j = 0; j < columns.size(); ++j) {
            if (near[j] > 0 && is_unassigned(columns[j])) members.push_back(columns[j]);
        }
        for (const FrameId member : members) centres_[member] = centre;
        unassigned_ -= std::ssize(members);
        if (unassigned_ == 0) return;
        if (!gmx_rule_ && 2 * std::ssize(members) > unassigned_) return count_afresh();
        if (!gmx_rule_ && 10 * unassigned_ < 9 * std::ssize(columns)) drop_assigned_columns();
        if (const std::int64_t pairs = subtract(members); pairs <= most_edges_) list_edges(pairs);
    }

    void drop_assigned_columns() {
        const FrameIds& columns = distances_.columns();
        std::size_t kept = 0;
        for (std::size_t j = 0; j < columns.size(); ++j) {
            if (is_unassigned(columns[j])) counts_.by_column[kept++] = counts_.by_column[j];
        }
        counts_.by_column.resize(kept);
        distances_.set_columns(unassigned_frames());
    }

    /// Returns how long a list of the pairs that still matter would be.
    std::int64_t subtract(const FrameIds& members) {
        const std::vector<std::int32_t> lost = neighbours_.count(members).by_column;
        std::int64_t total = 0;
        for (std::size_t j = 0; j < lost.size(); ++j) {
            if (may_be_centre(distances_.columns()[j])) total += counts_.by_column[j] -= lost[j];
        }
        return gmx_rule_ ? total : (total - unassigned_) / 2;
    }

    void list_edges(std::int64_t pairs) {
        if (!gmx_rule_) return count_afresh();
        counts_ = neighbours_.count(unassigned_frames(), pairs);
        std::erase_if(counts_.edges.value(),
                      [&](FramePair p) { return is_unassigned(p.second) && p.second <= p.first; });
    }

    void finish_on(const Graph& graph) {
        std::vector<std::int32_t> counts(centres_.size());
        std::priority_queue<std::pair<std::int32_t, FrameId>> queue;  // The frame is negated: the lowest comes first.
        for (std::size_t j = 0; j < counts_.by_column.size(); ++j) {
            const FrameId frame = distances_.columns()[j];
            counts[frame] = counts_.by_column[j];
            queue.emplace(counts[frame], -frame);
        }
        // Counts only fall, so an entry that is out of date just goes back in.
        while (unassigned_ > 0) {
            check_interrupt();
            const auto [count, negated] = queue.top();
            const FrameId centre = -negated;
            queue.pop();
            if (!may_be_centre(centre)) continue;
            if (count != counts[centre]) {
                queue.emplace(counts[centre], negated);
                continue;
            }
            for (const FrameId member : graph[centre]) {
                if (!is_unassigned(member)) continue;
                centres_[member] = centre;
                --unassigned_;
                for (const FrameId other : graph[member]) --counts[other];
            }
        }
    }

    Distances& distances_;
    Neighbours neighbours_;
    bool gmx_rule_;
    std::int64_t most_edges_;
    Grouping centres_;
    std::int64_t unassigned_;
    Neighbours::Counts counts_;  ///< Of each column's unassigned neighbours.
};

}  // namespace

Grouping gromos(Distances& distances, const Options& options, const Budget& budget) {
    // A list is worth having while the host takes less time over it than another pass would.
    constexpr double seconds_per_edge = 60e-9;
    const double worthwhile = pairs_among(distances.frame_count()) * distances.seconds_per_pair() / seconds_per_edge;
    const auto wanted = std::max(static_cast<std::int64_t>(std::min(worthwhile, 1e8)), 32 * distances.frame_count());
    const std::int64_t fitting = budget.mirrored() / (2 * bytes_of<FramePair>);
    return Gromos(distances, options, options.most_edges.value_or(std::clamp<std::int64_t>(fitting, 1, wanted))).run();
}

}  // namespace trajfield::cluster
