#pragma once

#include "lib/cluster/distances.hpp"
#include "lib/cluster/options.hpp"

namespace trajfield::cluster {

/// For each frame, a frame that stands for its cluster, or `noise`. With GROMOS and k-centres that is the centre.
using Grouping = FrameIds;
inline constexpr FrameId noise = -1;

inline double pairs_among(std::int64_t frames) {
    return static_cast<double>(frames) * static_cast<double>(frames - 1) / 2;
}

/// `budget` is what is left for a list of the near pairs.
Grouping gromos(Distances& distances, const Options& options, const Budget& budget);

/// Single linkage at a cutoff is this with a `min_samples` of 1.
Grouping dbscan(Distances& distances, double cutoff_angstrom, std::int64_t min_samples);

Grouping k_centres(Distances& distances, const Options& options);
Grouping single_linkage(Distances& distances, std::int64_t clusters);

/// Average or complete. It holds the whole matrix on the host.
Grouping agglomerate(Distances& distances, const Options& options);
std::int64_t agglomeration_bytes(std::int64_t frames);

}  // namespace trajfield::cluster
