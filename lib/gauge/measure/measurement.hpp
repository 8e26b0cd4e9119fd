#pragma once

#include <cmath>
#include <optional>
#include <string>
#include <vector>

#include "lib/gauge/measure/measure.hpp"
#include "lib/gauge/measure/scales.hpp"
#include "lib/share/record.hpp"

namespace trajfield::gauge {

/// All that is measured of one file.
struct Measurement {
    Checksum checksum{};            ///< Computed from the links.
    std::vector<Observables> rows;  ///< At the times of the curve.
    EnergyCurve curve;
    std::vector<double> wilson_loops;
    Flow::State flow;
    bool has_failed = false;
    bool was_smoothed = false;  ///< Before it was stored. Its flow then gives no scales. Records do not hold this.

    /// The flow time of the charge that is reported, if it is not the last.
    std::optional<double> charge_time;

    void add(double time, const Observables& found) {
        rows.push_back(found);
        curve.add(time, found.bulk_energy);
    }

    double t0() const { return was_smoothed ? NAN : curve.t0(); }
    double w0() const { return was_smoothed ? NAN : curve.w0(); }

    const Observables& unflowed() const { return rows.front(); }

    /// The row of the flowed charge, and that charge.
    std::size_t charge_row() const;
    double flowed_charge(const MeasureOptions& options) const;

    /// Stands in the outputs for a file that has failed: all its numbers are NaN.
    static Measurement failed();

    /// To and from the numbers of a stored record. The name of one in today's layout ends with `layout_suffix`. The
    /// first layout lacks the improved charge, the time slices, the loops and the state of the flow.
    static constexpr std::string_view layout_suffix = "-2";
    std::vector<double> numbers() const;
    static Measurement from(const Record& record);
};

/// "t0 = 1.5, w0 = 1.2, Q = -0.998 at t = 2"
std::string describe_flow(const Measurement& measurement, const MeasureOptions& options);

/// The same without the charge.
std::string describe_scales(const Measurement& measurement);

}  // namespace trajfield::gauge
