#pragma once

#include <string_view>

#include "lib/io/selection/syntax.hpp"

namespace trajfield::io::selection {

/// Throws a `UsageError` that points at the fault.
Node parse(std::string_view text);

}  // namespace trajfield::io::selection
