#pragma once

#include <vector>

#include "kernels/sensors/harmonics.hpp"
#include "lib/sensors/options.hpp"

namespace trajfield::sensors {

/// The rows of an amplitude or a phase.
struct Frequencies {
    std::vector<Tone> tones;
    std::vector<double> hertz;
    bool are_kwaves = true;  ///< Whether all give the numbers of extractAmpPhase.
};

/// Those of `--frequency` and `--harmonics`. Throws if these frames cannot give one.
Frequencies choose_frequencies(const Options& options, std::int64_t frames, double seconds_per_frame);

}  // namespace trajfield::sensors
