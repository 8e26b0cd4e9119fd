// DBSCAN, k-centres and single linkage: none needs more than a few numbers for each frame.

#include "lib/cluster/methods.hpp"

#include <spdlog/spdlog.h>

#include <limits>

#include "kernels/cluster/launch.hpp"
#include "lib/cluster/neighbours.hpp"

namespace trajfield::cluster {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

struct Link {
    double distance = infinity;
    FrameId first = 0;
    FrameId second = 0;

    friend auto operator<=>(const Link&, const Link&) = default;
};

/// The shortest link out of each group, by the frame that stands for it.
std::vector<Link> shortest_exits(Distances& distances, const Grouping& groups) {
    Stream& stream = distances.stream();
    const auto device_groups = Buffer<FrameId>::from(stream, groups);
    const auto bounds = Buffer<std::int32_t>::from(
        stream, std::vector<std::int32_t>(groups.size(), ordered_bits(std::numeric_limits<float>::infinity())));
    const Buffer<std::int32_t> places(stream, distances.patch_side() * distances.patch_side());
    const Buffer<std::int64_t> count(stream, 1);

    std::vector<Link> exits(groups.size());
    const auto measure = [&](const Patch& patch, Range piece) {
        std::vector<std::int32_t> found(piece.size());
        stream.copy(found.data(), places.device() + piece.begin, piece.size() * bytes_of<std::int32_t>);
        stream.synchronize();
        std::vector<FramePair> pairs(found.size());
        std::ranges::transform(found, pairs.begin(), [&](std::int32_t place) {
            return FramePair{patch.rows.first + place / patch.columns.count,
                             patch.columns.first + place % patch.columns.count};
        });
        const std::vector<double> exact = distances.exact(pairs);
        for (std::size_t n = 0; n < pairs.size(); ++n) {
            const Link link{exact[n], pairs[n].first, pairs[n].second};
            for (const FrameId end : {link.first, link.second}) exits[groups[end]] = std::min(exits[groups[end]], link);
        }
    };
    distances.sweep_triangle([&](const Patch& patch) {
        stream.fill(count.device(), 0, count.bytes());
        for (const std::int64_t capacity : {std::int64_t{0}, places.size()}) {
            const PlaceList candidates{places.device(), capacity, count.device()};
            launch(stream, patch.strip_count(), FindExits{patch, device_groups.device(), bounds.device(), candidates});
        }
        for_each_piece({0, count.to_vector(stream).front()}, places.size() / 32,
                       [&](Range piece) { measure(patch, piece); });
    });
    return exits;
}

void flatten(Grouping& parents) {
    for (FrameId& parent : parents) parent = parents[parent];
}

}  // namespace

Grouping dbscan(Distances& distances, double cutoff_angstrom, std::int64_t min_samples) {
    Neighbours neighbours(distances, distances.threshold(cutoff_angstrom, true));
    std::vector<std::uint8_t> is_core(distances.frame_count(), 1);
    if (min_samples > 1) {
        distances.announce("counting neighbours", pairs_among(distances.frame_count()));
        distances.set_columns(all_frames(distances.frame_count()));
        std::ranges::transform(neighbours.count_among_columns().by_column, is_core.begin(),
                               [&](std::int32_t count) { return count >= min_samples ? 1 : 0; });
    }
    distances.announce("joining", pairs_among(distances.frame_count()));
    Grouping groups = neighbours.join(is_core);
    std::ranges::replace(groups, Neighbours::none, noise);
    return groups;
}

// Gonzalez, Theor. Comput. Sci. 38, 293 (1985): the next centre is the frame farthest from all so far.
Grouping k_centres(Distances& distances, const Options& options) {
    const std::int64_t count = distances.frame_count();
    const std::int64_t most = options.clusters.value_or(count);
    const double enough = options.cutoff_angstrom ? distances.threshold(*options.cutoff_angstrom, true) : 0;
    distances.announce("finding centres", static_cast<double>(count) * static_cast<double>(most));
    Grouping centres(count, 0);
    std::vector<double> reach(count, infinity);
    std::vector<double> apart(count, 0);  // From the newest centre, for those before it.
    std::vector<FramePair> earlier;
    for (FrameId centre = 0;;) {
        for (FramePair& pair : earlier) pair.second = centre;
        const std::vector<double> between = distances.is_metric() ? distances.exact(earlier) : std::vector<double>();
        for (std::size_t n = 0; n < between.size(); ++n) apart[earlier[n].first] = between[n];
        earlier.push_back({centre, centre});

        // A frame that is nearer to its centre than half the way to the new one cannot change over.
        std::vector<FramePair> pairs;
        for (FrameId frame = 0; frame < count; ++frame) {
            if (2 * reach[frame] + 1e-8 >= apart[centres[frame]]) pairs.push_back({frame, centre});
        }
        const std::vector<double> exact = distances.exact(pairs);
        for (std::size_t n = 0; n < pairs.size(); ++n) {
            const FrameId frame = pairs[n].first;
            if (std::pair(exact[n], centre) >= std::pair(reach[frame], centres[frame])) continue;
            reach[frame] = exact[n];
            centres[frame] = centre;
        }
        centre = static_cast<FrameId>(std::ranges::max_element(reach) - reach.begin());
        if (std::ssize(earlier) == most || reach[centre] < enough) return centres;
        if (reach[centre] > 0) continue;
        spdlog::warn("only {} of the frames differ, so there are no more clusters than that", earlier.size());
        return centres;
    }
}

// Borůvka's minimum spanning tree: each pass joins every group to its nearest, and so at least halves their number.
Grouping single_linkage(Distances& distances, std::int64_t clusters) {
    const std::int64_t count = distances.frame_count();
    distances.set_columns(all_frames(count));
    Grouping groups = all_frames(count);
    std::vector<Link> tree;
    while (std::ssize(tree) < count - 1) {
        distances.announce(fmt::format("linking {} groups", count - std::ssize(tree)), pairs_among(count));
        const Forest forest{groups.data()};
        for (const Link& link : shortest_exits(distances, groups)) {
            if (forest.root(link.first) == forest.root(link.second)) continue;
            forest.join(link.first, link.second);
            tree.push_back(link);
        }
        flatten(groups);
    }
    std::ranges::sort(tree, std::less());
    groups = all_frames(count);
    for (const Link& link : std::span(tree).first(count - clusters))
        Forest{groups.data()}.join(link.first, link.second);
    flatten(groups);
    return groups;
}

}  // namespace trajfield::cluster
