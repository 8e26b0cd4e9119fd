#pragma once

#include <optional>
#include <span>

#include "kernels/pme/mesh.hpp"

namespace trajfield::pme {

/// The potential averaged over the planes that cut one edge of the cell into equal steps, in kcal/mol/e. It is
/// periodic, has mean zero over the cell, and is exact at each plane however many there are. The charges are points, or
/// Gaussians if there is an `alpha`. This needs no grid and little arithmetic, so the readers do it on the host.
template <class Real>
void plane_potentials(const Batch<Real>& batch, std::int64_t frame, std::span<const double> charges, int axis,
                      std::optional<double> alpha, std::span<double> planes);

}  // namespace trajfield::pme
