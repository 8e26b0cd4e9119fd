#pragma once

#include "lib/run/budget.hpp"
#include "lib/sensors/report.hpp"
#include "lib/sensors/tiles.hpp"

/// Q = -div I. Along a line of the grid that was recorded whole, the derivative is spectral, as in k-Wave. Along any
/// other it is a centred difference, and NaN close to the ends.
namespace trajfield::sensors {

/// The recorded nodes whose intensity the sensors' derivatives along an axis need. Nothing if those are the sensors.
std::optional<Mask> lines_for_derivative(const Recording& recording, const Mask& sensors, int axis);

bool heat_fits(const Job& job, Budget budget);

/// From the stores of the job's fluxes. Also gives any intensity at the sensors that is a part of a flux.
void make_heat(Job& job, Report& report, Stream& stream);

}  // namespace trajfield::sensors
