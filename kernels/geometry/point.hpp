#pragma once

#include <array>
#include <cmath>

#include "kernels/runtime/host_device.hpp"

namespace trajfield {

using Point = std::array<double, 3>;

/// Three vectors, such as the edges of a cell.
using Rows = std::array<Point, 3>;

HOST_DEVICE inline Point operator+(const Point& a, const Point& b) {
    return {a[0] + b[0], a[1] + b[1], a[2] + b[2]};
}

HOST_DEVICE inline Point operator-(const Point& a, const Point& b) {
    return {a[0] - b[0], a[1] - b[1], a[2] - b[2]};
}

HOST_DEVICE inline Point operator*(double factor, const Point& a) {
    return {factor * a[0], factor * a[1], factor * a[2]};
}

HOST_DEVICE inline double dot(const Point& a, const Point& b) {
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

HOST_DEVICE inline double length(const Point& a) {
    return std::sqrt(dot(a, a));
}

HOST_DEVICE inline Point cross(const Point& a, const Point& b) {
    return {a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]};
}

/// The sum of the rows, each times its weight.
HOST_DEVICE inline Point combine(const Point& weights, const Rows& rows) {
    return weights[0] * rows[0] + weights[1] * rows[1] + weights[2] * rows[2];
}

/// The product of each row with `p`.
HOST_DEVICE inline Point project(const Rows& rows, const Point& p) {
    return {dot(rows[0], p), dot(rows[1], p), dot(rows[2], p)};
}

}  // namespace trajfield
