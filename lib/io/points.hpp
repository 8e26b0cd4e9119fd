#pragma once

#include <array>
#include <string>
#include <vector>

namespace trajfield::io {

/// Reads at least one point, in Å, from a table with a row for each. A heading may name the columns x, y and z, in any
/// order, among others, and in Å or nm; without one the table must have three columns.
std::vector<std::array<double, 3>> read_points(const std::string& path);

}  // namespace trajfield::io
