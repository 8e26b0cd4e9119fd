#pragma once

#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <set>

#include "lib/fields/space/sample_points.hpp"
#include "lib/fields/space/stencil.hpp"

namespace trajfield::fields {

/// Computes a field that follows from the points' places alone.
using Generator = std::function<void(Range points, double* values)>;

/// What is known of where the inputs' points lie. Each part is worked out when a statement first needs it, and nodes of
/// the graph name it by its number. Once the passes run, any thread may look things up.
class Space {
public:
    enum class Grouping { planes, lines, shared_points };

    Space(const Inputs& inputs, SpaceOptions options, ThreadPool& pool)
        : inputs_(inputs), options_(std::move(options)), pool_(pool) {}

    const Inputs& inputs() const { return inputs_; }
    const SpaceOptions& options() const { return options_; }

    /// Both throw `InputError` if there is none.
    Mesh mesh() const { return {inputs_, pool_}; }
    const Grid& grid(const Shape& shape);

    /// The grid of a spectrum, which takes all its axes as periodic.
    const Grid& periodic_grid(const Shape& shape);

    /// Throws `InputError` if the points are those of a stretched grid, where a plain mean would be biased.
    void require_equal_weights(const Shape& shape);

    /// Call for each input that is used. Throws `InputError` if it repeats its first point along a periodic axis.
    void check_periods(std::size_t field) const;

    /// The box around the mesh or the grid that fields of this shape lie on.
    Box box(const Shape& shape);

    /// Throws `InputError` if the points have no such groups.
    int find_groups(Grouping grouping, const Shape& shape, int direction);
    int group_set_count() const { return static_cast<int>(groups_.size()); }
    const PointGroups& groups(std::int64_t number) const { return groups_[number]; }

    /// Whether there are planes or lines on spectral elements, which would be lost if the mesh moved.
    bool needs_still_mesh() const { return needs_still_mesh_; }

    int find_stencil(const Shape& shape, int direction);
    const Stencil& stencil(std::int64_t number) const { return stencils_[number]; }

    /// Each of these gives the number of a generator. On spectral elements: a point's place along one of its element's
    /// axes, from -1 to 1; and the same where it is on an outer face across that axis, but 0 elsewhere.
    int place_in_element(int axis);
    int outer_side(int axis);

    /// On a grid: a coordinate of its points, and the fractional index of each of the `samples` along one axis.
    int coordinate(const Shape& shape, int direction);
    int sample_index(const Shape& shape, int direction);

    const Generator& generator(std::int64_t number) const { return generators_[number]; }

    /// A run has one set of these at most.
    std::optional<SamplePoints> samples;

private:
    enum class Part { planes, lines, shared_points, stencil, place_in_element, outer_side, coordinate, sample_index };

    /// The number of a part in its list, to which `make()` is added the first time.
    template <class List, class Make>
    int find(Part part, const Shape& shape, int direction, List& list, Make make);

    Generator along_element_axis(int axis, std::function<double(std::int64_t element, int i)> value) const;

    const Inputs& inputs_;
    SpaceOptions options_;
    ThreadPool& pool_;
    std::map<std::tuple<Part, Shape, int>, int> numbers_;
    std::map<Shape, Grid> grids_;
    std::set<Shape> wholly_periodic_;
    std::set<Shape> equally_weighted_;
    std::deque<PointGroups> groups_;
    std::deque<Stencil> stencils_;
    std::deque<Generator> generators_;
    std::vector<std::uint8_t> outer_faces_;
    bool needs_still_mesh_ = false;
};

}  // namespace trajfield::fields
