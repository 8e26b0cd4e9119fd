#pragma once

#include <string>

namespace trajfield::inspect {

/// What would be lost with a file, as far as its content tells.
enum class FileKind {
    text,         ///< In no format of simulation data.
    binary,       ///< Likewise.
    result,       ///< An analysis, a part or chosen structures, from trajfield.
    checkpoint,   ///< Of trajfield.
    gauge_field,  ///< From any program: the formats of gauge files do not say which.
    nek_field,    ///< Or the index of a series. From any program.
    molecules,    ///< A trajectory or a topology from another program.
    hdf5,         ///< From another program.
    npy,          ///< From another program.
};

/// Of a regular file, whatever its name, and even if it is damaged further on. Throws `InputError` if it is unreadable.
FileKind kind_of_file(const std::string& path);

/// "a gauge field"
const char* describe(FileKind kind);

/// Whether the outputs of this subcommand are gauge fields.
bool writes_gauge_fields(const std::string& subcommand);

}  // namespace trajfield::inspect
