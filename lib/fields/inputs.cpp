#include "lib/fields/inputs.hpp"

#include <glob.h>

#include <algorithm>
#include <filesystem>
#include <map>

#include "kernels/runtime/error.hpp"
#include "lib/fields/array_source.hpp"
#include "lib/fields/nek_source.hpp"
#include "lib/io/nek/index.hpp"
#include "lib/io/text_reader.hpp"

namespace trajfield::fields {
namespace {

bool exists(const std::string& path) {
    std::error_code ignored;
    return std::filesystem::exists(path, ignored);
}

bool is_name(std::string_view text) {
    const auto is_allowed = [](char c) { return io::is_letter(c) || io::is_digit(c) || c == '_'; };
    return !text.empty() && !io::is_digit(text.front()) && std::ranges::all_of(text, is_allowed);
}

/// A shell expands no wildcard behind `NAME=` or before `:/path`.
std::vector<std::string> expand(const std::string& pattern) {
    glob_t found{};
    const std::unique_ptr<glob_t, decltype(&::globfree)> owner(&found, ::globfree);
    if (exists(pattern) || ::glob(pattern.c_str(), 0, nullptr, &found) != 0) return {pattern};
    return {found.gl_pathv, found.gl_pathv + found.gl_pathc};
}

struct SortedInputs {
    explicit SortedInputs(const std::vector<std::string>& texts) {
        for (const std::string& text : texts) {
            const std::size_t equals = text.find('=');
            const bool is_named = equals != std::string::npos && is_name(text.substr(0, equals)) &&
                                  !exists(io::hdf5::split_dataset_path(text).file);
            const auto [file, object] = io::hdf5::split_dataset_path(is_named ? text.substr(equals + 1) : text);
            for (const std::string& path : expand(file)) add({is_named ? text.substr(0, equals) : "", path, object});
        }
    }

    void add(const NamedInput& input) {
        const io::InputFile file(input.path);
        if (!input.object.empty() || io::is_npy(file) || io::hdf5::is_hdf5(file)) {
            arrays.push_back(input);
        } else if (io::nek::is_field_file(file) || io::nek::is_index(file)) {
            field_files.push_back(input);
        } else if (file.size() == 0) {
            throw InputError("'{}' is empty; check that the run which wrote it got under way", input.path);
        } else if (file.head(2) == "PK") {
            throw InputError("'{}' is a zip archive, as an npz file is; unzip it and name the npy files", input.path);
        } else {
            throw InputError(
                "'{}' is in no known format; expected HDF5, npy, a Nek5000 or Neko field file, or its "
                ".nek5000 index",
                input.path);
        }
        paths.push_back(input.path);
    }

    std::vector<NamedInput> field_files;
    std::vector<NamedInput> arrays;
    std::vector<std::string> paths;
};

}  // namespace

/// The fields of field files come first, then the arrays.
struct Inputs::State {
    State(const InputOptions& options, const SortedInputs& sorted)
        : nek(sorted.field_files, options.mesh),
          arrays(sorted.arrays, options, nek.elements()),
          snapshot_count(nek.times().size() > 1 ? std::ssize(nek.times()) : arrays.snapshot_count()),
          paths(nek.paths()) {
        if (options.time_axis && sorted.arrays.empty()) {
            throw UsageError("--time-axis is for HDF5 and npy arrays; a field file is one snapshot, so leave it out");
        }
        if (std::ssize(nek.times()) == snapshot_count) {
            times = nek.times();
            steps = nek.steps();
        } else if (std::ssize(arrays.times()) == snapshot_count) {
            times = arrays.times();
        }
        paths.insert(paths.end(), sorted.paths.begin(), sorted.paths.end());
        if (!options.mesh.empty()) paths.push_back(options.mesh);
        std::map<std::string, std::string> sources;
        for (std::size_t n = 0; n < nek.offers().size() + arrays.offers().size(); ++n) {
            Field& field = fields.emplace_back(offer(n).field);
            field.varies = offer(n).snapshot_count > 1;
            if (sources.emplace(field.name, field.source).second) continue;
            throw InputError("{} and {} would both be called {}; put NAME= before one of the files",
                             sources[field.name], field.source, field.name);
        }
    }

    bool is_array(std::size_t field) const { return field >= nek.offers().size(); }
    std::size_t array_of(std::size_t field) const { return field - nek.offers().size(); }
    const Offer& offer(std::size_t field) const {
        return is_array(field) ? arrays.offers()[array_of(field)] : nek.offers()[field];
    }

    void check(std::size_t field) const {
        const Offer& own = offer(field);
        if (!own.fault.empty()) throw InputError("{}", own.fault);
        if (own.snapshot_count == 1 || own.snapshot_count == snapshot_count) return;
        if (own.snapshot_count == 0) throw InputError("{} has no snapshots: its time axis is empty", own.field.source);
        throw InputError("{} has {} snapshots, but other inputs have {}; give each input the same number, or one",
                         own.field.source, own.snapshot_count, snapshot_count);
    }

    NekSource nek;
    ArraySource arrays;
    std::int64_t snapshot_count;
    std::vector<std::string> paths;
    std::vector<Field> fields;
    std::vector<double> times;
    std::vector<std::int64_t> steps;
};

Inputs::Inputs(const InputOptions& options) : state_(std::make_unique<State>(options, SortedInputs(options.inputs))) {}

Inputs::~Inputs() = default;

const std::vector<Field>& Inputs::fields() const {
    return state_->fields;
}

void Inputs::require(std::size_t field) const {
    state_->check(field);
    if (state_->is_array(field)) state_->arrays.prepare(state_->array_of(field));
}

std::int64_t Inputs::snapshot_count() const {
    return state_->snapshot_count;
}

const std::vector<double>& Inputs::times() const {
    return state_->times;
}

const std::vector<std::int64_t>& Inputs::steps() const {
    return state_->steps;
}

const std::optional<Elements>& Inputs::elements() const {
    return state_->nek.elements();
}

const std::vector<std::string>& Inputs::paths() const {
    return state_->paths;
}

void Inputs::read(std::int64_t snapshot, Range points, std::span<const Target> targets, io::Scratch& scratch) const {
    std::vector<Target> of_field_files;
    for (const Target& target : targets) {
        state_->check(target.field);
        if (state_->is_array(target.field)) {
            Target own = target;
            own.field = state_->array_of(target.field);
            state_->arrays.read(snapshot, points, own, scratch);
        } else {
            of_field_files.push_back(target);
        }
    }
    state_->nek.read(snapshot, points, std::move(of_field_files), scratch);
}

std::int64_t Inputs::scratch_per_thread(std::size_t field) const {
    if (state_->is_array(field)) return state_->arrays.scratch_per_thread(state_->array_of(field));
    return std::max(NekSource::scratch_bytes, 3 * elements()->shape.point_count() * size_of(io::ElementType::float64));
}

void Inputs::refuse_element(std::int64_t place) const {
    throw InputError(
        "the element with id {} is inverted or degenerate in the mesh ({}): its Jacobian determinant is not positive "
        "everywhere; pass a sound mesh with --mesh, in float64 if the elements are very thin",
        elements()->ids[place], fields()[elements()->coordinates.front()].source);
}

}  // namespace trajfield::fields
