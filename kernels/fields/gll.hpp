#pragma once

#include <vector>

namespace trajfield::fields {

/// Gauss-Lobatto-Legendre quadrature on [-1, 1], and differentiation of the polynomial through its nodes.
struct GllRule {
    /// `count` is at least 2.
    explicit GllRule(int count);

    std::vector<double> nodes;  ///< Rising.
    std::vector<double> weights;
    std::vector<double> derivative;  ///< [i * count + j] is the share of the value at node j in the slope at node i.
};

/// The same for `count` equidistant points, whose weights are those of Newton and Cotes.
GllRule equidistant_rule(int count);

/// The share of the value at each of those points in their polynomial at r.
std::vector<double> equidistant_basis(int count, double r);

}  // namespace trajfield::fields
