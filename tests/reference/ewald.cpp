#include "tests/reference/ewald.hpp"

#include <cmath>
#include <numbers>
#include <utility>

namespace trajfield::reference {
namespace {

using std::numbers::pi;
using Rows3 = std::array<Vector3, 3>;

constexpr double coulomb = 332.0636;

/// Gaussians end here, in units of their width: exp(-36).
constexpr double reach = 6;

double dot(const Vector3& a, const Vector3& b) {
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

Vector3 cross(const Vector3& a, const Vector3& b) {
    return {a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]};
}

Rows3 dual_of(const Rows3& cell) {
    Rows3 dual{cross(cell[1], cell[2]), cross(cell[2], cell[0]), cross(cell[0], cell[1])};
    const double volume = dot(cell[0], dual[0]);
    for (Vector3& row : dual) {
        for (double& value : row) value /= volume;
    }
    return dual;
}

/// Visits every point of a lattice that lies within `radius` of `centre`, and some more.
template <class Visit>
void for_each_lattice_point(const Rows3& basis, const Vector3& centre, double radius, Visit visit) {
    const Rows3 dual = dual_of(basis);
    std::array<int, 3> low{};
    std::array<int, 3> high{};
    for (int axis = 0; axis < 3; ++axis) {
        const double extent = radius * std::sqrt(dot(dual[axis], dual[axis]));
        low[axis] = static_cast<int>(std::ceil(dot(dual[axis], centre) - extent));
        high[axis] = static_cast<int>(std::floor(dot(dual[axis], centre) + extent));
    }
    for (int i = low[0]; i <= high[0]; ++i) {
        for (int j = low[1]; j <= high[1]; ++j) {
            for (int l = low[2]; l <= high[2]; ++l) {
                Vector3 point;
                for (int c = 0; c < 3; ++c) point[c] = i * basis[0][c] + j * basis[1][c] + l * basis[2][c];
                visit(point);
            }
        }
    }
}

double b_spline(int order, double x) {
    if (order == 1) return x >= 0 && x < 1 ? 1 : 0;
    return (x * b_spline(order - 1, x) + (order - x) * b_spline(order - 1, x - 1)) / (order - 1);
}

}  // namespace

Ewald::Ewald(ChargedCell system, double alpha)
    : system_(std::move(system)),
      alpha_(alpha),
      volume_(std::abs(dot(system_.cell[0], cross(system_.cell[1], system_.cell[2])))),
      reciprocal_(dual_of(system_.cell)) {
    const double radius = reach * alpha / pi;
    for_each_lattice_point(reciprocal_, {}, radius, [&](const Vector3& m) {
        const double square = dot(m, m);
        if (square == 0 || square > radius * radius) return;
        Wave wave{m, coulomb * std::exp(-pi * pi * square / (alpha * alpha)) / (pi * volume_ * square), 0};
        for (std::size_t k = 0; k < system_.charges.size(); ++k) {
            wave.structure += system_.charges[k] * std::polar(1.0, -2 * pi * dot(m, system_.positions[k]));
        }
        waves_.push_back(wave);
    });
}

double Ewald::reciprocal_energy() const {
    double energy = 0;
    for (const Wave& wave : waves_) energy += wave.kernel * std::norm(wave.structure) / 2;
    return energy;
}

PotentialAndField Ewald::reciprocal_at(const Vector3& point) const {
    PotentialAndField result{};
    for (const Wave& wave : waves_) {
        const std::complex<double> term = wave.kernel * wave.structure * std::polar(1.0, 2 * pi * dot(wave.m, point));
        result[0] += term.real();
        for (int c = 0; c < 3; ++c) result[c + 1] += 2 * pi * wave.m[c] * term.imag();
    }
    return result;
}

PotentialAndField Ewald::total_at(const Vector3& point) const {
    PotentialAndField result = reciprocal_at(point);
    for (std::size_t k = 0; k < system_.charges.size(); ++k) {
        const double q = coulomb * system_.charges[k];
        const Vector3& from = system_.positions[k];
        const Vector3 apart{point[0] - from[0], point[1] - from[1], point[2] - from[2]};
        result[0] -= pi * q / (volume_ * alpha_ * alpha_);
        for_each_lattice_point(system_.cell, apart, reach / alpha_, [&](const Vector3& image) {
            const Vector3 d{apart[0] - image[0], apart[1] - image[1], apart[2] - image[2]};
            const double r = std::sqrt(dot(d, d));
            const double gaussian = 2 * alpha_ / std::sqrt(pi) * std::exp(-alpha_ * alpha_ * r * r);
            result[0] += r == 0 ? -q * gaussian : q * std::erfc(alpha_ * r) / r;
            for (int c = 0; r > 0 && c < 3; ++c)
                result[c + 1] += q * (std::erfc(alpha_ * r) / r + gaussian) * d[c] / (r * r);
        });
    }
    return result;
}

std::vector<double> spread_charges(const ChargedCell& system, const std::array<int, 3>& size, int order) {
    const Rows3 dual = dual_of(system.cell);
    std::vector<double> grid(static_cast<std::size_t>(size[0]) * size[1] * size[2]);
    for (std::size_t k = 0; k < system.charges.size(); ++k) {
        std::array<std::vector<std::pair<int, double>>, 3> nodes;
        for (int axis = 0; axis < 3; ++axis) {
            const double u = size[axis] * dot(dual[axis], system.positions[k]);
            for (int j = 0; j < order; ++j) {
                const int node = static_cast<int>(std::floor(u)) + j;
                nodes[axis].emplace_back((node % size[axis] + size[axis]) % size[axis],
                                         b_spline(order, u - node + order - 1));
            }
        }
        for (const auto& [i, x] : nodes[0]) {
            for (const auto& [j, y] : nodes[1]) {
                for (const auto& [l, z] : nodes[2])
                    grid[(i * size[1] + j) * size[2] + l] += system.charges[k] * x * y * z;
            }
        }
    }
    return grid;
}

std::complex<double> fourier_mode(const std::vector<double>& grid, const std::array<int, 3>& size,
                                  const std::array<int, 3>& mode) {
    std::complex<double> sum;
    for (int n = 0; n < static_cast<int>(grid.size()); ++n) {
        const std::array node{n / size[2] / size[1], n / size[2] % size[1], n % size[2]};
        double turns = 0;
        for (int axis = 0; axis < 3; ++axis)
            turns += static_cast<double>(node[axis] * mode[axis] % size[axis]) / size[axis];
        sum += grid[n] * std::polar(1.0, -2 * pi * turns);
    }
    return sum;
}

}  // namespace trajfield::reference
