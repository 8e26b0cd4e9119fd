#include "lib/sensors/input/label_orientation.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>

#include "kernels/runtime/error.hpp"
#include "kernels/runtime/interrupt.hpp"
#include "kernels/runtime/running_moments.hpp"

namespace trajfield::sensors {
namespace {

constexpr std::int64_t most_samples_along = 24;

/// Axis a of the grid is axis `from[a]` of the labels, backwards if bit a of `mirrored` is set.
struct Orientation {
    std::array<int, 3> from{0, 1, 2};
    int mirrored = 0;

    Index turn(const Index& at, const Index& size) const {
        Index turned{};
        for (int axis = 0; axis < 3; ++axis)
            turned[from[axis]] = (mirrored >> axis & 1) != 0 ? size[axis] - 1 - at[axis] : at[axis];
        return turned;
    }

    /// As NumPy code for an array `a`, whose first axis is z.
    std::string in_numpy() const {
        std::string code = "a";
        if (!std::ranges::is_sorted(from))
            code += fmt::format(".transpose({}, {}, {})", 2 - from[2], 2 - from[1], 2 - from[0]);
        const auto slice = [this](int axis) { return (mirrored >> axis & 1) != 0 ? "::-1" : ":"; };
        return mirrored == 0 ? code : fmt::format("{}[{}, {}, {}]", code, slice(2), slice(1), slice(0));
    }
};

/// The values at a lattice of nodes in `box` that is its own mirror image.
std::vector<float> sample(Volume& volume, const Box& box, const Box& lattice) {
    std::vector<float> values(lattice.count());
    for (std::int64_t n = 0; n < lattice.count(); ++n) {
        check_interrupt();
        Index at = lattice.index_of(n);
        for (int axis = 0; axis < 3; ++axis) {
            const std::int64_t from_end = std::min(at[axis], lattice.size[axis] - 1 - at[axis]);
            const std::int64_t depth = (2 * from_end + 1) * box.size[axis] / (2 * lattice.size[axis]);
            at[axis] = from_end == at[axis] ? box.first[axis] + depth : box.end(axis) - 1 - depth;
        }
        volume.read({at, {1, 1, 1}}, {&values[n], 1});
    }
    volume.release();
    return values;
}

/// The sum of the squares of the speeds about the mean of their label.
template <class LabelAt>
double scatter(const std::vector<float>& speeds, LabelAt label_at) {
    std::map<float, std::pair<RunningMoments, std::int64_t>> tissues;
    for (std::int64_t n = 0; n < std::ssize(speeds); ++n) {
        const float label = label_at(n);
        auto& [moments, count] = tissues[std::isnan(label) ? HUGE_VALF : label];
        moments.add(speeds[n], count++);
    }
    double sum = 0;
    for (const auto& [label, tissue] : tissues) sum += tissue.first.squares;
    return sum;
}

}  // namespace

void check_orientation(Volume& labels, Volume& sound_speed) {
    const Box box = labels.box();
    if (box.count() == 0 || sound_speed.box().count() == 0) return;
    Box lattice;
    for (int axis = 0; axis < 3; ++axis) lattice.size[axis] = std::min(box.size[axis], most_samples_along);
    const std::vector<float> sampled = sample(labels, box, lattice);
    const std::vector<float> speeds = sample(sound_speed, box, lattice);
    const auto scatter_if = [&](const Orientation& orientation) {
        return scatter(speeds, [&](std::int64_t n) {
            return sampled[lattice.number_of(orientation.turn(lattice.index_of(n), lattice.size))];
        });
    };

    // Labels of a target alone tell nothing of the speed in any orientation, and so they pass.
    const double unlabelled = scatter(speeds, [](std::int64_t) { return 0.F; });
    double least = std::min(scatter_if({}) / 2 - 0.01 * unlabelled, unlabelled / 2);
    if (!(least > 0)) return;
    std::optional<Orientation> best;
    Orientation other;
    do {
        if (Index{box.size[other.from[0]], box.size[other.from[1]], box.size[other.from[2]]} != box.size) continue;
        for (other.mirrored = 0; other.mirrored < 8; ++other.mirrored) {
            const double own = scatter_if(other);
            if (!(own < least - 1e-9 * unlabelled)) continue;
            least = own;
            best = other;
        }
    } while (std::ranges::next_permutation(other.from).found);
    if (!best) return;
    throw InputError(
        "the labels of {} do not follow the sound speed {}, but would if their axes were turned; for an array a of the "
        "shape [Nz, Ny, Nx] in NumPy, {} fits. Check it against the anatomy, since a symmetric head fits its mirror "
        "image too",
        labels.quoted(), sound_speed.quoted(), best->in_numpy());
}

}  // namespace trajfield::sensors
