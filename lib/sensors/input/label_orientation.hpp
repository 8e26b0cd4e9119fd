#pragma once

#include "lib/sensors/input/volume.hpp"

namespace trajfield::sensors {

/// Throws `InputError` if the labels would follow the sound speed far better once transposed or mirrored. The shape of
/// an array shows neither a mirror image nor, on a cubic grid, another order of its axes.
void check_orientation(Volume& labels, Volume& sound_speed);

}  // namespace trajfield::sensors
