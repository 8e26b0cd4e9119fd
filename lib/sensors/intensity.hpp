#pragma once

#include "lib/run/context.hpp"
#include "lib/sensors/report.hpp"
#include "lib/sensors/tiles.hpp"

namespace trajfield::sensors {

/// Makes the time-averaged intensity from the stored series of pressure and non-staggered velocity, and Q from that.
class Intensities {
public:
    explicit Intensities(Job& job);

    bool fits(const Budget& budget) const;

    /// With a budget that fits.
    void run(const Budget& budget, Report& report, Context& context);

private:
    void average(Result& intensity, Report& report, Context& context);
    void subtract_derivative(int axis, Stream& stream, std::vector<double>& heat);
    bool fits_averages(Budget budget, std::int64_t sensors) const;
    bool fits_heat(Budget budget) const;

    Job& job_;
    std::vector<MaskPart> sensors_;
    Result* heat_ = nullptr;
    std::vector<Result*> intensities_;  ///< By axis.
    std::int64_t batch_sensors_ = 0;
};

}  // namespace trajfield::sensors
