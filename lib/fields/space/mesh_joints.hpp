#pragma once

#include "lib/fields/space/mesh.hpp"
#include "lib/fields/space/point_groups.hpp"

/// Where the elements of a mesh meet, and where they do not.
namespace trajfield::fields {

/// The copies of each point.
PointGroups find_shared_points(const Mesh& mesh, Periodic periodic);

/// For each element, bit 2 d says whether no other element has its face at the start of axis d, and bit 2 d + 1 the
/// same for that at the end.
std::vector<std::uint8_t> find_outer_faces(const Mesh& mesh, Periodic periodic);

}  // namespace trajfield::fields
