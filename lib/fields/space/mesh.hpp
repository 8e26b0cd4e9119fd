#pragma once

#include <array>
#include <functional>
#include <string>

#include "kernels/geometry/point.hpp"
#include "lib/fields/inputs/inputs.hpp"

namespace trajfield::fields {

/// The names of the directions 0, 1 and 2.
inline constexpr std::string_view direction_names = "xyz";

/// Along which of x, y and z the two ends of the box are one.
using Periodic = std::array<bool, 3>;

/// The least and greatest coordinates.
struct Box {
    Point low{};
    Point high{};
};

/// x, y and z at all points of one element. z is null in 2-D.
using ElementCoordinates = std::array<const double*, 3>;

/// The coordinates of the spectral elements. They are read from the files whenever they are needed, a piece at a time.
class Mesh {
public:
    /// Throws `InputError` if no input has coordinates.
    Mesh(const Inputs& inputs, ThreadPool& pool);

    const Elements& elements() const { return *inputs_.elements(); }
    ElementShape shape() const { return elements().shape; }
    std::int64_t count() const { return elements().count(); }

    /// "x of 'run0.f00000'", for messages.
    const std::string& source(int direction) const { return field(direction).source; }

    /// The relative error of a coordinate in its file.
    double rounding() const { return field(0).type == ElementType::float32 ? 0x1p-24 : 0x1p-53; }

    /// Whether several snapshots have coordinates of their own. Those may be the same nonetheless.
    bool may_move() const { return field(0).varies; }

    /// Calls `visit` on the pool's threads. Throws `InputError` for a coordinate that is not finite.
    using Visit = std::function<void(std::int64_t element, const ElementCoordinates&)>;
    void for_each_element(std::int64_t snapshot, Range elements, const Visit& visit) const;

    /// Both read the whole mesh. The box is that of the first snapshot.
    Box box() const;
    std::uint32_t checksum(std::int64_t snapshot) const;

private:
    const Field& field(int direction) const { return inputs_.fields()[elements().coordinates[direction]]; }

    const Inputs& inputs_;
    ThreadPool& pool_;
};

}  // namespace trajfield::fields
