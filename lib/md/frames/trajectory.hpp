#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "kernels/runtime/range.hpp"
#include "kernels/runtime/thread_pool.hpp"
#include "lib/base/cell.hpp"
#include "lib/md/frames/frame_choice.hpp"
#include "lib/md/frames/pieces.hpp"
#include "lib/md/topology/atom_set.hpp"

namespace trajfield::md {

/// The atoms of some of a trajectory's files, in the order in which those store them.
struct StoredAtoms {
    std::shared_ptr<const Topology> topology = {};  ///< May be null.

    /// For each atom of the trajectory, its index in these files, or -1 if they lack it. Empty if it is its own.
    std::vector<std::int64_t> partners = {};
};

/// Which atom of each file is which atom of the trajectory.
struct AtomOrders {
    std::int64_t atom_count = 0;
    std::vector<StoredAtoms> orders;
    std::vector<std::size_t> order_of_file;
};

/// Some chosen frames in rising order: a range, or a list that the caller keeps.
class FrameList {
public:
    FrameList(Range frames) : range_(frames) {}  // NOLINT(google-explicit-constructor)
    FrameList(std::int64_t begin, std::int64_t end) : range_{begin, end} {}
    explicit FrameList(std::span<const std::int32_t> frames) : range_{0, std::ssize(frames)}, listed_(frames) {}

    std::int64_t size() const { return range_.size(); }
    std::int64_t operator[](std::int64_t n) const { return listed_.empty() ? range_.begin + n : listed_[n]; }

    std::int64_t count_below(std::int64_t frame) const {
        if (listed_.empty()) return std::clamp(frame, range_.begin, range_.end) - range_.begin;
        return std::ranges::lower_bound(listed_, frame) - listed_.begin();
    }

    /// A part of the list. Empty for a range.
    std::span<const std::int32_t> listed(Range places) const {
        return listed_.empty() ? listed_ : listed_.subspan(places.begin, places.size());
    }

private:
    Range range_;
    std::span<const std::int32_t> listed_;
};

/// The chosen frames of one or more files, joined in order. Frames are addressed by their place among those chosen.
class Trajectory {
public:
    Trajectory(JoinedFiles files, const FrameChoice& choice, AtomOrders atoms);

    /// For files that all have the same atoms. `FILE.h5:/path` names a dataset or an H5MD group.
    Trajectory(const std::vector<std::string>& inputs, const FrameChoice& choice, ThreadPool& pool);

    std::int64_t frame_count() const { return chosen_.stretches.back().places().end; }
    std::int64_t atom_count() const { return atoms_.atom_count; }
    const JoinedFiles& files() const { return files_; }
    const ChosenFrames& chosen() const { return chosen_; }
    const AtomOrders& atom_orders() const { return atoms_; }

    /// The number of a chosen frame in the joined files.
    std::int64_t frame_number(std::int64_t frame) const;

    /// Which of the inputs holds a chosen frame, and its number there.
    struct Place {
        std::int64_t file;
        std::int64_t frame;
    };
    Place locate(std::int64_t frame) const;

    /// "frame 12 of 'run2.dcd'", counted within that file, for messages.
    std::string describe_frame(std::int64_t frame) const;

    bool has_times() const { return chosen_.have_times; }

    /// In its file's own time, if there are times.
    double time_ps(std::int64_t frame) const;

    /// The files read, without dataset paths.
    std::vector<std::string> paths() const;

    /// How many frames each file holds, chosen or not.
    std::vector<std::int64_t> frames_in_files() const;

    /// The chosen frames that come from each file.
    std::vector<Range> chosen_by_file() const;

    /// A checksum of some coordinates of some chosen frames, as they are stored. Stored jobs depend on the numbers
    /// given.
    std::uint32_t checksum(std::int64_t most_frames, std::int64_t most_atoms, bool with_cells) const;
    std::uint32_t fingerprint() const { return checksum(32, 1024, false); }

