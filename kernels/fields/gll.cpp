#include "kernels/fields/gll.hpp"

#include <cmath>
#include <numbers>
#include <utility>

namespace trajfield::fields {
namespace {

/// Wider than the results, so that these are rounded only once.
using Wide = long double;

/// The Legendre polynomials of this degree and of the one below, at r.
std::pair<Wide, Wide> legendre(int degree, Wide r) {
    Wide below = 1;
    Wide value = r;
    for (int n = 2; n <= degree; ++n) below = std::exchange(value, ((2 * n - 1) * r * value - (n - 1) * below) / n);
    return {value, below};
}

/// The nodes are the roots of r P(n) - P(n-1), whose slope is (n + 1) P(n). Newton's method starts from Chebyshev's.
Wide node(int degree, int i) {
    constexpr int iterations = 10;
    Wide r = std::sin(std::numbers::pi_v<Wide> * (2 * i - degree) / (2 * degree));
    for (int step = 0; step < iterations; ++step) {
        const auto [value, below] = legendre(degree, r);
        r -= (r * value - below) / ((degree + 1) * value);
    }
    return r;
}

}  // namespace

GllRule::GllRule(int count) {
    const int degree = count - 1;
    std::vector<Wide> r;
    std::vector<Wide> p;
    for (int i = 0; i < count; ++i) {
        r.push_back(node(degree, i));
        p.push_back(legendre(degree, r[i]).first);
        nodes.push_back(static_cast<double>(r[i]));
        weights.push_back(static_cast<double>(2 / (count * degree * p[i] * p[i])));
    }
    for (int i = 0; i < count; ++i) {
        for (int j = 0; j < count; ++j) {
            derivative.push_back(i == j ? 0 : static_cast<double>(p[i] / (p[j] * (r[i] - r[j]))));
        }
    }
    derivative.back() = count * degree / 4.0;
    derivative.front() = -derivative.back();
}

std::vector<double> equidistant_basis(int count, double r) {
    const Wide place = (Wide{r} + 1) / 2 * (count - 1);
    std::vector<double> shares(count);
    for (int j = 0; j < count; ++j) {
        Wide product = 1;
        for (int m = 0; m < count; ++m) product *= m == j ? 1 : (place - m) / (j - m);
        shares[j] = static_cast<double>(product);
    }
    return shares;
}

GllRule equidistant_rule(int count) {
    const GllRule gll(count);
    GllRule rule = gll;
    rule.weights.assign(count, 0);
    std::vector<Wide> barycentric{1};  // Binomial coefficients of alternating sign.
    for (int i = 0; i < count; ++i) {
        rule.nodes[i] = 2.0 * i / (count - 1) - 1;
        const std::vector<double> shares = equidistant_basis(count, gll.nodes[i]);
        for (int j = 0; j < count; ++j) rule.weights[j] += gll.weights[i] * shares[j];
        barycentric.push_back(-barycentric[i] * (count - 1 - i) / (i + 1));
    }
    for (int i = 0; i < count; ++i) {
        Wide others = 0;
        for (int j = 0; j < count; ++j) {
            if (j == i) continue;
            const Wide share = barycentric[j] / barycentric[i] * (count - 1) / (2 * (i - j));
            rule.derivative[i * count + j] = static_cast<double>(share);
            others += share;
        }
        rule.derivative[i * count + i] = static_cast<double>(-others);
    }
    return rule;
}

}  // namespace trajfield::fields
