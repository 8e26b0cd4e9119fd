#pragma once

#include <cstdint>
#include <string>

#include "lib/io/hdf5/dataset.hpp"

namespace trajfield::io::hdf5 {

/// What the user has said of steps that were never written, or that look so.
struct UnwrittenChoice {
    bool keep = false;  ///< They are read as the fill value.
    bool drop = false;  ///< Blank ones at the end are left out, even if the file leaves doubt.
};

/// How many steps along the first axis were written, of a series that `written_steps` finds whole. In a contiguous
/// dataset, or a chunk of several steps, only the values can tell.
///
/// Blank steps, which hold nothing but the fill value, count if they come first, if another series of the file has
/// values there, or if the field dies away before them. Other blank steps at the end do not count. Throws `InputError`
/// if they may well be real, as when the file `has_all_times`, and for blank steps amid full ones.
std::int64_t steps_before_blank_end(const File& file, const std::string& name, bool has_all_times,
                                    UnwrittenChoice choice);

/// The same for an array that need not be a series. What is in doubt counts, and nothing is refused.
std::int64_t entries_before_blank_end(const File& file, const std::string& name);

}  // namespace trajfield::io::hdf5
