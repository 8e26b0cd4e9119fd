// The two nearest clusters merge, and of equal pairs that with the lowest frames. A cluster is known by its lowest
// frame, and keeps a lower bound on its distance to those after it (Müllner, arXiv:1109.2378, section 3.1).

#include <limits>
#include <set>

#include "kernels/runtime/interrupt.hpp"
#include "lib/cluster/methods.hpp"

namespace trajfield::cluster {
namespace {

constexpr std::int64_t batch_pairs = std::int64_t{1} << 18;

class Agglomeration {
public:
    Agglomeration(Distances& distances, bool average)
        : count_(distances.frame_count()),
          average_(average),
          alive_(all_frames(count_)),
          parents_(alive_),
          sizes_(count_, 1),
          nearest_(count_) {
        distances.announce("filling the matrix", pairs_among(count_));
        matrix_.reserve(count_ * (count_ - 1) / 2);
        std::vector<FramePair> pairs;
        for (FrameId i = 0; i < count_; ++i) {
            for (FrameId j = i + 1; j < count_; ++j) pairs.push_back({i, j});
            if (std::ssize(pairs) < batch_pairs && i + 1 < count_) continue;
            std::ranges::copy(distances.exact(std::exchange(pairs, {})), std::back_inserter(matrix_));
        }
        for (const FrameId i : alive_) find_nearest(i);
    }

    Grouping run(std::int64_t clusters, double threshold) {
        while (std::ssize(alive_) > clusters) {
            check_interrupt();
            const auto [bound, a] = *queue_.begin();
            const FrameId b = nearest_[a].second;
            if (parents_[b] != b || at(a, b) != bound) {
                find_nearest(a);
            } else if (bound < threshold) {
                merge(a, b);
            } else {
                break;
            }
        }
        for (FrameId& parent : parents_) parent = parents_[parent];
        return parents_;
    }

private:
    using Nearest = std::pair<double, FrameId>;

    double& at(FrameId a, FrameId b) { return matrix_[condensed_place(count_, std::min(a, b), std::max(a, b))]; }

    void set_nearest(FrameId a, Nearest nearest) {
        queue_.erase({nearest_[a].first, a});
        nearest_[a] = nearest;
        if (nearest.second != a) queue_.emplace(nearest.first, a);
    }

    void find_nearest(FrameId a) {
        Nearest best{std::numeric_limits<double>::infinity(), a};
        for (auto b = std::ranges::upper_bound(alive_, a); b != alive_.end(); ++b) {
            if (at(a, *b) < best.first) best = {at(a, *b), *b};
        }
        set_nearest(a, best);
    }

    void merge(FrameId a, FrameId b) {
        parents_[b] = a;
        alive_.erase(std::ranges::lower_bound(alive_, b));
        set_nearest(b, {0, b});
        const double share = sizes_[b] / (sizes_[a] + sizes_[b]);
        sizes_[a] += sizes_[b];
        for (const FrameId other : alive_) {
            if (other == a) continue;
            double& distance = at(other, a);
            // Written so that the mean of equal distances is that distance.
            distance = average_ ? distance + share * (at(other, b) - distance) : std::max(distance, at(other, b));
            if (other < a && Nearest(distance, a) < nearest_[other]) set_nearest(other, {distance, a});
        }
        find_nearest(a);
    }

    std::int64_t count_;
    bool average_;
    std::vector<double> matrix_;
    FrameIds alive_;
    Grouping parents_;
    std::vector<double> sizes_;
    std::vector<Nearest> nearest_;  ///< Itself if no cluster comes after it.
    std::set<Nearest> queue_;       ///< Of the bounds, each with its own cluster.
};

}  // namespace

std::int64_t agglomeration_bytes(std::int64_t frames) {
    const double pairs = std::min(pairs_among(frames), 0x1p58);
    return static_cast<std::int64_t>(pairs + std::min<double>(3 * pairs, 3 * batch_pairs)) * bytes_of<double>;
}

Grouping agglomerate(Distances& distances, const Options& options) {
    const double threshold = options.cutoff_angstrom ? distances.threshold(*options.cutoff_angstrom, true)
                                                     : std::numeric_limits<double>::infinity();
    return Agglomeration(distances, options.method == Method::average).run(options.clusters.value_or(1), threshold);
}

}  // namespace trajfield::cluster
