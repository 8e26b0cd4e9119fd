#include "lib/fields/space/mesh_joints.hpp"

#include <algorithm>

#include "lib/fields/space/corners.hpp"
#include "lib/fields/space/patch_table.hpp"

namespace trajfield::fields {
namespace {

/// Throws unless the mesh has flat ends in each periodic direction, and each face there has a partner at the other.
void check_periodic(ElementShape shape, const Corners& corners, const std::vector<std::uint8_t>& outer_faces,
                    Periodic periodic) {
    const Box& box = corners.box();
    for (int d = 0; d < shape.dimensions; ++d) {
        if (!periodic[d]) continue;
        bool has_ends = false;
        for (std::int64_t element = 0; element < std::ssize(outer_faces); ++element) {
            for (int face = 0; face < 2 * shape.dimensions; ++face) {
                ElementPart part{0, 0, shape.dimensions == 3 ? 0 : -1};
                part[face / 2] = face % 2 * 2 - 1;
                const Point centre = corners.mean(element, part);
                if (std::min(centre[d] - box.low[d], box.high[d] - centre[d]) > corners.tolerance(element)) continue;
                has_ends = true;
                if ((outer_faces[element] >> face & 1) == 0) continue;
                throw InputError(
                    "the mesh is not periodic along {0}: the face around ({1:.6g}, {2:.6g}, {3:.6g}) has none like "
                    "it at the other end; leave {0} out of --periodic",
                    direction_names[d], centre[0], centre[1], centre[2]);
            }
        }
        if (has_ends) continue;
        throw InputError(
            "the ends of the mesh along {0} are not flat, and cannot be joined; leave {0} out of --periodic",
            direction_names[d]);
    }
}

std::vector<std::uint8_t> outer_faces_of(const Mesh& mesh, const Corners& corners, Periodic periodic) {
    const std::vector<ElementPart> faces = corners.parts(mesh.shape().dimensions - 1);
    const std::vector<std::int64_t> matches = corners.match(faces, periodic);
    std::vector<bool> is_shared(matches.size());
    for (std::int64_t n = 0; n < std::ssize(matches); ++n) {
        if (matches[n] != n) is_shared[n] = is_shared[matches[n]] = true;
    }
    std::vector<std::uint8_t> outer(mesh.count());
    for (std::size_t n = 0; n < matches.size(); ++n) {
        const ElementPart part = faces[n % faces.size()];
        const int axis = part[0] != 0 ? 0 : part[1] != 0 ? 1 : 2;
        if (!is_shared[n]) outer[n / faces.size()] |= 1 << (2 * axis + (part[axis] > 0 ? 1 : 0));
    }
    check_periodic(mesh.shape(), corners, outer, periodic);
    return outer;
}

Patch patch_of(ElementShape shape, ElementPart part) {
    Patch patch;
    for (int axis = 0, side = 0; axis < shape.dimensions; ++axis) {
        const auto stride = static_cast<int>(stride_of(shape, axis));
        patch.first += stride * (part[axis] < 0 ? 0 : part[axis] > 0 ? shape.lx - 1 : 1);
        if (part[axis] != 0) continue;
        patch.steps[side] = stride;
        patch.lengths[side++] = shape.lx - 2;
    }
    return patch;
}

}  // namespace

PointGroups find_shared_points(const Mesh& mesh, Periodic periodic) {
    const ElementShape shape = mesh.shape();
    const Corners corners(mesh);
    if (std::ranges::count(periodic, true) > 0) outer_faces_of(mesh, corners, periodic);  // For its check.
    PointGroups groups{mesh.elements().field_shape()};
    PatchTable table(mesh, shape.dimensions == 3 ? 27 : 9);
    for (int spanned = 0, done = 0; spanned <= shape.dimensions; ++spanned) {
        const std::vector<ElementPart> parts = corners.parts(spanned);
        const auto count = static_cast<int>(parts.size());
        const std::vector<std::int64_t> matches = corners.match(parts, periodic);
        std::vector<std::int64_t> first_groups(matches.size(), -1);
        for (std::int64_t n = 0; n < std::ssize(matches); ++n) {
            const std::int64_t match = matches[n];
            Patch patch = patch_of(shape, parts[n % count]);
            if (match != n && patch.size() > 0)
                patch.align(corners.sides(n / count, parts[n % count]),
                            corners.sides(match / count, parts[match % count]));
            if (first_groups[match] < 0) first_groups[match] = std::exchange(groups.count, groups.count + patch.size());
            table.set(n / count, done + static_cast<int>(n % count), first_groups[match], patch);
        }
        done += count;
    }
    std::move(table).give_to(groups);
    return groups;
}

std::vector<std::uint8_t> find_outer_faces(const Mesh& mesh, Periodic periodic) {
    return outer_faces_of(mesh, Corners(mesh), periodic);
}

}  // namespace trajfield::fields
