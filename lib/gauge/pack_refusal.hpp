#pragma once

#include "lib/gauge/packer.hpp"

namespace trajfield::gauge {

/// Throws the `InputError` that names the link, what is wrong with it, and the smallest format that holds the field.
/// That format has been tried on every link.
[[noreturn]] void refuse(Packer& packer, const PackOptions& options, const Packing& packing, const WorstLink& worst);

}  // namespace trajfield::gauge