    /// Reads `atoms` of `frames` in Å, on the pool's threads. Reading as double loses nothing of what is stored.
    /// A coordinate that is not finite is an `InputError` that names its frame and atom. Any thread may call this.
    /// Returns whether mending moved any atom.
    bool read(FrameList frames, const AtomSet& atoms, Planes<float> out) const;
    bool read(FrameList frames, const AtomSet& atoms, Planes<double> out) const;

    /// One frame: as `read` gives it, or as it is stored.
    std::vector<Point> positions(std::int64_t frame, const AtomSet& atoms) const;
    std::vector<Point> stored_positions(std::int64_t frame, const AtomSet& atoms) const;

    /// From now on `read` gives these atoms, or any part of them, made whole, if the frames have a cell. After several
    /// calls, it uses the last set that holds all the atoms asked for.
    void mend(const AtomSet& atoms);

    /// Keeps the atoms that were last named to `mend` from jumping by a cell between frames. With a `start`, each
    /// simulation begins in the image nearest that point, and else nearest the first frame.
    void prevent_jumps(const std::optional<Point>& start = std::nullopt);

    /// Whether mending also places molecules that have no contact to go by, or undoes a jump.
    bool mends_loose_molecules() const;

    /// The plan of the last `mend`, for the files with this order of atoms. Nothing if they have no cell.
    const std::optional<MendingPlan>& mending_plan(std::size_t order) const { return mendings_.back().plans[order]; }

    /// Undoes the last `mend`.
    void forget_mending() { mendings_.pop_back(); }

    /// Gives every frame this cell.
    void replace_cells(const Cell& cell) { fixed_cell_ = cell; }

    std::optional<Cell> cell(std::int64_t frame) const;

    /// Like `cell`, but a faulty cell counts as none.
    std::optional<Cell> cell_if_sound(std::int64_t frame) const;

    /// The most atoms of a frame that can only be read together.
    std::int64_t chunk_atoms() const;

    /// Keeps the scratch memory of one `read`, over all its threads, within `bytes` if it can, by using fewer threads
    /// or smaller pieces. Returns what it may then use, which is more only if one stored chunk needs more.
    std::int64_t limit_scratch(std::int64_t bytes);

private:
    struct Mending {
        AtomSet selected;
        std::vector<std::optional<MendingPlan>> plans;  ///< For each order of atoms.
        std::vector<Drift> drifts;
    };

    const Stretch& stretch_of(std::int64_t frame) const;
    const Mending* mending_for(const AtomSet& atoms) const;
    std::optional<MendingPlan> plan_for(std::size_t order, const AtomSet& atoms) const;
    Gathering gathering_for(std::size_t file, const AtomSet& atoms, const Mending* mending) const;

    template <class Real>
    bool read_planes(FrameList frames, const AtomSet& atoms, Planes<Real> out, const Mending* mending) const;
    std::vector<Point> read_points(std::int64_t frame, const AtomSet& atoms, const Mending* mending) const;

    JoinedFiles files_;
    ChosenFrames chosen_;
    AtomOrders atoms_;
    std::optional<double> dt_ps_;
    std::deque<Mending> mendings_;
    std::optional<Cell> fixed_cell_;
    std::int64_t scratch_limit_bytes_ = 0;
    std::int64_t piece_bytes_ = 0;  ///< The scratch memory that one thread aims to stay within.
    std::int64_t max_threads_ = 1;
};

/// Follows the solute through the trajectory, and finds the frames at which it is put back into the cell. Frames that
/// `--step` passes over are followed too, since the solute may go far between two that are chosen.
///
/// `anchor_in` gives the atom of a file that mending leaves as it is stored, or nothing if there is none to follow.
/// `centre_of` gives the middle of the mended solute in a chosen frame.
std::vector<Drift> find_drifts(const Trajectory& trajectory,
                               const std::function<std::optional<std::int64_t>(std::size_t file)>& anchor_in,
                               const std::function<Point(std::int64_t frame)>& centre_of, std::optional<Point> start);

}  // namespace trajfield::md
