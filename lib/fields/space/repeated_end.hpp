#pragma once

#include "lib/fields/space/grid.hpp"

namespace trajfield::fields {

/// Throws `InputError` if a few lines of the field's last snapshot show that a periodic axis ends with its first point
/// again, as after `linspace(0, 2 pi, n)`. Its period would then be taken as a step too long.
void refuse_repeated_end(const Inputs& inputs, std::size_t field, const Grid& grid, std::size_t axis_number);

}  // namespace trajfield::fields
