#pragma once

#include <string>

namespace trajfield {

/// The same in every process of a node, whichever GPUs each may see.
std::string gpu_bus_address(int index);

namespace cuda {
std::string bus_address(int device);
}

}  // namespace trajfield
