#include "kernels/rmsd/centring.hpp"

#include <array>

#include "kernels/runtime/for_each.hpp"

namespace trajfield::rmsd {
namespace {

/// Calls `body(scale)` with a function that gives each value's scale, so that the loops hold no branch.
template <class Body>
auto with_scales(const double* scales, Body body) {
    if (scales == nullptr) return body([](std::int64_t) { return 1.0; });
    return body([scales](std::int64_t k) { return scales[k]; });
}

}  // namespace

Moments WeightedAxis::moments() const {
    return with_scales(scales, [&](auto scale) {
        const auto [weight, sum] = CpuTeam::sum(
            count, [&](std::int64_t k) { return std::array{scale(k) * scale(k), scale(k) * scale(k) * values[k]}; });
        const double mean = weight > 0 ? sum / weight : 0;
        const auto squares = CpuTeam::sum(count, [&](std::int64_t k) {
            const double distance = scale(k) * (values[k] - mean);
            return std::array{distance * distance};
        });
        return Moments{weight, mean, squares[0]};
    });
}

double WeightedAxis::centre_on(double centre) const {
    return with_scales(scales, [&](auto scale) {
        return CpuTeam::sum(count, [&](std::int64_t k) {
            values[k] = scale(k) * (values[k] - centre);
            return std::array{values[k] * values[k]};
        })[0];
    });
}

}  // namespace trajfield::rmsd
