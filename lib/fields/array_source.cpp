#include "lib/fields/array_source.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <set>

#include "kernels/runtime/error.hpp"
#include "lib/fields/graph.hpp"
#include "lib/io/text_reader.hpp"

namespace trajfield::fields {
namespace {

using io::hdf5::format_shape;
using io::hdf5::StoredType;
using io::hdf5::value_count;

constexpr std::size_t most_open_arrays = 8;

std::string identifier(std::string text) {
    std::ranges::replace_if(text, [](char c) { return !io::is_letter(c) && !io::is_digit(c); }, '_');
    return text.empty() || io::is_digit(text.front()) ? "_" + text : text;
}

std::string last_part(const std::string& object) {
    return identifier(object.substr(object.rfind('/') + 1));
}

/// The names of a group's datasets. They must differ, or two datasets would be taken for snapshots of one field.
std::vector<std::string> names_of(const std::vector<std::string>& objects, const std::string& group) {
    std::map<std::string, int> uses;
    for (const std::string& object : objects) ++uses[last_part(object)];
    const auto wanted = [&](const std::string& object) {
        const bool is_unique = uses[last_part(object)] == 1;
        return object.substr(is_unique ? object.rfind('/') + 1 : group.size() + (group.ends_with('/') ? 0 : 1));
    };
    std::set<std::string> taken;  // First by the datasets that need no other spelling.
    for (const std::string& object : objects) taken.insert(wanted(object));
    std::vector<std::string> names;
    for (const std::string& object : objects) {
        std::string& name = names.emplace_back(identifier(wanted(object)));
        if (name == wanted(object) || taken.insert(name).second) continue;
        const std::string stem = name;
        for (int n = 2; !taken.insert(name).second; ++n) name = fmt::format("{}_{}", stem, n);
        spdlog::info("the dataset '{}' is called {}, as {} is another", io::excerpt(object), name, stem);
    }
    return names;
}

std::optional<double> number_at_root(const io::hdf5::File& file, const std::string& name) {
    const auto found = file.attribute("/", name);
    if (!found || found->type == "string" || found->values.size() != 1) return std::nullopt;
    return file.number_attribute("/", name);
}

/// h5py stores NumPy's booleans as an enumeration of FALSE and TRUE.
StoredType type_or_boolean(const io::hdf5::File& file, const std::string& object, StoredType type) {
    if (type.name != "enum" || type.bytes != 1) return type;
    const auto held = io::hdf5::lock();
    const io::hdf5::Handle stored(H5Dget_type(file.open(object)), "open " + file.quote(object));
    if (H5Tget_nmembers(stored) == 2 && H5Tget_member_index(stored, "TRUE") >= 0) type.name = "bool";
    return type;
}

/// Neko's checkpoint has neither coordinates nor ids, but says what elements it was written on.
void check_checkpoint(const io::hdf5::File& file, const Elements& elements) {
    const auto lx = number_at_root(file, "Lx");
    if (!lx || !file.has_group("/Mesh")) return;
    const auto count = file.number_attribute("/Mesh", "Elements");
    if (!count || (*lx == elements.shape.lx && *count == static_cast<double>(elements.count()))) return;
    throw InputError(
        "the checkpoint '{}' has {} elements of {} points a side, but the mesh has {} of {}; pass a field file of "
        "the same run as --mesh",
        file.path(), *count, *lx, elements.count(), elements.shape.lx);
}

/// The values in the least whole rows, planes or the like that hold whole chunks.
std::int64_t flat_grain(const Shape& shape, std::span<const std::int64_t> chunk) {
    std::int64_t grain = 1;
    std::int64_t pitch = 1;
    for (std::size_t axis = shape.size(); axis-- > 0;) {
        if (chunk[axis] > 1) grain = pitch * (axis == 0 || shape[axis] % chunk[axis] == 0 ? chunk[axis] : shape[axis]);
        pitch *= shape[axis];
    }
    return std::max<std::int64_t>(std::min(grain, pitch), 1);
}

template <class T>
void read_values(const io::hdf5::Dataset& dataset, std::int64_t first, std::span<T> out, io::Scratch& scratch,
                 const Target& target = {}) {
    while (!out.empty()) {
        const auto slab = io::hdf5::leading_slab(dataset.shape(), {first, first + std::ssize(out)});
        const std::int64_t count = value_count(io::hdf5::shape_of(slab));
        if (target.pool != nullptr) {
            dataset.read(slab, out.first(count), *target.pool, target.scratch_bytes);
        } else {
            dataset.read(slab, out.first(count), scratch);
        }
        first += count;
        out = out.subspan(count);
    }
}

template <class T>
void read_values(const io::NpyFile& file, std::int64_t first, std::span<T> out, io::Scratch& scratch,
                 const Target& = {}) {
    file.read(first, out, scratch);
}

}  // namespace

ArraySource::ArraySource(const std::vector<NamedInput>& inputs, const InputOptions& options,
                         const std::optional<Elements>& elements) {
    for (const NamedInput& input : inputs) {
        if (input.object.empty() && io::is_npy(io::InputFile(input.path))) {
            add_npy(input);
        } else {
            add_hdf5(input, elements);
        }
    }
    if (!options.mesh.empty())
        std::erase_if(series_, [](const Series& series) { return io::is_among(series.name, "x y z"); });
    if (series_.empty()) return;
    const Shape top = largest().shape;
    if (options.time_axis && top.empty()) {
        throw InputError("{} is a single number, so it has no time axis; leave out --time-axis", largest().quoted());
    }
    std::int64_t most_values = -1;
    for (Series& series : series_) {
        // Beside [T, Y, X], the arrays [T, S] and [T] have a time axis too, but [Y, X] has none even if Y equals T.
        const Shape& shape = series.arrays.front().shape;
        const bool is_lesser = shape.size() < top.size();
        const bool has_axis =
            options.time_axis && !shape.empty() &&
            (!is_lesser || (shape[0] == top[0] && !std::ranges::equal(shape, std::span(top).subspan(1))));
        Offer& offer = offers_.emplace_back(make_offer(series, has_axis, options.time_axis && !has_axis));
        const std::int64_t values = value_count(offer.field.shape);
        if (offer.snapshot_count > 1 &&
            std::pair(values, offer.snapshot_count) > std::pair(most_values, snapshot_count_)) {
            most_values = values;
            snapshot_count_ = offer.snapshot_count;
        }
        if (!elements || values != elements->count() * elements->shape.point_count()) continue;
        if (offer.field.shape.size() > 1 && offer.field.shape[0] != elements->count()) continue;
        offer.field.shape = elements->field_shape();
        offer.field.on_elements = true;
    }
    find_times();
}

void ArraySource::add_npy(const NamedInput& input) {
    const io::NpyHeader header = io::read_npy_header(io::InputFile(input.path));
    add(input.name.empty() ? identifier(std::filesystem::path(input.path).stem()) : input.name,
        {input.path, "", header.shape, header.type, Shape(header.shape.size(), 1), io::NpyFile::scratch_per_thread},
        header.fortran_order ? 1 : most_open_arrays);
}

void ArraySource::add_hdf5(const NamedInput& input, const std::optional<Elements>& elements) {
    const io::hdf5::File file(input.path);
    if (elements) check_checkpoint(file, *elements);
    const std::string group = input.object.empty() ? "/" : input.object;
    const bool is_group = group == "/" || file.has_group(group);
    const auto objects = is_group ? file.datasets(group) : std::vector{group};
    if (objects.empty()) throw InputError("{} holds no datasets; name another input", file.quote(group));
    auto time = number_at_root(file, "Time");
    if (!time) time = number_at_root(file, "time");
    const std::vector<std::string> names = names_of(objects, group);
    for (std::size_t n = 0; n < objects.size(); ++n) {
        const std::string& object = objects[n];
        const io::hdf5::Dataset dataset(file, object);
        add(objects.size() == 1 && !input.name.empty() ? input.name : input.prefixed(names[n]),
            {input.path, object, dataset.shape(), type_or_boolean(file, object, dataset.type()), dataset.grain(),
             dataset.scratch_per_thread(), time},
            most_open_arrays);
    }
}

void ArraySource::add(const std::string& name, Array array, std::size_t most_open) {
    const auto found = std::ranges::find(series_, name, &Series::name);
    if (found != series_.end()) return found->arrays.push_back(std::move(array));
    series_.push_back({name, {std::move(array)}, std::make_unique<io::OpenFiles<Opened>>(most_open)});
}

const ArraySource::Array& ArraySource::largest() const {
    const auto rank_and_size = [](const Series& series) {
        return std::pair(series.arrays.front().shape.size(), value_count(series.arrays.front().shape));
    };
    return std::ranges::max_element(series_, {}, rank_and_size)->arrays.front();
}

Offer ArraySource::make_offer(Series& series, bool has_time_axis, bool is_constant) {
    if (is_constant) series.arrays.erase(series.arrays.begin() + 1, series.arrays.end());
    const auto of_snapshot = [&](const Shape& shape) {
        return Shape(shape.begin() + (has_time_axis && !shape.empty() ? 1 : 0), shape.end());
    };
    const auto type_of = [](const StoredType& type) {
        return type.is_integer() ? io::ElementType::int64
               : type.bytes <= 4 ? io::ElementType::float32
                                 : io::ElementType::float64;
    };
    const Array& first = series.arrays.front();
    Offer offer{{series.name, type_of(first.type), of_snapshot(first.shape), first.quoted()}, 0};
    offer.field.grain = flat_grain(offer.field.shape, of_snapshot(first.grain));
    offer.field.is_boolean =
        std::ranges::all_of(series.arrays, [](const Array& array) { return array.type.name == "bool"; });
    for (Array& array : series.arrays) {
        array.first_snapshot = offer.snapshot_count;
        offer.snapshot_count += has_time_axis && !array.shape.empty() ? array.shape[0] : 1;
        if (type_of(array.type) != offer.field.type) offer.field.type = io::ElementType::float64;
        if (!array.type.is_number()) {
            offer.fault = fmt::format("{} holds values of type {}, but only integers and reals can be computed with",
                                      array.quoted(), array.type.name);
        } else if (of_snapshot(array.shape) != offer.field.shape) {
            offer.fault = fmt::format(
                "{} and {} are both called {}, which makes them a series, but they have the shapes {} and {}; give "
                "each its own name with NAME=FILE",
                first.quoted(), array.quoted(), series.name, format_shape(first.shape), format_shape(array.shape));
        }
    }
    return offer;
}

/// Expressions reserve the name `time`, so an array of that name goes by `times`.
void ArraySource::find_times() {
    for (const Series& series : series_) {
        if (!times_.empty()) break;
        for (const Array& array : series.arrays) {
            // The snapshots of one file, such as /step1/u and /step2/u, cannot all have that file's time.
            const bool is_alone = &array == series.arrays.data() || array.path != (&array - 1)->path;
            if (array.time && is_alone) times_.push_back(*array.time);
        }
        if (std::ssize(times_) != snapshot_count_) times_.clear();
    }
    const auto found = std::ranges::find(series_, "time", &Series::name);
    if (found == series_.end()) return;
    Offer& offer = offers_[found - series_.begin()];
    offer.field.name = "times";
    std::int64_t count = 0;
    for (const Array& array : found->arrays) count += value_count(array.shape);
    if (count != snapshot_count_ || !offer.fault.empty()) return;
    times_.resize(static_cast<std::size_t>(count));
    std::span<double> rest = times_;
    io::Scratch scratch;
    for (const Array& array : found->arrays) {
        const auto own = rest.first(value_count(array.shape));
        std::visit([&](const auto& file) { read_values(file, 0, own, scratch); }, *open(*found, array));
        rest = rest.subspan(own.size());
    }
}

std::shared_ptr<const ArraySource::Opened> ArraySource::open(const Series& series, const Array& array) {
    return series.open->get(array.quoted(), [&] {
        if (array.object.empty()) return std::make_shared<Opened>(std::in_place_type<io::NpyFile>, array.path);
        return std::make_shared<Opened>(std::in_place_type<io::hdf5::Dataset>, io::hdf5::File(array.path),
                                        array.object);
    });
}

void ArraySource::prepare(std::size_t field) const {
    open(series_[field], series_[field].arrays.front());
}

std::int64_t ArraySource::scratch_per_thread(std::size_t field) const {
    return std::ranges::max_element(series_[field].arrays, {}, &Array::scratch_per_thread)->scratch_per_thread;
}

void ArraySource::read(std::int64_t snapshot, Range points, const Target& target, io::Scratch& scratch) const {
    const Series& series = series_[target.field];
    const Offer& offer = offers_[target.field];
    if (offer.snapshot_count == 1) snapshot = 0;
    const Array& array = *(std::ranges::upper_bound(series.arrays, snapshot, {}, &Array::first_snapshot) - 1);
    const std::int64_t first = (snapshot - array.first_snapshot) * value_count(offer.field.shape) + points.begin;
    with_values(target, [&]<class T>(T* values) {
        const std::span out(values, static_cast<std::size_t>(points.size()));
        std::visit([&](const auto& file) { read_values(file, first, out, scratch, target); }, *open(series, array));
    });
}

}  // namespace trajfield::fields
