#pragma once

#include "lib/fields/space/mesh.hpp"
#include "lib/fields/space/point_groups.hpp"

/// The planes and lines of a mesh, over which means are taken.
namespace trajfield::fields {

/// The points with the same coordinate in this direction. Throws `InputError` unless the elements lie in layers.
PointGroups find_planes(const Mesh& mesh, int direction);

/// The points that differ only in this direction. Throws `InputError` unless the mesh is extruded along it. Columns of
/// elements are taken by themselves, so a line on a face between two is there twice.
PointGroups find_lines(const Mesh& mesh, int direction);

}  // namespace trajfield::fields
