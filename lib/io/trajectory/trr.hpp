#pragma once

#include <memory>
#include <string_view>

#include "lib/io/input_file.hpp"
#include "lib/io/trajectory/format.hpp"

namespace trajfield::io {

bool is_trr(std::string_view head);

/// Reads the header of every frame. Those without coordinates are not counted.
std::unique_ptr<TrajectoryFile> open_trr(InputFile file);

}  // namespace trajfield::io
