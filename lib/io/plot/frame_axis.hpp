#pragma once

#include <string_view>

#include "lib/io/plot/heat_map.hpp"
#include "lib/io/trajectory/trajectory.hpp"

namespace trajfield::io {

/// An axis with a cell for each chosen frame: their times in ps or ns if those are evenly spaced, else their numbers if
/// those are, and else their places among the chosen. `whose` follows the axis's name, as in " of run.xtc".
AxisLabels frame_axis(const Trajectory& trajectory, std::string_view whose = "");

}  // namespace trajfield::io
