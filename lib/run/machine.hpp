#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>

/// What the machine and the batch system allow this process.
namespace trajfield {

/// `OMP_NUM_THREADS`, else the affinity mask capped by `SLURM_CPUS_PER_TASK`. So many `processes` have that mask.
int default_thread_count(int processes = 1);

/// Equal for processes that may run on the same cores.
std::size_t affinity_hash();

/// The least of the available memory, the limits of the process's cgroups, and its SLURM allocation.
/// `root` is where `proc` and `sys` are found.
std::int64_t allowed_memory_bytes(const std::filesystem::path& root = "/");

/// What the process holds now.
std::int64_t resident_bytes();

/// The most that it has held.
std::int64_t peak_resident_bytes();

/// Between stages that each use the whole budget. glibc keeps freed buffers of up to 32 MiB, which the next may not
/// fit.
void release_freed_memory();

}  // namespace trajfield
