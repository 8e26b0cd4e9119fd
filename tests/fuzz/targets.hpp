#pragma once

#include <string>
#include <string_view>

#include "kernels/runtime/error.hpp"

/// Each target gives arbitrary bytes to parsers, and then uses what they return as a command would. An `Error` is a
/// right answer. Any other exception, a sanitizer's report, a hang or a huge allocation is a finding.
namespace trajfield::fuzz {

using Target = void (*)(std::string_view bytes);

/// Runs each step, whether or not the others refuse their input.
template <class... Steps>
void attempt(Steps... steps) {
    const auto run = [](auto step) {
        try {
            step();
        } catch (const Error&) {
            return;
        }
    };
    (run(steps), ...);
}

/// Null if there is none of this name. Targets write their files into the working directory.
Target find_target(std::string_view name);

/// Reads the bytes as a topology, and all their frames. The seeds decide which parser is reached.
void read_molecular_file(std::string_view bytes);

/// The same, and with what a topology tells an mdcrd file.
void read_amber_file(std::string_view bytes);

/// Makes a sound HDF5 file of any content, since a damaged one would only exercise the library. Each line is
/// `PATH[@ATTRIBUTE] TYPE SHAPE VALUES`, such as `/x f4 2,3 1 0.5`. Numbers repeat to fill the shape, and a dataset
/// without any is left unwritten. The types S and V take the rest of the line as a string of fixed or variable length.
void write_described_hdf5(const std::string& path, std::string_view description);

/// Takes the bytes for the choices of how a dataset is stored, damaged and sliced. Our reading of a sound one must
/// agree with the library's.
void compare_chunk_reading(std::string_view bytes);

/// Each line is a record, `NAME BEGIN END TEXT`, or after a `!` bytes as they are. They are read as a checkpoint and as
/// a shard's part.
void read_described_records(std::string_view description);

}  // namespace trajfield::fuzz
