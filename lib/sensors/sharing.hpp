#pragma once

#include <deque>
#include <string>
#include <vector>

#include "lib/run/context.hpp"
#include "lib/sensors/plan.hpp"
#include "lib/sensors/report.hpp"

namespace trajfield::sensors {

/// The memory that unfinished reductions would take in a run that is divided.
std::int64_t subtotal_bytes(const std::deque<Pass>& passes);

/// Runs the passes, or this process's share of them. Returns whether the report has had all their results.
bool share_passes(Job& job, std::deque<Pass>& passes, const std::vector<Plan>& plans, io::StoreRoom room,
                  Report& report, Context& context);

}  // namespace trajfield::sensors
