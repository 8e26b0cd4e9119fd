#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "kernels/cluster/patch.hpp"
#include "kernels/rmsd/pairwise.hpp"
#include "lib/cluster/stored_matrix.hpp"
#include "lib/io/steps.hpp"
#include "lib/rmsd/frame_source.hpp"
#include "lib/rmsd/options.hpp"
#include "lib/run/context.hpp"
#include "lib/run/staging.hpp"

namespace trajfield::cluster {

using FrameIds = std::vector<FrameId>;

/// 0, 1, 2, ...
FrameIds all_frames(std::int64_t count);

/// The distances among frames, or of a matrix, that stay on the device. It gives them in two ways: quickly, in patches
/// of values with known margins; and exactly, for a list of pairs.
class Distances {
public:
    /// What it, and the work on a patch, takes for each pair of the largest.
    static constexpr std::int64_t bytes_per_patch_pair = 9;

    /// Both take their memory from the budget, and throw if it lacks that.
    Distances(const rmsd::FrameSource& source, io::Steps frames, rmsd::Precision precision, Context& context,
              Budget& budget);
    Distances(const StoredMatrix& matrix, Context& context, Budget& budget);

    Stream& stream() { return stream_; }
    std::int64_t frame_count() const { return exact_.frames; }
    const Exact& on_device() const { return exact_; }
    bool is_mixed() const { return mixed_.has_value(); }

    /// Whether they are known to obey the triangle inequality.
    bool is_metric() const { return !exact_.is_stored() && exact_.shape.fit_atoms == 0; }

    std::int64_t patch_side() const { return side_; }
    double seconds_per_pair() const { return seconds_per_pair_; }

    /// A distance is below the result exactly if it is below the cutoff, or if `inclusive` not above it.
    double threshold(double cutoff_angstrom, bool inclusive) const;

    std::vector<double> exact(std::span<const FramePair> pairs);

    /// Names the work that follows, which is about so many pairs at most.
    void announce(const std::string& activity, double pairs);

    /// Waits for that work, and ends its progress bar.
    void finish();

    void set_columns(FrameIds frames);
    const FrameIds& columns() const { return column_frames_; }

    /// How far rounding has moved each column's frame. Waits for the device.
    std::vector<float> column_moves();
    Tolerance tolerance(bool precise) const;

    /// Each queues the work on a patch. It is valid for that work alone.
    using Visit = std::function<void(const Patch&)>;

    /// Every pair of columns, once. The patches' rows are columns too.
    void sweep_triangle(const Visit& visit);

    /// Has the next sweep of all pairs of all frames also sum up each frame's approximate distances.
    void want_totals() { totals_ = Buffer<double>(stream_, frame_count()); }

    /// Those sums, if there has been such a sweep.
    std::optional<std::vector<double>> totals();

    /// Queues the sums of a patch into those of its rows and of its columns.
    void add_both_ways(const Patch& patch, double* sums);

    /// These frames against all the columns; if `precise`, in float64.
    void sweep(std::span<const FrameId> rows, const Visit& visit, bool precise = false);

private:
    struct Held {
        rmsd::Panel panel;
        Buffer<FrameId> frames;
    };

    void allocate(Budget& budget, std::int64_t frame_bytes, std::int64_t resident_bytes, const std::string& what);
    void load(const rmsd::FrameSource& source, io::Steps frames, std::int64_t batch_frames);
    void hold(Held& held, std::span<const FrameId> frames);
    void run(const Held& rows, Range own, std::int64_t first_row, Range columns, bool precise, const Visit& visit);

    Context& context_;
    Stream& stream_;
    Exact exact_{};
    std::int64_t side_ = 0;
    double seconds_per_pair_ = 0;

    Buffer<double> coordinates_;
    Buffer<double> mean_squares_;
    Buffer<std::byte> matrix_;
    std::optional<rmsd::Pairwise> float64_;
    std::optional<rmsd::Pairwise> mixed_;

    FrameIds column_frames_;
    Held columns_;
    Held rows_;
    Buffer<float> values_;
    Buffer<FramePair> pairs_;
    Buffer<double> measured_;
    Buffer<double> totals_;
    bool has_totals_ = false;
    std::unique_ptr<Progress> progress_;
    std::optional<Pacer> pacer_;
};

}  // namespace trajfield::cluster
