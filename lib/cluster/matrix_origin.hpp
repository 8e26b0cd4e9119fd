#pragma once

#include "lib/cluster/stored_matrix.hpp"
#include "lib/io/selected_trajectory.hpp"

namespace trajfield::cluster {

/// Throws unless the matrix can be of this trajectory's chosen frames. One of `rmsd-matrix` in HDF5 says how it was
/// made, which lets its values be checked. Of any other only the size is known.
void check_origin(const StoredMatrix& matrix, io::SelectedTrajectory& input);

}  // namespace trajfield::cluster
