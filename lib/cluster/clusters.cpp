#include "lib/cluster/clusters.hpp"

#include <numeric>

#include "kernels/cluster/launch.hpp"

namespace trajfield::cluster {
namespace {

/// Approximate sums rule out most members, and exact ones decide among the rest.
class MedoidSearch {
public:
    MedoidSearch(Distances& distances, const Clusters& clusters)
        : distances_(distances), clusters_(clusters), sums_(distances.stream(), distances.frame_count()) {}

    std::vector<Medoid> run() {
        double pairs = 0;
        for (std::int64_t cluster = 0; cluster < clusters_.count(); ++cluster) {
            medoids_.push_back({clusters_.members(cluster).front()});
            pairs += pairs_among(clusters_.size(cluster));
        }
        distances_.announce("finding medoids", pairs);
        // Below this, a cluster's pairs take less time than the launches of a sweep would.
        const std::int64_t few = std::max<std::int64_t>(distances_.patch_side() / 64, 16);
        for (std::int64_t cluster = 0; cluster < clusters_.count() && clusters_.size(cluster) > 1; ++cluster) {
            const auto members = clusters_.members(cluster);
            FrameIds candidates(members.begin(), members.end());
            if (std::ssize(members) > few) shortlist(candidates);
            for (const FrameId candidate : candidates) {
                // Among copies of one frame none can be ruled out, but none does better than the first.
                if (cluster == best_cluster_ && best_sum_ == 0) break;
                waiting_.emplace_back(cluster, candidate);
                for (const FrameId member : members) pairs_.push_back({candidate, member});
                if (std::ssize(pairs_) >= distances_.patch_side() * distances_.patch_side() / 32) settle();
            }
        }
        settle();
        return medoids_;
    }

private:
    /// A candidate's sum of distances to the members lies between the two.
    struct Bounds {
        double low;
        double high;
    };

    void shortlist(FrameIds& candidates) {
        const FrameIds members = candidates;
        const auto totals = 3 * std::ssize(members) > 2 * distances_.frame_count() ? distances_.totals() : std::nullopt;
        keep_possible(candidates, totals ? by_difference(members, *totals) : by_sweep(members));
        if (!distances_.is_mixed() || candidates.size() <= 16) return;
        distances_.set_columns(members);
        const auto sums = summed(std::ssize(candidates), [&] {
            distances_.sweep(
                candidates,
                [&](const Patch& patch) {
                    launch(distances_.stream(), patch.rows.count, SumRows{patch, sums_.device()});
                },
                true);
        });
        std::vector<Bounds> bounds(sums.size());
        std::ranges::transform(sums, bounds.begin(),
                               [&](double sum) { return around(sum, std::ssize(members), 0, true); });
        keep_possible(candidates, bounds);
    }

    template <class Sweep>
    std::vector<double> summed(std::int64_t count, Sweep sweep) {
        std::vector<double> sums(count);
        distances_.stream().fill(sums_.device(), 0, count * bytes_of<double>);
        sweep();
        distances_.stream().copy(sums.data(), sums_.device(), count * bytes_of<double>);
        distances_.stream().synchronize();
        return sums;
    }

    /// `moved` is how far rounding has moved the two frames of all the terms together.
    Bounds around(double sum, std::int64_t terms, double moved, bool precise = false) const {
        const Tolerance tolerance = distances_.tolerance(precise);
        const double margin = moved + static_cast<double>(terms) * tolerance.angstrom + tolerance.share * sum;
        return {sum - margin, sum + margin};
    }

    /// Of sums of each column over all the columns.
    std::vector<Bounds> over_columns(const std::vector<double>& sums, const std::vector<float>& moves) const {
        const double all_moves = std::accumulate(moves.begin(), moves.end(), 0.0);
        std::vector<Bounds> bounds(sums.size());
        std::ranges::transform(sums, moves, bounds.begin(), [&](double sum, double move) {
            return around(sum, std::ssize(sums), all_moves + static_cast<double>(sums.size()) * move);
        });
        return bounds;
    }

