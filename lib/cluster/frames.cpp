#include "lib/cluster/frames.hpp"

#include "kernels/runtime/error.hpp"

namespace trajfield::cluster {

Frames::Frames(const Options& options, ThreadPool& pool) {
    if (!options.matrix.empty()) matrix.emplace(options.matrix);
    if (matrix && options.rmsd.trajectory.inputs.empty()) return;
    inputs.emplace(options.rmsd, pool, !matrix);
    constexpr std::int64_t most_frames = 2'000'000'000;
    if (count() > most_frames) {
        throw InputError("there are {} frames, and the limit is {}; use fewer with --step", count(), most_frames);
    }
    if (!matrix) return;
    const std::vector<std::int64_t>& stored = matrix->frame_numbers();
    bool same = trajectory()->frame_count() == count();
    for (std::int64_t frame = 0; same && frame < std::ssize(stored); ++frame) same = stored[frame] == number(frame);
    if (same) return;
    throw InputError(
        "{} is of {} frames{}, but the trajectory gives {}, from {} to {}; pass the files, --first, --last and --step "
        "that it was made with",
        matrix->quoted(), count(), stored.empty() ? "" : fmt::format(", from {} to {}", stored.front(), stored.back()),
        trajectory()->frame_count(), number(0), number(trajectory()->frame_count() - 1));
}

std::int64_t Frames::number(std::int64_t frame) const {
    if (inputs) return trajectory()->frame_number(frame);
    return matrix->frame_numbers().empty() ? frame : matrix->frame_numbers()[frame];
}

std::vector<std::string> Frames::paths() const {
    std::vector<std::string> all = inputs ? inputs->paths() : std::vector<std::string>();
    if (matrix) all.push_back(matrix->path());
    return all;
}

}  // namespace trajfield::cluster
