#pragma once

#include <memory>
#include <string_view>

#include "lib/io/input_file.hpp"
#include "lib/io/trajectory/format.hpp"

namespace trajfield::io {

bool is_xtc(std::string_view head);

/// Reads the header of every frame, since their lengths vary.
std::unique_ptr<TrajectoryFile> open_xtc(InputFile file);

}  // namespace trajfield::io
