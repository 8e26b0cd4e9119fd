#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "kernels/runtime/range.hpp"
#include "kernels/runtime/thread_pool.hpp"
#include "lib/io/atom_set.hpp"
#include "lib/io/cell.hpp"
#include "lib/io/open_files.hpp"
#include "lib/io/trajectory/format.hpp"

namespace trajfield::io {

class Mender;
class SplitWatch;

/// `--first`, `--last` and `--step`: counted from 0 over the joined files, both ends included.
struct FrameChoice {
    std::int64_t first = 0;
    std::optional<std::int64_t> last;
    std::int64_t step = 1;
};

/// The chosen frames of one or more files, joined in order. Frames are addressed by their place among those chosen.
class Trajectory {
public:
    /// Recognises each input by its content; `FILE.h5:/path` names a dataset or an H5MD group.
    Trajectory(const std::vector<std::string>& inputs, const FrameChoice& choice, ThreadPool& pool);
    ~Trajectory();
    Trajectory(Trajectory&& other) noexcept;
    Trajectory& operator=(Trajectory&& other) noexcept;

    std::int64_t frame_count() const { return chosen_.count; }
    std::int64_t atom_count() const { return files_.front().summary.atom_count; }

    const TrajectorySummary& first_file() const { return files_.front().summary; }

    /// The number of a chosen frame in the joined files.
    std::int64_t frame_number(std::int64_t frame) const { return chosen_.at(frame); }

    /// Which of the inputs holds a chosen frame, and its number there.
    struct Place {
        std::int64_t file;
        std::int64_t frame;
    };
    Place locate(std::int64_t frame) const;

    /// "frame 12 of 'run2.dcd'", counted within that file, for messages.
    std::string describe_frame(std::int64_t frame) const;

    /// The files read, without dataset paths.
    std::vector<std::string> paths() const;

    /// Reads `atoms` of `frames` in Å, on the pool's threads. Reading as double loses nothing of what is stored.
    /// A coordinate that is not finite is an `InputError` that names its frame and atom. Any thread may call this.
    void read(Range frames, const AtomSet& atoms, Planes<float> out) const;
    void read(Range frames, const AtomSet& atoms, Planes<double> out) const;

    /// The same, whatever the next two have asked for.
    void read_as_stored(Range frames, const AtomSet& atoms, Planes<double> out) const;

    /// Has `read` mend the atoms that `mender` was made for, or any part of them. Of several menders, that of the very
    /// atoms read is used, or else the first that has them all.
    void mend_with(Mender mender);

    /// Has `read` warn, once, if the atoms that `watch` was made for look split.
    void watch_with(SplitWatch watch);

    /// Gives every frame this cell.
    void replace_cells(const Cell& cell) { fixed_cell_ = cell; }

    /// The most atoms of a frame that are stored so that they can only be read together.
    std::int64_t chunk_atoms() const;

    std::optional<Cell> cell(std::int64_t frame) const;

    /// Keeps the scratch memory of one `read`, over all its threads, within `bytes` if it can, by using fewer threads
    /// or smaller pieces. Returns what it may then use, which is more only if one stored chunk needs more.
    std::int64_t limit_scratch(std::int64_t bytes);

private:
    struct Boundary;

    struct File {
        std::string input;
        TrajectorySummary summary;
        std::int64_t first_frame = 0;  ///< In the joined files.
    };

    /// The index of the file that holds a chosen frame.
    std::size_t file_of(std::int64_t frame) const;

    /// Opens it again if it is no longer among the few that are kept open.
    std::shared_ptr<const TrajectoryFile> opened(std::size_t file) const;

    template <class Real>
    void read_planes(Range frames, const AtomSet& atoms, Planes<Real> out, const Mender* mender) const;

    template <class Real>
    void warn_if_split(Range frames, const AtomSet& atoms, Planes<Real> planes) const;

    ThreadPool* pool_;
    std::vector<File> files_;
    Steps chosen_;
    std::unique_ptr<OpenFiles<TrajectoryFile>> open_files_;
    std::unique_ptr<Boundary> boundary_;
    std::optional<Cell> fixed_cell_;
    std::int64_t scratch_limit_bytes_ = 0;
    std::int64_t piece_bytes_ = 0;  ///< The scratch memory that one thread aims to stay within.
    std::int64_t max_threads_ = 1;
};

}  // namespace trajfield::io
