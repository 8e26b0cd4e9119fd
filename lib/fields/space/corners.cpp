#include "lib/fields/space/corners.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/runtime/interrupt.hpp"

namespace trajfield::fields {

double coordinate_noise(const Mesh& mesh, double low, double high) {
    return 1e-6 * (high - low) + 4 * mesh.rounding() * std::max(-low, high);
}

std::vector<std::int64_t> match_points(std::int64_t count, const std::function<Point(std::int64_t)>& point_of,
                                       const std::function<double(std::int64_t)>& tolerance_of) {
    // No mesh is aligned with this unit vector, so few points are close along it and yet apart.
    constexpr Point slant{0.8191725133961645, 0.4710464134523148, 0.3272180152736121};
    std::vector<std::pair<double, std::int64_t>> sorted(count);
    for (std::int64_t n = 0; n < count; ++n) sorted[n] = {dot(slant, point_of(n)), n};
    std::ranges::sort(sorted);
    std::vector<std::int64_t> matches(count);
    for (std::int64_t at = 0; at < count; ++at) {
        check_interrupt();
        const auto [key, n] = sorted[at];
        const Point point = point_of(n);
        const double tolerance = tolerance_of(n);
        matches[n] = n;
        for (std::int64_t before = at - 1; before >= 0 && key - sorted[before].first <= tolerance; --before) {
            const std::int64_t other = sorted[before].second;
            if (length(point_of(other) - point) > tolerance) continue;
            matches[n] = matches[other];
            break;
        }
    }
    return matches;
}

Corners::Corners(const Mesh& mesh, const Mesh::Visit& also)
    : shape_(mesh.shape()), each_(1 << shape_.dimensions), points_(mesh.count() * each_), shortest_(mesh.count()) {
    mesh.for_each_element(0, {0, mesh.count()}, [&](std::int64_t element, const ElementCoordinates& coordinates) {
        Point* own = &points_[element * each_];
        shortest_[element] = HUGE_VAL;
        for (int corner = 0; corner < each_; ++corner) {
            for (int d = 0; d < shape_.dimensions; ++d) own[corner][d] = coordinates[d][shape_.corner(corner)];
            for (int bit = 1; bit <= corner; bit *= 2) {
                if ((corner & bit) != 0)
                    shortest_[element] = std::min(shortest_[element], length(own[corner] - own[corner - bit]));
            }
        }
        if (also) also(element, coordinates);
    });
    for (int d = 0; d < 3; ++d) {
        const auto [low, high] = std::ranges::minmax(points_, {}, [d](const Point& point) { return point[d]; });
        box_.low[d] = low[d];
        box_.high[d] = high[d];
        noise_ += coordinate_noise(mesh, low[d], high[d]);
    }
}

double Corners::tolerance(std::int64_t element) const {
    return std::min(0.1 * shortest_[element], 1e-5 * shortest_[element] + noise_);
}

Point Corners::mean(std::int64_t element, ElementPart part, int along) const {
    Point sum{};
    int count = 0;
    for (int corner = 0; corner < each_; ++corner) {
        const auto side = [corner](int axis) { return (corner >> axis & 1) * 2 - 1; };
        if (part[0] * side(0) < 0 || part[1] * side(1) < 0 || part[2] * side(2) < 0) continue;
        sum = sum + (along < 0 ? 1.0 : side(along)) * points_[element * each_ + corner];
        ++count;
    }
    return (1.0 / count) * sum;
}

std::array<Point, 2> Corners::sides(std::int64_t element, ElementPart part) const {
    std::array<Point, 2> found{};
    for (int axis = 0, n = 0; axis < shape_.dimensions && n < 2; ++axis) {
        if (part[axis] == 0) found[n++] = mean(element, part, axis);
    }
    return found;
}

std::vector<ElementPart> Corners::parts(int spanned) const {
    std::vector<ElementPart> found;
    for (int n = 0; n < (shape_.dimensions == 3 ? 27 : 9); ++n) {
        const ElementPart part{n % 3 - 1, n / 3 % 3 - 1, n / 9 - 1};
        if (std::ranges::count(part, 0) == spanned) found.push_back(part);
    }
    return found;
}

std::vector<std::int64_t> Corners::match(const std::vector<ElementPart>& parts, Periodic periodic) const {
    const std::int64_t count = std::ssize(parts);
    const auto centre = [&](std::int64_t n) {
        Point point = mean(n / count, parts[n % count]);
        for (int d = 0; d < 3; ++d) {
            if (periodic[d] && point[d] >= box_.high[d] - tolerance(n / count)) point[d] = box_.low[d];
        }
        return point;
    };
    return match_points(std::ssize(shortest_) * count, centre, [&](std::int64_t n) { return tolerance(n / count); });
}

}  // namespace trajfield::fields
