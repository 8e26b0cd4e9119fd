#pragma once

#include "lib/io/text_reader.hpp"
#include "lib/io/topology/topology.hpp"

namespace trajfield::io {

/// Reads the atoms of a PSF file of CHARMM, X-PLOR, NAMD or VMD. The sections after them are not read.
Topology read_psf(TextReader& reader);

}  // namespace trajfield::io
