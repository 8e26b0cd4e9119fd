#include "kernels/sensors/sampling.hpp"

#include "kernels/runtime/for_each.hpp"

namespace trajfield::sensors {

Frames sample(Stream& stream, const Frames& in, const Taps& taps, float* out) {
    const SampleFrames functor{in, taps, out};
    for_each_team(stream, in.count * functor.teams_per_frame(), functor);
    return {out, in.count, taps.sensors, taps.sensors};
}

}  // namespace trajfield::sensors
