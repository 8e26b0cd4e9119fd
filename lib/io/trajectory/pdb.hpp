#pragma once

#include <memory>
#include <string>

#include "lib/io/trajectory/format.hpp"

namespace trajfield::io {

/// These have no magic bytes, and their header any length, so this reads on until the first atom.
bool is_pdb_or_pqr(const std::string& path);

/// Opens either. Each model is a frame.
std::unique_ptr<TrajectoryFile> open_pdb(const std::string& path);

}  // namespace trajfield::io
