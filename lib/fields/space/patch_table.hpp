#pragma once

#include <array>
#include <map>
#include <vector>

#include "lib/fields/space/mesh.hpp"
#include "lib/fields/space/point_groups.hpp"

namespace trajfield::fields {

/// How far apart an element's values are along one of its axes.
inline std::int64_t stride_of(ElementShape shape, int axis) {
    return axis == 0 ? 1 : axis == 1 ? shape.lx : std::int64_t{shape.lx} * shape.lx;
}

/// A rectangle among an element's values. Each side is a step and a length; a step may be negative.
struct Patch {
    int first = 0;
    std::array<int, 3> steps{};
    std::array<int, 3> lengths{1, 1, 1};

    auto operator<=>(const Patch&) const = default;

    void reverse(int side);

    /// Turns and mirrors the patch, whose first two sides point along `own`, so that they point along `wanted`.
    void align(std::array<Point, 2> own, const std::array<Point, 2>& wanted);

    int size() const { return lengths[0] * lengths[1] * lengths[2]; }
};

/// The same number of patches for each element. The values of a patch belong to consecutive groups. The table takes
/// memory for each element, but none for each point.
class PatchTable {
public:
    PatchTable(const Mesh& mesh, int patches_each);

    void set(std::int64_t element, int n, std::int64_t first_group, const Patch& patch);

    /// Makes the table the groups' `for_each_run`.
    void give_to(PointGroups& groups) &&;

private:
    ElementShape shape_;
    std::int64_t patches_each_;
    std::vector<std::int64_t> first_groups_;
    std::vector<std::uint8_t> order_numbers_;
    std::vector<std::vector<int>> orders_;
    std::map<Patch, std::uint8_t> numbers_;
};

}  // namespace trajfield::fields
