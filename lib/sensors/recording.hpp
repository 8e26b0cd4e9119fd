#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lib/io/hdf5/dataset.hpp"
#include "lib/sensors/kwave.hpp"
#include "lib/sensors/mask.hpp"
#include "lib/sensors/options.hpp"

namespace trajfield::sensors {

/// How a dataset's axes are meant. That follows from the kind of file, and never from the sizes.
struct Axes {
    int time = -1;  ///< -1 for a snapshot.
    int space = 3;  ///< How many axes at the end are z, y and x, or the last of those.

    /// Of a shape, or of anything else with a value for each axis. Those that are missing are 1.
    Index spatial(const io::hdf5::Shape& shape) const;
    std::int64_t frames(const io::hdf5::Shape& shape) const { return time < 0 ? 1 : shape[time]; }
    io::hdf5::Slab slab(io::Steps frames, const Box& box) const;

    friend bool operator==(Axes, Axes) = default;
};

/// What the input files hold: which fields, on which nodes, at which steps.
class Recording {
public:
    /// One of the files.
    struct Part {
        io::hdf5::DatasetPath path;
        Range frames;
    };

    /// `fields` are those that the user asked for; the first names a dataset that has no name of k-Wave's.
    Recording(const InputOptions& options, const std::vector<std::string>& fields, std::int64_t budget_bytes);

    /// "'run.h5'", for messages.
    const std::string& quoted() const { return quoted_; }
    const std::vector<Part>& parts() const { return parts_; }
    const std::vector<std::string>& fields() const { return fields_; }
    bool has(const std::string& field) const { return std::ranges::count(fields_, field) > 0; }

    const Grid& grid() const { return grid_; }
    const std::vector<kwave::Setting>& settings() const { return settings_; }

    /// The simulation's steps, from 1, of the frames that were written. Step k is at (k - 1) dt.
    io::Steps steps() const { return steps_; }
    std::optional<double> dt_seconds() const { return dt_seconds_; }

    /// The nodes in the order of the stored values. If the files do not say where those lie, it numbers the values
    /// instead, and the cuboids start anywhere.
    const Mask& layout() const { return layout_; }
    const NodeIndex& index() const { return *index_; }
    bool is_placed() const { return placed_; }

    /// Throws unless it is, for the sake of `what`.
    void require_placed(std::string_view what) const;

    /// A frame is stored as the values of one region after another, each in a dataset of its own.
    const std::vector<Box>& regions() const { return regions_; }
    Axes axes() const { return axes_; }

    /// A field's datasets in one file, by region. Throws unless they fit.
    std::vector<io::hdf5::Dataset> open(const Part& part, const std::string& field) const;

private:
    void find_fields(const io::hdf5::File& file, const std::vector<std::string>& wanted);
    std::vector<std::string> dataset_names(const io::hdf5::File& file, const Part& part,
                                           const std::string& field) const;
    void choose_axes(const io::hdf5::File& file, const io::hdf5::Dataset& dataset, bool has_time_axis);
    void read_grid(const io::hdf5::File& file, const InputOptions& options);
    void read_steps(const io::hdf5::File& file, std::int64_t stored_frames);
    void place(const io::hdf5::File& file, const std::string& recorded_mask, std::int64_t budget_bytes);
    void take_layout(Mask mask, const std::string& source);
    void join_other_files(const InputOptions& options, std::int64_t budget_bytes);

    std::string quoted_;
    std::vector<Part> parts_;
    std::vector<std::string> fields_;
    bool is_kwave_ = false;
    Axes axes_;
    std::vector<Box> regions_;
    Grid grid_;
    std::vector<kwave::Setting> settings_;
    io::Steps steps_;
    std::optional<double> dt_seconds_;
    Mask layout_;
    std::optional<NodeIndex> index_;
    bool placed_ = true;
};

}  // namespace trajfield::sensors
