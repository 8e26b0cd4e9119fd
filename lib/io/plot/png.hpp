#pragma once

#include <cstddef>
#include <vector>

#include "lib/io/plot/canvas.hpp"

namespace trajfield::io {

/// The contents of a PNG file, 8-bit RGB.
std::vector<std::byte> encode_png(const Canvas& canvas);

}  // namespace trajfield::io
