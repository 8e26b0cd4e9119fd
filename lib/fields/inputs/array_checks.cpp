#include "lib/fields/inputs/array_checks.hpp"

#include <algorithm>
#include <functional>

#include "kernels/runtime/error.hpp"
#include "lib/io/hdf5/written.hpp"

namespace trajfield::fields {
namespace {

using io::hdf5::Dataset;

constexpr std::string_view as_fill_values = "--keep-unwritten to read the fill value there";

struct FileTimes {
    std::vector<double> times;
    std::string units;
    bool may_be_temperature = false;  ///< It is called `t`.

    /// How many times there are before a tail of zeros or NaN. Nothing unless those rise.
    std::optional<std::int64_t> written_count() const {
        const auto last = std::ranges::adjacent_find(times, [](double a, double b) { return !(a < b); });
        if (last == times.end()) return std::ssize(times);
        const bool rest_is_blank =
            std::all_of(last + 1, times.end(), [](double time) { return !(std::abs(time) > 0); });
        return rest_is_blank && *last > 0 ? std::optional<std::int64_t>(last + 1 - times.begin()) : std::nullopt;
    }
};

/// A dataset with a time for each step of the array: beside it, or at the root.
std::optional<FileTimes> times_beside(const io::hdf5::File& file, const StoredArray& array) {
    for (const std::string& group : {array.object.substr(0, array.object.rfind('/') + 1), std::string("/")}) {
        for (const std::string name : {"time", "Time", "times", "t"}) {
            if (!file.has_dataset(group + name)) continue;
            const Dataset dataset(file, group + name);
            const Shape& shape = dataset.shape();
            const std::int64_t lead = io::hdf5::was_left_open(dataset.file()) ? most_steps_ahead : 0;
            if (!dataset.type().is_number() || shape.empty() || point_count(shape) != shape[0] ||
                shape[0] < array.shape[0] || shape[0] > array.shape[0] + lead) {
                continue;
            }
            io::hdf5::Slab slab = io::hdf5::whole_slab(shape);
            slab[0].count = array.shape[0];
            FileTimes clock{dataset.read<double>(slab), file.stated_units(group + name)};
            io::hdf5::Packing::of(file, group + name, dataset).unpack<double>(clock.times, NAN);
            // `t` may as well be a temperature, so it must rise up to where it was last written.
            if (name != "t" || clock.written_count()) return clock;
        }
    }
    return std::nullopt;
}

std::int64_t written_snapshots(const io::hdf5::File& file, const Dataset& dataset, const StoredArray& array,
                               io::hdf5::UnwrittenChoice choice) {
    if (array.shape[0] == 0) return 0;
    dataset.require_stored();
    const std::optional<FileTimes> clock = times_beside(file, array);
    const std::int64_t timed = clock ? clock->written_count().value_or(array.shape[0]) : array.shape[0];
    const auto written = io::hdf5::written_steps(dataset, 0, timed < array.shape[0]);
    if (written.hole && *written.hole < array.shape[0]) {
        throw InputError("snapshot {} of {} was never written, though later ones were; write it again, or give {}",
                         *written.hole, array.quoted(), as_fill_values);
    }
    // The writer may have stopped between a snapshot and its time.
    if (written.count == timed + 1) return timed;
    if (written.count < array.shape[0]) return written.count;
    return std::min(io::hdf5::steps_before_blank_end(file, array.object, clock && timed == array.shape[0], choice),
                    array.shape[0]);
}

/// For an array that is taken as one snapshot. Chunks may be missing from a sparse field, but not the whole end of what
/// looks like a series.
bool is_written(const io::hdf5::File& file, const Dataset& dataset, const StoredArray& array, bool may_be_series) {
    dataset.require_stored();
    if (!io::hdf5::has_storage(dataset)) return false;
    const auto refuse = [&](std::int64_t count) {
        throw InputError(
            "only the first {} of the {} entries along the first axis of {} were ever written; give --time-axis 0 if "
            "that axis is time, or {}",
            count, dataset.shape()[0], dataset.quoted(), as_fill_values);
    };
    const Shape& shape = dataset.shape();
    if (shape.empty()) return true;
    if (dataset.storage() == io::hdf5::Storage::chunked &&
        (shape.size() >= 4 || dataset.is_unlimited(0) || io::hdf5::was_left_open(dataset.file()))) {
        const auto written = io::hdf5::written_steps(dataset, 0);
        if (written.is_dense && round_up(written.count, dataset.chunk_shape()[0]) < shape[0]) refuse(written.count);
    }
    if (may_be_series) {
        const std::int64_t count = io::hdf5::entries_before_blank_end(file, array.object);
        if (count < shape[0]) refuse(count);
    }
    return true;
}

/// Whether a lone array has a first axis beyond those of space, which is too long to be that of components.
bool looks_like_series(const ArraySeries& series) {
    const StoredArray& array = series.arrays.front();
    return series.arrays.size() == 1 && array.shape.size() >= 4 && array.shape[0] > 9 && !array.is_spectral;
}

/// A single number of this name: an attribute of `owner`, or a dataset in it if it is a group.
std::optional<FileTimes> time_called(const std::string& name, const io::hdf5::File& file, const std::string& owner) {
    const auto attribute = file.attribute(owner, name);
    if (attribute && attribute->type != "string" && attribute->values.size() == 1)
        return FileTimes{{file.number_attribute(owner, name).value_or(0)}, "", name == "t"};
    if (!owner.ends_with('/') || !file.has_dataset(owner + name)) return std::nullopt;
    const Dataset dataset(file, owner + name);
    if (!dataset.type().is_number() || point_count(dataset.shape()) != 1) return std::nullopt;
    FileTimes clock{dataset.read<double>(io::hdf5::whole_slab(dataset.shape())), file.stated_units(owner + name),
                    name == "t"};
    io::hdf5::Packing::of(file, owner + name, dataset).unpack<double>(clock.times, NAN);
    return clock;
}

/// The time of an array that is one snapshot: the nearest number called `time` on it or its group, or else `t`. The
/// root's counts only if the array `is_alone` in its file.
std::optional<FileTimes> time_beside(const io::hdf5::File& file, const StoredArray& array, bool is_alone) {
    std::vector<std::string> owners{array.object, array.object.substr(0, array.object.rfind('/') + 1)};
    if (is_alone) owners.emplace_back("/");
    for (const std::string& owner : owners) {
        for (const std::string name : {"time", "Time"}) {
            if (auto clock = time_called(name, file, owner)) return clock;
        }
    }
    for (const std::string& owner : owners) {
        if (auto clock = time_called("t", file, owner)) return clock;
    }
    return std::nullopt;
}

/// Whether the writer chose an ordinary number to fill it with, and so may have meant a constant field.
bool is_filled_on_purpose(const Dataset& dataset, const StoredArray& array) {
    const std::optional<double> fill = dataset.fill_value();
    return fill && *fill != 0 && std::abs(*fill) < 1e30 && array.packing.markers.empty();
}

}  // namespace

std::vector<Unwritten> find_unwritten(const ArraySeries& series, io::hdf5::UnwrittenChoice choice) {
    std::vector<Unwritten> found;
    const StoredArray* empty = nullptr;  // The first of which nothing was written.
    for (const StoredArray& array : series.arrays) {
        const auto count_written = [&](const io::hdf5::File& file, const Dataset& dataset) -> std::int64_t {
            if (series.has_time_axis && !array.shape.empty()) return written_snapshots(file, dataset, array, choice);
            return is_written(file, dataset, array, looks_like_series(series)) ||
                           (series.arrays.size() == 1 && is_filled_on_purpose(dataset, array))
                       ? 1
                       : 0;
        };
        const std::int64_t count = series.snapshots_in(array);
        const bool is_sure =
            array.object.empty() || (array.is_contiguous && !series.has_time_axis && !looks_like_series(series));
        const std::int64_t written = is_sure ? count : series.with_dataset(array, count_written);
        if (written > 0 && empty != nullptr) {
            throw InputError("{} was never written, though the later {} was; leave its file out, or give {}",
                             empty->quoted(), array.quoted(), as_fill_values);
        }
        if (written == count) continue;
        if (written == 0 && empty == nullptr) empty = &array;
        found.push_back({{array.first_snapshot + written, array.first_snapshot + count}, array.quoted()});
    }
    if (empty != nullptr && empty->first_snapshot == 0) {
        throw InputError("{} was never written; check that the run got that far, or give {}", empty->quoted(),
                         as_fill_values);
    }
    return found;
}

std::vector<double> find_times_in_files(const ArraySeries& series) {
    std::vector<double> times;
    std::string first_units;
    for (const StoredArray& array : series.arrays) {
        if (array.object.empty() || (series.has_time_axis && array.shape.empty())) return {};
        const bool is_alone = (&array == &series.arrays.front() || (&array - 1)->path != array.path) &&
                              (&array == &series.arrays.back() || (&array + 1)->path != array.path);
        const auto clock = series.with_dataset(array, [&](const io::hdf5::File& file, const Dataset&) {
            return series.has_time_axis ? times_beside(file, array) : time_beside(file, array, is_alone);
        });
        if (!clock) return {};
        if (clock->may_be_temperature && !times.empty() && !(clock->times.front() >= times.back())) return {};
        if (times.empty()) first_units = clock->units;
        if (clock->units != first_units) {
            throw InputError(
                "the times of {} are in '{}' but those of {} in '{}', so the snapshots cannot be weighed; give "
                "--time-weights equal if they are evenly spaced",
                series.arrays.front().quoted(), first_units, array.quoted(), clock->units);
        }
        times.insert(times.end(), clock->times.begin(), clock->times.end());
    }
    return times;
}

void require_equal_arrays(const ArraySeries& series) {
    const StoredArray& first = series.arrays.front();
    const auto are_same = [](double a, double b) { return a == b || (std::isnan(a) && std::isnan(b)); };
    const auto refuse = [&](const StoredArray& other) {
        throw InputError(
            "{} and {} have no time axis, so one would serve for all snapshots, but they differ; take each file in a "
            "run of its own, or name the one to use as in OTHER_NAME={}:{}",
            first.quoted(), other.quoted(), first.path, first.object);
    };
    if (series.arrays.size() == 1) return;
    Scratch scratch;
    for_each_piece({0, point_count(first.shape)}, 1 << 20, [&](Range piece) {
        std::vector<double> wanted(piece.size());
        std::vector<double> found(piece.size());
        series.read(first, piece, {0, ElementType::float64, wanted.data()}, scratch);
        for (const StoredArray& other : std::span(series.arrays).subspan(1)) {
            if (other.shape != first.shape) refuse(other);
            series.read(other, piece, {0, ElementType::float64, found.data()}, scratch);
            if (!std::ranges::equal(wanted, found, are_same)) refuse(other);
        }
    });
}

}  // namespace trajfield::fields
