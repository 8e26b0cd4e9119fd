#pragma once

#include <array>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "lib/sensors/grid/mask.hpp"
#include "lib/sensors/input/source.hpp"
#include "lib/sensors/input/volume.hpp"

namespace trajfield::sensors {

/// What the medium's own numbers say of a node. These are the labels of the report if the user gives none.
enum class TissueKind { water = 1, soft, bone, gas };
inline constexpr std::array tissue_kind_names{"water", "soft tissue", "bone", "gas"};

/// The medium at consecutive sensors.
struct MediumValues {
    std::vector<float> sound_speed;
    std::vector<float> density;
    std::vector<float> alpha_coeff;  ///< In dB/(MHz^y cm).

    /// Both are NaN in the PML, and a label also where the volume of labels ends.
    std::vector<float> label;
    std::vector<float> kind;
};

/// The sound speed, density and absorption of a k-Wave input file, and the user's labels of its tissues.
class Medium {
public:
    static constexpr std::int64_t most_tissues = 1024;

    /// `tissues` may be empty. Reads the medium at all the sensors once, to check it and to count the tissues.
    Medium(const std::string& path, const std::string& tissues, const Grid& grid, const Mask& sensors,
           std::int64_t budget_bytes, ThreadPool& pool);

    const std::string& quoted() const { return quoted_; }
    bool absorbs() const { return absorbs_; }

    /// What `alpha_coeff` is multiplied by for the absorption in Np/m.
    double nepers_per_coefficient(double hertz) const;

    /// Throws `InputError` if the file states another time step than the solver's output does.
    void check_time_step(double dt_seconds) const;

    std::optional<Source> source() const { return read_source(file_); }
    bool has_initial_pressure() const { return has_flag("p0_source_flag"); }
    bool is_nonlinear() const { return has_flag("nonlinear_flag"); }

    /// How many sensors outside the PML have each label, and are of a kind.
    const std::map<std::int64_t, std::int64_t>& label_counts() const { return label_counts_; }
    std::int64_t count_of(TissueKind kind) const { return kind_counts_[static_cast<std::size_t>(kind)]; }

    /// The memory that `for_each_piece` takes, with some arrays of the caller's for each piece.
    std::int64_t bytes() const;

    /// Calls `visit(sensors, values)` with all the sensors in order. One between nodes takes the nearest.
    void for_each_piece(ThreadPool& pool, const std::function<void(Range, const MediumValues&)>& visit);

private:
    bool has_flag(const std::string& name) const;
    void classify(Range sensors, MediumValues& values) const;
    void check_and_count(Range sensors, const MediumValues& values);

    const Grid& grid_;
    const NodeList& nodes_;
    io::hdf5::File file_;
    std::string quoted_;
    bool absorbs_ = false;
    double alpha_power_ = 0;
    std::vector<Volume> volumes_;  ///< In the order of `MediumValues`, with the labels if the user gave some.
    std::map<std::int64_t, std::int64_t> label_counts_;
    std::array<std::int64_t, tissue_kind_names.size() + 1> kind_counts_{};
};

}  // namespace trajfield::sensors
