#pragma once

#include "lib/io/text_reader.hpp"
#include "lib/io/topology/topology.hpp"

namespace trajfield::io {

/// Reads the atoms of a PSF file of CHARMM, X-PLOR, NAMD or VMD. Of the sections after them, only the bonds can be
/// read.
Topology read_psf(TextReader& reader, Bonds bonds);

}  // namespace trajfield::io
