#pragma once

#include <cmath>
#include <cstdint>
#include <limits>

#include "kernels/rmsd/qcp.hpp"

/// When a computed RMSD keeps the promise of its precision. One that may not is marked, and recomputed.
namespace trajfield::rmsd {

inline constexpr float in_doubt = -1;

/// Whether an error in the mean square distance moves its root by less than `tolerance`. False after an overflow.
template <class T>
HOST_DEVICE bool within(T tolerance, T rmsd, T msd_error) {
    const T reach = 2 * rmsd - tolerance;
    return msd_error < tolerance * (reach > tolerance ? reach : tolerance);
}

template <class T>
HOST_DEVICE T root(T msd) {
    return detail::square_root(msd > 0 ? msd : 0);
}

/// The error of float64 sums over atoms, as a share of the two frames' mean squares. Roundings to nearest add up like a
/// random walk; this is about six times their spread.
HOST_DEVICE inline double float64_summation_error(std::int64_t atoms) {
    return std::numeric_limits<double>::epsilon() * (std::sqrt(static_cast<double>(atoms)) + 8);
}

/// The promise is 1e-5 Å; the rest of it is left for storing the result as float32.
HOST_DEVICE inline float float64_result(Estimate<double> estimate, double covariance_error) {
    const double rmsd = root(estimate.msd);
    return within(5e-6, rmsd, estimate.error + covariance_error) ? static_cast<float>(rmsd) : in_doubt;
}

/// The promise is 1e-3 Å or 2e-4 of the value, and float64's for equal frames, so nothing near zero is trusted.
/// `rounding_angstrom` bounds how far rounding the coordinates has moved the RMSD.
HOST_DEVICE inline float mixed_result(Estimate<float> estimate, float covariance_error, float rounding_angstrom) {
    const float rmsd = root(estimate.msd);
    const float tolerance = 0.95F * (rmsd > 5 ? 2e-4F * rmsd : 1e-3F) - rounding_angstrom;
    const bool trusted = (rmsd > 2e-3F) & (tolerance > 0) & within(tolerance, rmsd, estimate.error + covariance_error);
    return trusted ? rmsd : in_doubt;
}

}  // namespace trajfield::rmsd
