#pragma once

#include <memory>
#include <string>

#include "lib/io/trajectory/format.hpp"

namespace trajfield::io {

/// Opens a PDB, PQR or GRO file; null for any other. These have no magic bytes, and a PDB header any length, so this
/// reads on until the first atom.
std::unique_ptr<TrajectoryFile> try_open_text_frames(const std::string& path);

}  // namespace trajfield::io
