#pragma once

#include <memory>

#include "lib/share/ranks.hpp"
#include "lib/share/transport.hpp"

/// Which processes a run has, and what each may use of its node.
namespace trajfield {

/// Whether mpirun or srun has started this process for MPI.
bool is_launched_as_rank();

/// Starts MPI, or forks for a list of devices; or else returns nothing.
std::unique_ptr<Transport> start_processes(Settings& settings);

/// Narrows the settings to this process's GPU, cores and memory. All ranks call it. Refuses ranks that were given
/// different jobs.
void take_place(Ranks& ranks, Settings& settings);

}  // namespace trajfield