    std::vector<Bounds> by_sweep(const FrameIds& members) {
        distances_.set_columns(members);
        const auto sums = summed(std::ssize(members), [&] {
            distances_.sweep_triangle([&](const Patch& patch) { distances_.add_both_ways(patch, sums_.device()); });
        });
        return over_columns(sums, distances_.column_moves());
    }

    /// For a cluster of most frames it is quicker to take the distances to the others from those to all.
    std::vector<Bounds> by_difference(const FrameIds& members, const std::vector<double>& totals) {
        distances_.set_columns(all_frames(distances_.frame_count()));
        const std::vector<float> moves = distances_.column_moves();
        FrameIds others;
        std::ranges::set_difference(distances_.columns(), members, std::back_inserter(others));
        const auto outside = summed(distances_.frame_count(), [&] {
            distances_.sweep(others, [&](const Patch& patch) {
                launch(distances_.stream(), patch.strip_count(), SumColumns{patch, sums_.device()});
            });
        });
        double other_moves = 0;
        for (const FrameId other : others) other_moves += moves[other];
        const std::vector<Bounds> whole = over_columns(totals, moves);
        std::vector<Bounds> bounds(members.size());
        std::ranges::transform(members, bounds.begin(), [&](FrameId frame) {
            const double moved = other_moves + static_cast<double>(others.size()) * moves[frame];
            const Bounds part = around(outside[frame], std::ssize(others), moved);
            return Bounds{whole[frame].low - part.high, whole[frame].high - part.low};
        });
        return bounds;
    }

    static void keep_possible(FrameIds& candidates, const std::vector<Bounds>& bounds) {
        const double best = std::ranges::min(bounds, {}, &Bounds::high).high;
        std::size_t kept = 0;
        for (std::size_t i = 0; i < bounds.size(); ++i) {
            if (!(bounds[i].low > best)) candidates[kept++] = candidates[i];
        }
        candidates.resize(kept);
    }

    void settle() {
        const std::vector<double> exact = distances_.exact(std::exchange(pairs_, {}));
        auto next = exact.begin();
        for (const auto& [cluster, candidate] : std::exchange(waiting_, {})) {
            const std::span own(next, clusters_.size(cluster));
            next += std::ssize(own);
            const double sum = std::accumulate(own.begin(), own.end(), 0.0);
            // Sums that are equal may differ by the rounding of their terms.
            const double slack =
                distances_.on_device().is_stored() ? 0 : static_cast<double>(own.size()) * grid_angstrom;
            if (cluster == best_cluster_ && sum >= best_sum_ - slack) continue;
            best_cluster_ = cluster;
            best_sum_ = sum;
            medoids_[cluster] = {candidate, sum / static_cast<double>(own.size() - 1), std::ranges::max(own)};
        }
    }

    Distances& distances_;
    const Clusters& clusters_;
    Buffer<double> sums_;
    std::vector<Medoid> medoids_;
    std::vector<std::pair<std::int64_t, FrameId>> waiting_;  ///< Candidates, in order, whose pairs are listed.
    std::vector<FramePair> pairs_;
    std::int64_t best_cluster_ = -1;
    double best_sum_ = 0;
};

}  // namespace

Clusters::Clusters(const Grouping& grouping) : labels_(grouping.size(), noise) {
    std::vector<std::int64_t> sizes(grouping.size());
    for (const FrameId leader : grouping) {
        if (leader != noise && sizes[leader]++ == 0) leaders_.push_back(leader);
    }
    std::ranges::stable_sort(leaders_, std::greater(), [&](FrameId leader) { return sizes[leader]; });
    std::vector<std::int32_t> label_of(grouping.size());
    for (const FrameId leader : leaders_) {
        label_of[leader] = static_cast<std::int32_t>(starts_.size() - 1);
        starts_.push_back(starts_.back() + sizes[leader]);
    }
    members_.resize(starts_.back());
    std::vector<std::int64_t> next = starts_;
    for (FrameId frame = 0; frame < std::ssize(grouping); ++frame) {
        if (grouping[frame] == noise) continue;
        labels_[frame] = label_of[grouping[frame]];
        members_[next[labels_[frame]]++] = frame;
    }
}

std::vector<Medoid> find_medoids(Distances& distances, const Clusters& clusters) {
    return MedoidSearch(distances, clusters).run();
}

}  // namespace trajfield::cluster
