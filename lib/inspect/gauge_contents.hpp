#pragma once

#include <optional>

#include "lib/inspect/report.hpp"
#include "lib/io/gauge/header.hpp"

namespace trajfield::inspect {

/// Null for none.
Value stated_value(const std::optional<io::StatedValue>& stated);

/// NERSC's is a string, and the others are objects such as {"suma": "37affb9c", "sumb": "2fc07bbf"}. Null for none.
Value checksum_value(io::ChecksumKind kind, const std::optional<io::Checksum>& checksum);

/// `format`, `dims`, `bits`, `rows`, and an array's `order` or a payload's `endian` and `data_offset`.
void add_gauge_layout(Report& report, const io::GaugeHeader& header);

/// The layout, `checksum_stored`, `header_plaquette`, `header_link_trace` and `metadata`.
void add_gauge_header(Report& report, const io::GaugeHeader& header);

}  // namespace trajfield::inspect
