#pragma once

#include <array>
#include <vector>

namespace trajfield::reference {

using Structure = std::vector<std::array<double, 3>>;

/// Kabsch's method: the singular value decomposition of the covariance gives the rotation, which is applied, and the
/// distances are summed. In long double. No weights means equal ones.
double rmsd(const Structure& a, const Structure& b, const std::vector<double>& weights = {}, bool fit = true);

}  // namespace trajfield::reference
