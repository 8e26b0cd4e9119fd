#pragma once

#include <functional>
#include <string>
#include <vector>

#include "lib/io/output/output_file.hpp"
#include "lib/io/topology/topology.hpp"
#include "lib/io/trajectory/trajectory.hpp"

/// Some atoms of some frames of a trajectory, where they lie. Frames are given by their place among those chosen.
namespace trajfield::io {

/// As NAMD writes it, with the cell if the first frame has one.
void write_dcd(OutputFile& file, const Trajectory& trajectory, const AtomSet& atoms,
               const std::vector<std::int64_t>& frames);

/// The line above a model, by its place in the file.
using Remark = std::function<std::string(std::int64_t)>;

/// Without a topology every atom is an X of residue UNK. Throws for a coordinate that the columns cannot hold.
void write_pdb(OutputFile& file, const Trajectory& trajectory, const Topology* topology, const AtomSet& atoms,
               const std::vector<std::int64_t>& frames, const Remark& remark);

}  // namespace trajfield::io
