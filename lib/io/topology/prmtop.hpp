#pragma once

#include "lib/io/text_reader.hpp"
#include "lib/io/topology/topology.hpp"

namespace trajfield::io {

/// Reads the atoms and residues of an Amber prmtop (parm7) file, or of a CHAMBER one. Residues are numbered from 1.
Topology read_prmtop(TextReader& reader, Bonds bonds);

}  // namespace trajfield::io
