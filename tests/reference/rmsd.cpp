#include "tests/reference/rmsd.hpp"

#include <algorithm>
#include <cmath>

namespace trajfield::reference {
namespace {

using Real = long double;
using Vector = std::array<Real, 3>;
using Columns = std::array<Vector, 3>;

Real dot(const Vector& a, const Vector& b) {
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

Vector cross(const Vector& a, const Vector& b) {
    return {a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]};
}

Vector unit(const Vector& a) {
    const Real length = std::sqrt(dot(a, a));
    return {a[0] / length, a[1] / length, a[2] / length};
}

/// Hestenes' method: turns pairs of columns of `m` until they are orthogonal. Then m = U S, and `v` holds V.
void orthogonalise(Columns& m, Columns& v) {
    v = {{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};
    for (int turn = 0; turn < 60; ++turn) {
        const int p = turn % 3;
        const int q = (turn + 1) % 3;
        const Real overlap = dot(m[p], m[q]);
        if (overlap * overlap <= 1e-38L * dot(m[p], m[p]) * dot(m[q], m[q])) continue;
        const Real zeta = (dot(m[q], m[q]) - dot(m[p], m[p])) / (2 * overlap);
        const Real t = (zeta < 0 ? -1 : 1) / (std::abs(zeta) + std::sqrt(1 + zeta * zeta));
        const Real c = 1 / std::sqrt(1 + t * t);
        for (Columns* columns : {&m, &v}) {
            for (int k = 0; k < 3; ++k) {
                const Real x = (*columns)[p][k];
                const Real y = (*columns)[q][k];
                (*columns)[p][k] = c * (x - t * y);
                (*columns)[q][k] = c * (t * x + y);
            }
        }
    }
}

/// The right-handed bases U and V of the two largest singular values. Mapping one onto the other is the best proper
/// rotation.
void singular_bases(Columns m, Columns& u, Columns& v) {
    Columns right;
    orthogonalise(m, right);
    std::array order{0, 1, 2};
    std::ranges::sort(order, [&](int p, int q) { return dot(m[p], m[p]) > dot(m[q], m[q]); });
    const Vector& first = m[order[0]];
    u[0] = dot(first, first) > 0 ? unit(first) : Vector{1, 0, 0};
    Vector normal = cross(u[0], m[order[1]]);
    if (dot(normal, normal) <= 1e-34L * dot(first, first)) {  // Collinear: any turn about the line is as good.
        normal = cross(u[0], std::abs(u[0][0]) < 0.5 ? Vector{1, 0, 0} : Vector{0, 1, 0});
    }
    u[1] = unit(cross(normal, u[0]));
    u[2] = cross(u[0], u[1]);
    v = {right[order[0]], right[order[1]], cross(right[order[0]], right[order[1]])};
}

}  // namespace

double rmsd(const Structure& a, const Structure& b, const std::vector<double>& weights, bool fit) {
    const auto weight = [&](std::size_t k) -> Real { return weights.empty() ? 1 : weights[k]; };
    Real total = 0;
    for (std::size_t k = 0; k < a.size(); ++k) total += weight(k);
    const auto centred = [&](const Structure& s) {
        Vector centre{};
        for (std::size_t k = 0; fit && k < s.size(); ++k) {
            for (int axis = 0; axis < 3; ++axis) centre[axis] += weight(k) * s[k][axis];
        }
        std::vector<Vector> points;
        points.reserve(s.size());
        for (const auto& p : s) {
            points.push_back({p[0] - centre[0] / total, p[1] - centre[1] / total, p[2] - centre[2] / total});
        }
        return points;
    };
    const std::vector<Vector> x = centred(a);
    const std::vector<Vector> y = centred(b);

    Columns u{{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};
    Columns v = u;
    if (fit) {
        Columns covariance{};
        for (int n = 0; n < 9; ++n) {
            Real sum = 0;
            for (std::size_t k = 0; k < x.size(); ++k) sum += weight(k) * x[k][n % 3] * y[k][n / 3];
            covariance[n / 3][n % 3] = sum;
        }
        singular_bases(covariance, u, v);
    }

    Real squares = 0;
    for (std::size_t k = 0; k < x.size(); ++k) {
        for (int n = 0; n < 3; ++n) {
            const Real difference = dot(u[n], x[k]) - dot(v[n], y[k]);
            squares += weight(k) * difference * difference;
        }
    }
    return static_cast<double>(std::sqrt(squares / total));
}

}  // namespace trajfield::reference
