#pragma once

#include <string>

namespace trajfield {

/// The same in every process of a node, whichever GPUs each may see. The MIG slices of one card differ in it.
std::string gpu_address(int index);

namespace cuda {
std::string address(int device);
}

}  // namespace trajfield
