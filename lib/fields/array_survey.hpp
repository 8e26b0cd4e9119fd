#pragma once

#include <vector>

#include "lib/fields/array_series.hpp"
#include "lib/io/hdf5/blank_steps.hpp"

/// What has to be found out about the arrays that a run uses, before it starts.
namespace trajfield::fields {

/// Snapshots that one array has room for, but that were never written.
struct Unwritten {
    Range snapshots;
    std::string source;
};

/// Those at the end of each array, or of the whole series. Throws `InputError` for any before the end, and for an array
/// that is all there is of a field and that its writer did not finish.
std::vector<Unwritten> find_unwritten(const ArraySeries& series, io::hdf5::UnwrittenChoice choice);

/// The times that each array's own file gives for its snapshots, whether or not they are among the inputs. Empty unless
/// all files do. Throws `InputError` if they count in different units.
std::vector<double> find_clock(const ArraySeries& series);

/// For a series that stands for one constant array. Throws `InputError` unless all have the same values.
void require_alike(const ArraySeries& series);

}  // namespace trajfield::fields
