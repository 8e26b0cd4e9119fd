#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "lib/io/store.hpp"
#include "lib/sensors/recording.hpp"

namespace trajfield::sensors {

using Store = io::Store<float>;

/// One array of results: `rows` of a value for each sensor of `mask`. The rows are frames or frequencies.
struct Result {
    /// Why it is made.
    enum class Need { another_result, focus, user };

    std::string name;
    std::string field;
    RecordKind record;
    Need need;
    const Mask* mask;
    std::int64_t rows;
    std::string units = {};

    bool is_kept = false;  ///< Whether something reads it back from `store`.
    std::unique_ptr<Store> store = {};

    std::int64_t points() const { return mask->size(); }
    std::int64_t size() const { return rows * points(); }
    bool is_series() const { return record.quantity == Quantity::raw; }
    bool is_sampled() const { return is_series() || record.quantity == Quantity::final; }
    bool is_harmonic() const { return record.quantity == Quantity::amplitude || record.quantity == Quantity::phase; }
};

/// The words of `--record`.
const std::vector<std::pair<std::string_view, RecordKind>>& record_names();

/// The options, checked against the input: which sensors, which frames, and which results.
class Job {
public:
    Job(const Options& options, std::int64_t budget_bytes);
    Job(const Job&) = delete;
    Job& operator=(const Job&) = delete;

    const Options& options() const { return options_; }
    const Recording& recording() const { return recording_; }
    const Grid& grid() const { return recording_.grid(); }
    const Mask& sensors() const { return sensors_; }

    /// The frames that are used, by their place in the recording and by their step.
    io::Steps frames() const { return frames_; }
    io::Steps steps() const;

    /// Of the n-th frame that is used. It is 0 if the time step is unknown.
    double seconds(std::int64_t n) const;
    double seconds_per_frame() const { return seconds(1) - seconds(0); }

    /// The bins of k-Wave's padded transform that lie nearest to the frequencies.
    const std::vector<std::int64_t>& bins() const { return bins_; }
    std::vector<double> bin_hertz() const;

    std::deque<Result>& results() { return results_; }
    const std::deque<Result>& results() const { return results_; }
    Result& result(const std::string& field, Quantity quantity);
    const std::string& focus_field() const { return focus_field_; }

    /// The axis along which a field is to be shifted, if it is a non-staggered velocity that was not recorded.
    std::optional<int> shifted_axis(const std::string& field) const;

    /// "ux" for such a field.
    std::string recorded_name(const std::string& field) const;

private:
    void choose_sensors(std::int64_t budget_bytes);
    void choose_frames();
    void choose_bins();
    void choose_results();
    void add(const std::string& field, RecordKind record, Result::Need need);
    void add_intensities(Result::Need need);
    std::vector<std::string> components_of(const std::string& field) const;
    const Mask& domain(const std::string& name);
    void require_dt(std::string_view what) const;
    void require_nodes(std::string_view what) const;

    const Options& options_;
    Recording recording_;
    Mask sensors_;
    std::optional<Mask> domain_;
    io::Steps frames_;
    std::vector<std::int64_t> bins_;
    std::deque<Result> results_;
    std::string focus_field_;
};

/// All that the results depend on.
std::vector<std::string> input_files(const Options& options);

/// "ux_non_staggered"
std::string non_staggered_velocity(int axis);

}  // namespace trajfield::sensors
