// `find_grid`: what an HDF5 or netCDF-4 file says of the grid under an array.

#include <fmt/ranges.h>
#include <spdlog/spdlog.h>

#include <algorithm>

#include "lib/base/text.hpp"
#include "lib/fields/space/grid.hpp"

namespace trajfield::fields {
namespace {

/// Sets an axis from its coordinates, unless they neither rise nor fall. Steps that differ by rounding alone are even.
void take_coordinates(GridAxis& axis, std::vector<double> x) {
    const auto never = [&](auto order) { return std::ranges::adjacent_find(x, std::not_fn(order)) == x.end(); };
    if (std::ssize(x) != axis.size || !(never(std::less()) || never(std::greater()))) return;
    if (!std::isfinite(x.front() + x.back())) return;
    axis.first = x.front();
    if (axis.size == 1) return;
    axis.step = (x.back() - x.front()) / static_cast<double>(axis.size - 1);
    const double noise =
        std::min(0x1p-22 * std::max(std::abs(x.front()), std::abs(x.back())), std::abs(axis.step) / 20);
    for (std::int64_t i = 0; i < axis.size; ++i) {
        if (std::abs(x[i] - axis.at(i)) <= noise) continue;
        axis.step = 0;
        axis.uneven = std::move(x);
        return;
    }
}

/// Its place if the axes are put in the order x, y, z.
std::size_t rank_of(const GridAxis& axis, const Grid& grid) {
    return std::ranges::count_if(grid.axes, [&](const GridAxis& other) { return other.direction < axis.direction; });
}

std::string scale_name(const std::string& path) {
    return to_upper(path.substr(path.rfind('/') + 1));
}

/// The things in a file that may describe one of its arrays.
class GridFile {
public:
    explicit GridFile(const StoredArray& array)
        : file_(array.path), array_(array), group_(array.object.substr(0, array.object.rfind('/') + 1)) {}

    /// The datasets that are attached to the array's last axes as dimension scales, as netCDF's coordinates are. An
    /// axis without one has an empty name.
    std::vector<std::string> scales(std::size_t count) const {
        using namespace io::hdf5;
        std::vector<std::string> names(count);
        const auto hdf5_lock = lock();
        const std::string action = "read the dimension scales of " + array_.quoted();
        const Handle dataset = file_.open(array_.object);
        if (check(H5Aexists(dataset, "DIMENSION_LIST"), action) == 0) return names;
        const Handle attribute(H5Aopen(dataset, "DIMENSION_LIST", H5P_DEFAULT), action);
        const Handle space(H5Aget_space(attribute), action);
        const Handle stored(H5Aget_type(attribute), action);
        const Handle type(H5Tvlen_create(H5T_STD_REF_OBJ), action);
        if (H5Sget_simple_extent_npoints(space) != std::ssize(array_.shape) || H5Tequal(stored, type) <= 0)
            return names;
        std::vector<hvl_t> lists(array_.shape.size());
        check(H5Aread(attribute, type, lists.data()), action);
        std::vector<std::optional<hobj_ref_t>> references;
        for (const hvl_t list : lists) {
            references.push_back(list.len > 0 ? std::optional(*static_cast<const hobj_ref_t*>(list.p)) : std::nullopt);
            H5free_memory(list.p);
        }
        for (std::size_t axis = 0; axis < count; ++axis) {
            const auto& reference = references[references.size() - count + axis];
            if (!reference) continue;
            const Handle scale(H5Rdereference2(dataset, H5P_DEFAULT, H5R_OBJECT, &*reference), action);
            std::array<char, 1024> name{};
            check(H5Iget_name(scale, name.data(), name.size()), action);
            names[axis] = name.data();
        }
        return names;
    }

    /// The values of a dataset with `count` numbers along one axis. Empty for any other.
    std::vector<double> numbers(const std::string& path, std::int64_t count) const {
        if (path.empty() || !file_.has_dataset(path)) return {};
        const io::hdf5::Dataset dataset(file_, path);
        const Shape& shape = dataset.shape();
        if (!dataset.type().is_number() || point_count(shape) != count) return {};
        if (count > 1 && std::ranges::count(shape, count) == 0) return {};
        std::vector<double> values = dataset.read<double>(io::hdf5::whole_slab(shape));
        io::hdf5::Packing::of(file_, path, dataset).unpack<double>(values, NAN);
        return values;
    }

    /// The same for the nearest thing of this name: an attribute of the array, or one or a dataset of its group or of
    /// the root.
    std::vector<double> named(const std::string& name, std::int64_t count) const {
        for (const std::string& owner : {array_.object, group_, std::string("/")}) {
            std::vector<double> values = owner == array_.object ? std::vector<double>() : numbers(owner + name, count);
            if (!values.empty()) return values;
            const auto attribute = file_.attribute(owner, name);
            if (!attribute || attribute->type == "string" || std::ssize(attribute->values) != count) continue;
            for (const auto& value : attribute->values) {
                std::visit(
                    [&]<class T>(const T& x) {
                        if constexpr (std::is_arithmetic_v<T>) values.push_back(static_cast<double>(x));
                    },
                    value);
            }
            return values;
        }
        return {};
    }

