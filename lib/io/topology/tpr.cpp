#include "lib/io/topology/tpr.hpp"

#include "kernels/runtime/error.hpp"

namespace trajfield::io {

bool is_tpr(std::string_view head) {
    return head.size() > 16 && head.starts_with(std::string_view("\0\0\0", 3)) && head.substr(8).starts_with("VERSION");
}

Topology read_tpr_topology(const std::string& path, Bonds /*bonds*/) {
    throw InputError("'{}' is a GROMACS TPR file, which is not read; convert it with gmx editconf", path);
}

std::unique_ptr<TrajectoryFile> open_tpr(InputFile file) {
    read_tpr_topology(file.path(), Bonds::skip);
    return nullptr;
}

}  // namespace trajfield::io
