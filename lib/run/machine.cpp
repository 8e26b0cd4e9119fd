#include "lib/run/machine.hpp"

#include <malloc.h>
#include <sched.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdlib>
#include <fstream>
#include <limits>
#include <string>
#include <thread>

#include "lib/run/byte_size.hpp"
#include "lib/run/settings.hpp"

namespace trajfield {
namespace {

using Amount = std::optional<std::int64_t>;

/// The positive number that the text starts with: `OMP_NUM_THREADS` may be a list, and a cgroup's limit "max".
Amount leading_number(std::string_view text) {
    text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
    std::int64_t value = 0;
    const auto result = std::from_chars(text.begin(), text.end(), value);
    return result.ec == std::errc() && value > 0 ? Amount(value) : std::nullopt;
}

Amount from_environment(const char* name) {
    const char* text = std::getenv(name);
    return text != nullptr ? leading_number(text) : std::nullopt;
}

/// The number after `key` at the start of a line.
Amount from_file(const std::filesystem::path& path, std::string_view key = "") {
    std::ifstream file(path);
    for (std::string line; std::getline(file, line);) {
        if (line.starts_with(key)) return leading_number(std::string_view(line).substr(key.size()));
    }
    return std::nullopt;
}

/// One set holds only 1024 processors. All are empty if the system does not tell.
std::array<cpu_set_t, 8> affinity() {
    std::array<cpu_set_t, 8> masks{};
    return ::sched_getaffinity(0, sizeof masks, masks.data()) == 0 ? masks : decltype(masks){};
}

std::int64_t affinity_count() {
    const auto masks = affinity();
    const int count = CPU_COUNT_S(sizeof masks, masks.data());
    return count > 0 ? std::int64_t{count} : std::thread::hardware_concurrency();
}

/// A limit may be set on any ancestor: SLURM puts it on the job, and the process in a step below.
std::int64_t cgroup_limit(const std::filesystem::path& root) {
    std::int64_t limit = std::numeric_limits<std::int64_t>::max();
    std::ifstream groups(root / "proc/self/cgroup");
    for (std::string line; std::getline(groups, line);) {
        const bool unified = line.starts_with("0::");
        if (!unified && line.find(":memory:") == std::string::npos) continue;
        const auto mount = root / (unified ? "sys/fs/cgroup" : "sys/fs/cgroup/memory");
        const char* name = unified ? "memory.max" : "memory.limit_in_bytes";
        const std::filesystem::path own = line.substr(line.find(':', line.find(':') + 1) + 1);
        for (auto group = own.relative_path();; group = group.parent_path()) {
            limit = std::min(limit, from_file(mount / group / name).value_or(limit));
            if (group.empty()) break;
        }
    }
    return limit;
}

Amount slurm_mebibytes() {
    if (const Amount per_node = from_environment("SLURM_MEM_PER_NODE")) return per_node;
    const Amount per_cpu = from_environment("SLURM_MEM_PER_CPU");
    return per_cpu ? Amount(*per_cpu * from_environment("SLURM_CPUS_PER_TASK").value_or(1)) : std::nullopt;
}

}  // namespace

std::size_t affinity_hash() {
    const auto masks = affinity();
    return std::hash<std::string_view>()({reinterpret_cast<const char*>(masks.data()), sizeof masks});
}

int default_thread_count(int processes) {
    const std::int64_t usable =
        std::min(affinity_count() / processes, from_environment("SLURM_CPUS_PER_TASK").value_or(most_threads));
    return static_cast<int>(
        std::clamp<std::int64_t>(from_environment("OMP_NUM_THREADS").value_or(usable), 1, most_threads));
}

std::int64_t allowed_memory_bytes(const std::filesystem::path& root) {
    const std::int64_t available = from_file(root / "proc/meminfo", "MemAvailable:").value_or(4 * GiB / KiB) * KiB;
    const std::int64_t slurm = std::min(slurm_mebibytes().value_or(GiB), GiB) * MiB;
    return std::min({available, cgroup_limit(root), slurm});
}

std::int64_t resident_bytes() {
    return from_file("/proc/self/status", "VmRSS:").value_or(0) * KiB;
}

std::int64_t peak_resident_bytes() {
    return from_file("/proc/self/status", "VmHWM:").value_or(0) * KiB;
}

void release_freed_memory() {
#ifdef __GLIBC__
    ::malloc_trim(0);
#endif
}

}  // namespace trajfield
