#pragma once

#include <memory>
#include <string_view>

#include "lib/io/input_file.hpp"
#include "lib/io/trajectory/format.hpp"

namespace trajfield::io {

/// Whether a file that starts with these bytes is a DCD trajectory.
bool is_dcd(std::string_view head);

std::unique_ptr<TrajectoryFile> open_dcd(InputFile file);

}  // namespace trajfield::io
