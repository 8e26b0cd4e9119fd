#pragma once

#include <vector>

#include "lib/fields/report.hpp"
#include "lib/fields/schedule.hpp"
#include "lib/run/context.hpp"

namespace trajfield::fields {

/// Runs the sweeps, within the budget, and hands their results to the report.
void run_sweeps(const Graph& graph, const std::vector<Id>& roots, const std::vector<Sweep>& sweeps,
                const Inputs& inputs, Report& report, Context& context, Budget budget);

}  // namespace trajfield::fields
