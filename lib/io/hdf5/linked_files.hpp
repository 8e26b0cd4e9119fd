#pragma once

#include <string>
#include <vector>

namespace trajfield::io::hdf5 {

/// The other files that hold some of this one's data: behind external links, virtual datasets and external storage.
/// None if it is not a sound HDF5 file. A name that is a pattern, or leads nowhere, is given as it is stored.
std::vector<std::string> linked_files(const std::string& path);

}  // namespace trajfield::io::hdf5
