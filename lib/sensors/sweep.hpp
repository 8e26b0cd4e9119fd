#pragma once

#include "lib/run/context.hpp"
#include "lib/sensors/plan.hpp"
#include "lib/sensors/report.hpp"

namespace trajfield::sensors {

/// Where a field first stops being finite.
struct NonFinite {
    std::int64_t step;
    std::int64_t node;
};

/// Runs a pass, and hands its results to the report as they come.
std::optional<NonFinite> sweep(const Job& job, Pass& pass, const Plan& plan, Report& report, Context& context);

}  // namespace trajfield::sensors
