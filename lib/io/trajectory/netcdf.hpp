#pragma once

#include <memory>
#include <string_view>

#include "kernels/runtime/error.hpp"
#include "lib/io/input_file.hpp"
#include "lib/io/trajectory/format.hpp"

namespace trajfield::io {

bool is_netcdf(std::string_view head);

/// Opens an Amber trajectory or restart file in one of NetCDF's classic formats. NetCDF-4 is HDF5.
std::unique_ptr<TrajectoryFile> open_netcdf(InputFile file);

/// The NetCDF library fills what has not been written with 9.97e36.
inline bool is_netcdf_fill(double stored) {
    return stored > 9.9e36;
}

/// Throws `InputError` if a frame's last stored number is that.
inline void require_written(double last_stored, std::int64_t frame, const std::string& path) {
    if (!is_netcdf_fill(last_stored)) return;
    throw InputError("frame {} of '{}' was never written in full; leave it out with --first or --last", frame, path);
}

}  // namespace trajfield::io
