#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "lib/io/input_file.hpp"
#include "lib/io/topology/topology.hpp"
#include "lib/io/trajectory/format.hpp"

namespace trajfield::io {

/// Whether a file that starts with these bytes is a GROMACS run input file.
bool is_tpr(std::string_view head);

Topology read_tpr_topology(const std::string& path, Bonds bonds);

/// Its coordinates and cell, as a trajectory of one frame.
std::unique_ptr<TrajectoryFile> open_tpr(InputFile file);

}  // namespace trajfield::io
