#include "lib/fields/space/patch_table.hpp"

#include <algorithm>

namespace trajfield::fields {

void Patch::reverse(int side) {
    first += steps[side] * (lengths[side] - 1);
    steps[side] = -steps[side];
}

void Patch::align(std::array<Point, 2> own, const std::array<Point, 2>& wanted) {
    const auto misfit = [](const Point& a, const Point& b) { return std::min(length(a - b), length(a + b)); };
    if (misfit(own[1], wanted[0]) + misfit(own[0], wanted[1]) < misfit(own[0], wanted[0]) + misfit(own[1], wanted[1])) {
        std::swap(own[0], own[1]);
        std::swap(steps[0], steps[1]);
        std::swap(lengths[0], lengths[1]);
    }
    for (int side = 0; side < 2; ++side) {
        if (dot(own[side], wanted[side]) < 0) reverse(side);
    }
}

PatchTable::PatchTable(const Mesh& mesh, int patches_each)
    : shape_(mesh.shape()),
      patches_each_(patches_each),
      first_groups_(mesh.count() * patches_each),
      order_numbers_(first_groups_.size()) {}

void PatchTable::set(std::int64_t element, int n, std::int64_t first_group, const Patch& patch) {
    const auto [known, is_new] = numbers_.try_emplace(patch, static_cast<std::uint8_t>(orders_.size()));
    first_groups_[element * patches_each_ + n] = first_group;
    order_numbers_[element * patches_each_ + n] = known->second;
    if (!is_new) return;
    std::vector<int>& order = orders_.emplace_back();
    const auto [a, b, c] = patch.lengths;
    for (int p = 0; p < a * b * c; ++p)
        order.push_back(patch.first + p % a * patch.steps[0] + p / a % b * patch.steps[1] +
                        p / (a * b) * patch.steps[2]);
}

void PatchTable::give_to(PointGroups& groups) && {
    const std::int64_t values_each = shape_.point_count() / groups.points_per_value;
    groups.for_each_run = [table = std::move(*this), values_each](Range points, const PointGroups::VisitRun& visit) {
        const std::int64_t first = points.begin / table.shape_.point_count() * table.patches_each_;
        const std::int64_t count = points.size() / table.shape_.point_count() * table.patches_each_;
        for (std::int64_t n = 0; n < count; ++n) {
            const std::vector<int>& order = table.orders_[table.order_numbers_[first + n]];
            if (order.empty()) continue;
            visit({table.first_groups_[first + n], n / table.patches_each_ * values_each, std::ssize(order),
                   order.data()});
        }
    };
}

}  // namespace trajfield::fields
