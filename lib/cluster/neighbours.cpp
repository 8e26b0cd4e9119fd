#include "lib/cluster/neighbours.hpp"

#include <limits>

#include "kernels/cluster/launch.hpp"

namespace trajfield::cluster {

Neighbours::Neighbours(Distances& distances, double threshold)
    : distances_(distances),
      stream_(distances.stream()),
      threshold_(threshold),
      bits_(stream_, distances.patch_side() * distances.patch_side() / strip_rows),
      doubts_(stream_, distances.patch_side() * distances.patch_side()),
      doubt_count_(stream_, 1),
      edge_count_(stream_, 1),
      counts_(stream_, distances.frame_count()) {}

void Neighbours::mark(const Patch& patch) {
    const PlaceList doubts{doubts_.device(), doubts_.size(), doubt_count_.device()};
    const auto nearest = static_cast<float>(threshold_);
    const float above = std::nextafter(nearest, std::numeric_limits<float>::infinity());
    stream_.fill(doubt_count_.device(), 0, doubt_count_.bytes());
    launch(stream_, patch.strip_count(), MarkNear{patch, std::nextafter(nearest, 0.0F), above, bits_.device(), doubts});
    launch(stream_, SettleDoubts::teams,
           SettleDoubts{patch, distances_.on_device(), threshold_, bits_.device(), doubts});
}

Neighbours::Counts Neighbours::tally(std::optional<std::span<const FrameId>> rows, std::int64_t most_edges) {
    Counts counts{std::vector<std::int32_t>(distances_.columns().size()), {}};
    const std::int64_t bytes = std::ssize(counts.by_column) * bytes_of<std::int32_t>;
    const Buffer<FramePair> edges(stream_, most_edges);
    stream_.fill(counts_.device(), 0, bytes);
    stream_.fill(edge_count_.device(), 0, edge_count_.bytes());
    const auto visit = [&](const Patch& patch) {
        mark(patch);
        launch(
            stream_, patch.strip_count(),
            CountColumns{patch, bits_.device(), counts_.device(), {edges.device(), most_edges, edge_count_.device()}});
        const CountRows by_row{patch, bits_.device(), counts_.device()};
        if (!rows) launch(stream_, by_row.count(), by_row);
    };
    rows ? distances_.sweep(*rows, visit) : distances_.sweep_triangle(visit);

    stream_.copy(counts.by_column.data(), counts_.device(), bytes);
    const std::int64_t found = edge_count_.to_vector(stream_).front();
    if (most_edges > 0 && found <= most_edges) {
        stream_.copy(counts.edges.emplace(found).data(), edges.device(), found * bytes_of<FramePair>);
        stream_.synchronize();
    }
    return counts;
}

Neighbours::Counts Neighbours::count_among_columns(std::int64_t most_edges) {
    Counts counts = tally(std::nullopt, most_edges);
    for (std::int32_t& count : counts.by_column) ++count;
    return counts;
}

Neighbours::Counts Neighbours::count(std::span<const FrameId> rows, std::int64_t most_edges) {
    return tally(rows, most_edges);
}

FrameIds Neighbours::join(const std::vector<std::uint8_t>& is_core) {
    const FrameIds frames = all_frames(distances_.frame_count());
    const auto cores = Buffer<std::uint8_t>::from(stream_, is_core);
    const auto parents = Buffer<FrameId>::from(stream_, frames);
    stream_.fill(counts_.device(), none & 0xff, counts_.bytes());
    distances_.set_columns(frames);
    distances_.sweep_triangle([&](const Patch& patch) {
        mark(patch);
        launch(stream_, patch.strip_count(),
               JoinNear{patch, bits_.device(), cores.device(), {parents.device()}, counts_.device()});
    });

    FrameIds roots = parents.to_vector(stream_);
    for (FrameId& root : roots) root = roots[root];
    const FrameIds lowest_core = counts_.to_vector(stream_);
    for (const FrameId frame : frames) {
        if (is_core[frame] == 0) roots[frame] = lowest_core[frame] == none ? none : roots[lowest_core[frame]];
    }
    return roots;
}

}  // namespace trajfield::cluster
