#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "lib/gauge/measure.hpp"
#include "lib/gauge/scales.hpp"

namespace trajfield::gauge {

/// Of one file.
struct Measurement {
    Lattice lattice;
    Observables unflowed;
    std::vector<Observables> flowed;  ///< At the times of the curve.
    EnergyCurve curve;
};

/// "t0 = 1.5, w0 = 1.2"
std::string describe_scales(const EnergyCurve& curve);

/// The contents of PNG files. There is a measurement for each of the inputs.
std::vector<std::byte> draw_flow(const std::vector<Measurement>& measurements, const MeasureOptions& options);
std::vector<std::byte> draw_plaquettes(const std::vector<Measurement>& measurements);

}  // namespace trajfield::gauge