    /// The direction of each axis, such as "zyx". Empty if the file does not tell.
    std::string axes(const Shape& shape) const {
        std::string letters;
        for (const std::string& path : scales(shape.size())) {
            const std::string name = scale_name(path);
            if (name.size() == 1 && is_among(name, "X Y Z")) letters += direction_names[name[0] - 'X'];
        }
        std::string order(direction_names.substr(0, shape.size()));
        const auto is_once = [&](char letter) { return std::ranges::count(letters, letter) == 1; };
        if (letters.size() == shape.size() && std::ranges::all_of(letters, is_once)) return letters;
        // k-Wave stores x last.
        if (file_.attribute("/", "file_type") && file_.has_dataset("/Nx")) return {order.rbegin(), order.rend()};
        const auto suits = [&](char letter, std::int64_t size) {
            return !named({letter}, size).empty() ||
                   named(fmt::format("N{}", letter), 1) == std::vector{static_cast<double>(size)};
        };
        std::vector<std::string> suitable;
        do {
            if (std::ranges::equal(order, shape, suits)) suitable.push_back(order);
        } while (std::ranges::next_permutation(order).found);
        return suitable.size() == 1 ? suitable[0] : "";
    }

    void mark_time(Grid& grid) const {
        const std::vector<std::string> paths = scales(grid.axes.size());
        for (std::size_t n = 0; n < paths.size(); ++n)
            grid.axes[n].is_time = grid.axes[n].size > 1 && is_among(scale_name(paths[n]), "T TIME TIMES");
    }

    void take_spacing(Grid& grid) const {
        const std::vector<std::string> paths = scales(grid.axes.size());
        std::vector<double> spacing = named("spacing", std::ssize(grid.axes));
        // Some programs list these by the array's axes and some by x, y and z, so the two must come to the same.
        for (std::size_t n = 0; n < spacing.size(); ++n) {
            if (spacing[n] != spacing[rank_of(grid.axes[n], grid)]) spacing.clear();
        }
        for (std::size_t n = 0; n < grid.axes.size(); ++n) {
            GridAxis& axis = grid.axes[n];
            const char letter = direction_names[axis.direction];
            const std::vector<double> scale = numbers(paths[n], axis.size);
            take_coordinates(axis, scale.empty() ? named({letter}, axis.size) : scale);
            if (axis.step != 0 || !axis.uneven.empty()) continue;
            std::vector<double> step = named(fmt::format("d{}", letter), 1);
            if (step.empty()) step = spacing.empty() ? named("spacing", 1) : std::vector{spacing[n]};
            if (!step.empty() && std::isnormal(step[0])) axis.step = step[0];
        }
    }

private:
    io::hdf5::File file_;
    const StoredArray& array_;
    std::string group_;
};

std::string describe_axis(const GridAxis& axis) {
    const char letter = direction_names[axis.direction];
    if (!axis.uneven.empty()) return fmt::format("{} in uneven steps", letter);
    return axis.step == 0 ? std::string{letter} : fmt::format("{} in steps of {:.6g}", letter, axis.step);
}

}  // namespace

Grid read_grid(const Inputs& inputs, const Shape& shape, const SpaceOptions& options) {
    const std::string extents = fmt::format("[{}]", fmt::join(shape, ", "));
    if (shape.size() > 3 || point_count(shape) == 0) {
        throw InputError("a field of shape {} is no grid of one to three axes; give --time-axis 0 if the first is time",
                         extents);
    }
    if (!options.axes.empty() && options.axes.size() != shape.size())
        throw InputError("--axes {} does not suit the shape {}; give a letter for each axis", options.axes, extents);
    if (options.spacing.size() > 1 && options.spacing.size() != shape.size()) {
        throw InputError(
            "--spacing has {} values but the field has the shape {}; give one for each axis, or one for all",
            options.spacing.size(), extents);
    }
    std::optional<GridFile> file;
    for (std::size_t field = 0; field < inputs.fields().size() && !file; ++field) {
        const StoredArray* array = inputs.stored_array(field);
        if (array != nullptr && !array->object.empty() && inputs.fields()[field].shape == shape) file.emplace(*array);
    }
    std::string letters = options.axes.empty() && file ? file->axes(shape) : options.axes;
    Grid grid{shape, {}, !letters.empty() || shape.size() <= 1};
    if (letters.empty()) letters = direction_names.substr(0, shape.size());
    std::int64_t stride = point_count(shape);
    for (std::size_t n = 0; n < shape.size(); ++n) {
        stride /= shape[n];
        const int direction = letters[n] - 'x';
        grid.axes.push_back({shape[n], stride, direction});
        grid.axes.back().is_periodic = options.periodic[direction];
    }
    if (file) file->take_spacing(grid);
    if (file && options.axes.empty() && shape.size() > 1) file->mark_time(grid);
    if (options.spacing.empty()) return grid;
    for (GridAxis& axis : grid.axes) {
        axis.step = options.spacing[rank_of(axis, grid) % options.spacing.size()];
        axis.uneven.clear();
    }
    return grid;
}

Grid find_grid(const Inputs& inputs, const Shape& shape, const SpaceOptions& options) {
    Grid grid = read_grid(inputs, shape, options);
    const std::string extents = fmt::format("[{}]", fmt::join(shape, ", "));
    std::vector<std::string> descriptions;
    for (const GridAxis& axis : grid.axes) {
        if (axis.is_time) {
            throw InputError("the file says that axis {} of the array {} is time; give {}--axes to take it as space",
                             descriptions.size(), extents, descriptions.empty() ? "--time-axis 0, or " : "");
        }
        descriptions.push_back(describe_axis(axis));
    }
    if (grid.has_directions) spdlog::info("the axes of the grid {} are {}", extents, fmt::join(descriptions, ", "));
    return grid;
}

}  // namespace trajfield::fields
