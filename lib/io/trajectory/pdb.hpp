#pragma once

#include <memory>
#include <string>

#include "lib/io/trajectory/format.hpp"

namespace trajfield::io {

/// A PDB file has no magic bytes, and its header any length, so this reads on until the first atom.
bool is_pdb(const std::string& path);

/// Each model is a frame.
std::unique_ptr<TrajectoryFile> open_pdb(const std::string& path);

}  // namespace trajfield::io
