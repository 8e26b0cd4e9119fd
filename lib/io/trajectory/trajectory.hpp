#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "kernels/runtime/range.hpp"
#include "kernels/runtime/thread_pool.hpp"
#include "lib/io/atom_set.hpp"
#include "lib/io/cell.hpp"

namespace trajfield::io {

/// `--first`, `--last` and `--step`: counted from 0 over the joined files, both ends included.
struct FrameChoice {
    std::int64_t first = 0;
    std::optional<std::int64_t> last;
    std::int64_t step = 1;
};

/// Where coordinates go: axis `a` of the k-th atom of the f-th frame read is `data[(3 * f + a) * stride + k]`.
template <class Real>
struct Planes {
    Real* data;
    std::int64_t stride;
};

/// The chosen frames of one or more files, joined in order. Frames are addressed by their place among those chosen.
class Trajectory {
public:
    /// Recognises each input by its content; `FILE.h5:/path` names a dataset or an H5MD group.
    Trajectory(const std::vector<std::string>& inputs, const FrameChoice& choice, ThreadPool& pool);

    std::int64_t frame_count() const;
    std::int64_t atom_count() const;

    /// The number of a chosen frame in the joined files.
    std::int64_t frame_number(std::int64_t frame) const;

    /// "frame 12 of 'run2.dcd'", counted within that file, for messages.
    std::string describe_frame(std::int64_t frame) const;

    /// The files read, without dataset paths.
    std::vector<std::string> paths() const;

    /// Reads `atoms` of `frames` in Å, on the pool's threads. Reading as double loses nothing of what is stored.
    /// A coordinate that is not finite is an `InputError` that names its frame and atom.
    void read(Range frames, const AtomSet& atoms, Planes<float> out) const;
    void read(Range frames, const AtomSet& atoms, Planes<double> out) const;

    std::optional<Cell> cell(std::int64_t frame) const;

    /// Keeps the scratch memory of `read`, over all its threads, within `bytes` if it can, by using fewer threads or
    /// smaller pieces. Returns what it may then use, which is more only if one stored chunk needs more.
    std::int64_t limit_scratch(std::int64_t bytes);
};

}  // namespace trajfield::io
