#pragma once

#include <array>
#include <complex>
#include <vector>

/// Ewald sums the long way, in Å, e and kcal/mol.
namespace trajfield::reference {

using Vector3 = std::array<double, 3>;

struct ChargedCell {
    std::array<Vector3, 3> cell;
    std::vector<Vector3> positions;
    std::vector<double> charges;
};

/// The potential, and after it the field.
using PotentialAndField = std::array<double, 4>;

/// A plain sum over waves and images, converged to float64. It uses no grid and no splines.
class Ewald {
public:
    Ewald(ChargedCell system, double alpha);

    double reciprocal_energy() const;
    PotentialAndField reciprocal_at(const Vector3& point) const;

    /// With the real-space and background terms. A charge at the point itself gives only its images.
    PotentialAndField total_at(const Vector3& point) const;

private:
    struct Wave {
        Vector3 m;
        double kernel;
        std::complex<double> structure;
    };

    ChargedCell system_;
    double alpha_;
    double volume_ = 0;
    std::array<Vector3, 3> reciprocal_{};
    std::vector<Wave> waves_;
};

/// The charges on a grid, last axis fastest, with the B-splines from their recursive definition.
std::vector<double> spread_charges(const ChargedCell& system, const std::array<int, 3>& size, int order);

/// One mode of a grid's discrete Fourier transform, by its definition.
std::complex<double> fourier_mode(const std::vector<double>& grid, const std::array<int, 3>& size,
                                  const std::array<int, 3>& mode);

}  // namespace trajfield::reference
