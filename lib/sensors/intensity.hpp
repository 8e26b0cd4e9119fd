#pragma once

#include "lib/run/context.hpp"
#include "lib/sensors/report.hpp"

namespace trajfield::sensors {

/// Makes the time-averaged intensity from the stored series of pressure and non-staggered velocity, and Q from that.
class Intensities {
public:
    explicit Intensities(Job& job);

    bool fits(const Budget& budget) const;

    /// With a budget that fits.
    void run(const Budget& budget, Report& report, Context& context);

private:
    void average(const Flux& flux, Report& report, Context& context);
    void average_by_fit(const Flux& flux, Report& report, Context& context);
    bool fits_averages(Budget budget, std::int64_t sensors) const;
    void read_series(const Flux& flux, Range sensors, Range rows, float* out) const;

    Job& job_;
    std::optional<WholePeriods> periods_;
    std::int64_t frames_;  ///< The last ones, which are averaged.
    std::int64_t batch_sensors_ = 0;
};

}  // namespace trajfield::sensors
