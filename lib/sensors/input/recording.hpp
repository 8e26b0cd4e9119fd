#pragma once

#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "lib/io/hdf5/dataset.hpp"
#include "lib/io/hdf5/packing.hpp"
#include "lib/sensors/grid/mask.hpp"
#include "lib/sensors/input/kwave.hpp"
#include "lib/sensors/input/options.hpp"

namespace trajfield::sensors {

/// How a dataset's axes are meant. That follows from the kind of file, and never from the sizes.
struct Axes {
    int time = -1;  ///< -1 for a snapshot.
    int space = 3;  ///< How many axes at the end are z, y and x, or the last of those.

    /// The x, y and z entries of a shape or a chunk's shape. Axes that are missing give 1.
    Index spatial(const io::hdf5::Shape& shape) const;
    std::int64_t frames(const io::hdf5::Shape& shape) const { return time < 0 ? 1 : shape[time]; }
    io::hdf5::Slab slab(Steps frames, const Box& box) const;

    friend bool operator==(Axes, Axes) = default;
};

/// One region of one field in one file.
struct StoredRegion {
    io::hdf5::Dataset dataset;
    io::hdf5::Packing packing;

    /// Gives what the stored numbers stand for, and NaN for those that are missing.
    void read(const io::hdf5::Slab& slab, std::span<float> out, Scratch& scratch) const;
};

/// When the peaks that the solver stored are used instead of a series.
enum class PeakUse {
    last_resort,        ///< Only if the file has no series.
    over_other_fields,  ///< If the series is not of the field that is wanted.
    over_fewer_nodes,   ///< Also if the peaks are of the whole domain, and the series only of a part of it.
};

/// What the input files hold: which fields, on which nodes, at which steps.
class Recording {
public:
    static constexpr std::int64_t most_frames = std::numeric_limits<std::int32_t>::max();

    /// One of the files.
    struct Part {
        io::hdf5::DatasetPath path;
        Range frames;
        std::int64_t stored_frames = 0;  ///< Includes frames that were never written; 0 until it is known.
    };

    /// `fields` are those that the user asked for; the first names a dataset that has no name of k-Wave's.
    Recording(const InputOptions& options, const std::vector<std::string>& fields, std::int64_t budget_bytes,
              PeakUse peak_use = PeakUse::last_resort);

    /// "'run.h5'", for messages.
    const std::string& quoted() const { return quoted_; }
    const std::vector<Part>& parts() const { return parts_; }
    const std::vector<std::string>& fields() const { return fields_; }
    bool has(const std::string& field) const { return std::ranges::count(fields_, field) > 0; }

    /// Whether the fields are p_max, p_min and their like, because the file has no series. Each is one frame.
    bool holds_only_peaks() const { return holds_only_peaks_; }

    /// The maximum or the minimum, if the name of a field's dataset says that it is a map of that.
    std::optional<Quantity> peak_in(const std::string& field) const;

    /// Whether the field goes on at the opposite side of the grid, as that of k-Wave's spectral solvers does.
    bool is_periodic() const { return is_periodic_; }

    const Grid& grid() const { return grid_; }
    const std::vector<kwave::Setting>& settings() const { return settings_; }

    /// The simulation's steps, from 1, of the frames that were written. Step k is at (k - 1) dt.
    Steps steps() const { return steps_; }
    bool has_dropped_frames() const { return has_dropped_frames_; }
    std::optional<double> dt_seconds() const { return dt_seconds_; }

    /// The nodes in the order of the stored values. If the files do not say where those lie, it numbers the values
    /// instead, and the cuboids start anywhere.
    const Mask& layout() const { return layout_; }
    const NodeIndex& index() const { return *index_; }
    bool is_kwave() const { return is_kwave_; }
    bool is_placed() const { return placed_; }

    /// Throws, naming `what`, unless the files say where the sensors lie.
    void require_placed(std::string_view what) const;

    /// These throw if the only frame may be a series in truth, or if the steps of the files do not join up.
    void require_time_axis(std::string_view what) const;
    void require_unbroken(std::string_view what) const;

    /// A frame is stored as the values of one region after another, each in a dataset of its own.
    const std::vector<Box>& regions() const { return regions_; }
    Axes axes() const { return axes_; }

    /// A field's datasets in one file, by region. Throws unless they fit.
    std::vector<StoredRegion> open(const Part& part, const std::string& field) const;

private:
    /// Whether the files say which of the simulation's steps their frames are.
    bool has_steps() const { return is_kwave_ && axes_.time >= 0 && !peak_in(fields_.front()); }

    void find_fields(const io::hdf5::File& file, const std::vector<std::string>& wanted, PeakUse peak_use);
    std::string dataset_name(const std::string& field) const;
    std::vector<std::string> dataset_names(const io::hdf5::File& file, const Part& part,
                                           const std::string& field) const;
    void choose_axes(const io::hdf5::File& file, const io::hdf5::Dataset& dataset, bool has_time_axis);
    void read_grid(const io::hdf5::File& file, const InputOptions& options);
    void read_steps(const io::hdf5::File& file, std::int64_t stored_frames);
    void place(const io::hdf5::File& file, const InputOptions& options, std::int64_t budget_bytes);
    void take_layout(Mask mask, const std::string& source);
    std::int64_t written_frames(const Part& part);
    void join_other_files(const InputOptions& options, std::int64_t budget_bytes);

    std::string quoted_;
    std::vector<Part> parts_;
    std::vector<std::string> fields_;
    std::vector<std::string> used_fields_;
    io::hdf5::UnwrittenChoice unwritten_;
    bool has_dropped_frames_ = false;
    bool is_kwave_ = false;
    bool is_periodic_ = false;
    Axes axes_;
    std::vector<Box> regions_;
    Grid grid_;
    std::vector<kwave::Setting> settings_;
    Steps steps_;
    std::optional<double> dt_seconds_;
    Mask layout_;
    std::optional<NodeIndex> index_;
    bool placed_ = true;
    bool holds_only_peaks_ = false;
    std::string doubt_of_time_axis_;
    std::string break_in_steps_;
};

}  // namespace trajfield::sensors
