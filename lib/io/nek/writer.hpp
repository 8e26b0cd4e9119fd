#pragma once

#include <cstdint>
#include <span>

#include "lib/io/nek/header.hpp"
#include "lib/io/output/output_file.hpp"
#include "lib/io/scratch.hpp"

namespace trajfield::io::nek {

/// Starts a field file in this machine's byte order.
void write_header(OutputFile& file, const Header& header, std::span<const std::int32_t> ids);

/// Writes some elements of one block, and their extremes. Each component is an array of the header's word size.
void write_elements(OutputFile& file, const Header& header, int kind, Range elements,
                    std::span<const void* const> components, Scratch& scratch);

}  // namespace trajfield::io::nek
