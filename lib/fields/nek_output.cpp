#include "lib/fields/nek_output.hpp"

#include <fmt/ranges.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <filesystem>
#include <iterator>

#include "kernels/runtime/error.hpp"
#include "lib/io/nek/index.hpp"
#include "lib/io/nek/writer.hpp"
#include "lib/io/output/disk_room.hpp"
#include "lib/io/text_reader.hpp"

namespace trajfield::fields {
namespace {

namespace nek = io::nek;
using SlotColumns = std::map<int, std::vector<std::size_t>>;

constexpr std::int64_t mesh_piece_points = 1 << 16;

/// 3 for `NAME0.f00003`.
std::optional<std::int64_t> counter_of(const std::string& path) {
    const std::string extension = io::extension_of(path);
    if (!extension.starts_with(".f") || extension.size() != 7 || !io::is_digit(extension[2])) return std::nullopt;
    return io::parse_integer(extension.substr(2));
}

/// A field file names nothing: it has a velocity, a pressure, a temperature and numbered scalars.
class Slots {
public:
    Slots(const std::vector<NekResult>& results, int dimensions) {
        for (const NekResult& result : results) {
            for (int n = 0; n < result.components; ++n) {
                names_.push_back(result.components == 1 ? result.name : fmt::format("{}[{}]", result.name, n));
            }
        }
        const auto place_vector = [&](auto name_of) {
            std::vector<std::string> wanted(dimensions);
            for (int n = 0; n < dimensions; ++n) wanted[n] = name_of(n);
            place(nek::block::velocity, wanted);
        };
        place_vector([](int n) { return nek::variable_name(nek::block::velocity, n); });
        for (const NekResult& result : results) {
            if (result.components <= 3) place_vector([&](int n) { return fmt::format("{}[{}]", result.name, n); });
        }
        place(nek::block::pressure, {"p"});
        place(nek::block::temperature, {"t"});
        // Results called s1, s2 and so on keep their places.
        int kind = nek::block::first_scalar;
        while (place(kind, {nek::variable_name(kind, 0)})) ++kind;
        for (const std::string& name : names_) kind += place(kind, {name}) ? 1 : 0;
        if (kind - nek::block::first_scalar > nek::max_scalars) {
            throw UsageError("a field file holds at most {} scalars; keep fewer fields, or write HDF5",
                             nek::max_scalars);
        }
    }

    const SlotColumns& columns() const { return columns_; }

    /// "ke as s1"
    std::vector<std::string> legend() const {
        std::vector<std::string> entries;
        for (const auto& [kind, columns] : columns_) {
            for (int n = 0; n < std::ssize(columns); ++n) {
                const std::string slot = nek::variable_name(kind, n);
                entries.push_back(names_[columns[n]] == slot ? slot
                                                             : fmt::format("{} as {}", names_[columns[n]], slot));
            }
        }
        return entries;
    }

private:
    /// Does nothing unless the block is free, and all the columns exist and are free too.
    bool place(int kind, const std::vector<std::string>& wanted) {
        std::vector<std::size_t> found;
        for (const std::string& name : wanted) {
            const auto column = static_cast<std::size_t>(std::ranges::find(names_, name) - names_.begin());
            const auto holds_it = [&](const auto& block) { return std::ranges::count(block.second, column) > 0; };
            if (column == names_.size() || std::ranges::any_of(columns_, holds_it)) return false;
            found.push_back(column);
        }
        return columns_.emplace(kind, found).second;
    }

    std::vector<std::string> names_;
    SlotColumns columns_;
};

}  // namespace

std::vector<std::string> take_nek_paths(io::OutputRequest& request) {
    const auto is_ours = [](const std::string& path) {
        return counter_of(path) || io::is_among(io::extension_of(path), ".fld .nek5000");
    };
    std::vector<std::string> paths;
    std::ranges::copy_if(request.paths, std::back_inserter(paths), is_ours);
    std::erase_if(request.paths, is_ours);
    return paths;
}

NekOutput::NekOutput(const std::string& path, const Inputs& inputs, const std::vector<NekResult>& results,
                     io::ElementType type, std::int64_t snapshot_count)
    : inputs_(inputs), type_(type) {
    if (!inputs.elements()) {
        throw InputError("'{}' would be a field file, but no input has spectral elements; pass --mesh, or write HDF5",
                         path);
    }
    if (results.empty()) throw UsageError("there is no field to write to '{}'; name one with --keep", path);
    const Slots slots(results, inputs.elements()->shape.dimensions);
    columns_ = slots.columns();
    plan_files(path, snapshot_count);
    std::vector<io::RoomNeeded> needs;
    for (std::int64_t snapshot = 0; snapshot < snapshot_count; ++snapshot) {
        const io::Destination& file = destinations_[snapshot];
        if (file.in_place())
            throw Error("{} is a pipe or a device, but a field file is not written in order; name a file", file.name);
        needs.push_back({file, static_cast<double>(header_of(snapshot).full_size())});
    }
    io::check_room(needs, "keep fewer fields");
    files_.emplace_back(destinations_.front());  // Now, to learn at once if the directory cannot be written to.
    spdlog::info("'{}' gets {}", path, fmt::join(slots.legend(), ", "));
}

void NekOutput::plan_files(const std::string& path, std::int64_t snapshot_count) {
    const bool names_index = io::extension_of(path) == ".nek5000";
    if (!names_index && snapshot_count == 1) {
        destinations_ = {io::find_destination(path)};
        return io::refuse_inputs(destinations_, inputs_.paths());
    }
    if (!names_index && !counter_of(path)) {
        throw UsageError("'{}' can hold one snapshot, not {}; write a series with -o NAME.nek5000", path,
                         snapshot_count);
    }
    const std::string stem = std::filesystem::path(path).replace_extension().string() + (names_index ? "0" : "");
    const std::int64_t first = counter_of(path).value_or(0);
    for (std::int64_t snapshot = 0; snapshot < snapshot_count; ++snapshot) {
        destinations_.push_back(io::find_destination(fmt::format("{}.f{:05}", stem, first + snapshot)));
    }
    const io::Destination index = io::find_destination(
        names_index ? path : stem.substr(0, stem.size() - (stem.ends_with('0') ? 1 : 0)) + ".nek5000");
    io::refuse_inputs(destinations_, inputs_.paths());
    io::refuse_inputs({&index, 1}, inputs_.paths());
    index_.emplace(index).write(nek::format_index(std::filesystem::path(stem).filename(), first, snapshot_count));
}

io::nek::Header NekOutput::header_of(std::int64_t snapshot) const {
    const Elements& elements = *inputs_.elements();
    nek::Header header;
    header.word_bytes = size_of(type_);
    header.shape = elements.shape;
    header.elements = header.total_elements = elements.count();
    header.time = inputs_.times().empty() ? static_cast<double>(snapshot) : inputs_.times()[snapshot];
    header.step = inputs_.steps().empty() ? snapshot : inputs_.steps()[snapshot];
    if (!elements.coordinates.empty() && (snapshot == 0 || inputs_.fields()[elements.coordinates.front()].varies)) {
        header.blocks.push_back(nek::block::mesh);
    }
    for (const auto& block : columns_) header.blocks.push_back(block.first);
    return header;
}

void NekOutput::write(std::int64_t snapshot, Range elements, std::span<const void* const> columns) {
    const nek::Header header = header_of(snapshot);
    if (snapshot * header.elements + elements.begin != elements_written_) {
        throw Error("{} was given its elements out of order", destinations_[snapshot].name);
    }
    if (snapshot == std::ssize(files_)) files_.emplace_back(destinations_[snapshot]);
    if (elements.begin == 0) nek::write_header(files_.back(), header, inputs_.elements()->ids);
    if (header.has(nek::block::mesh)) copy_mesh(header, snapshot, elements);
    for (const auto& [kind, places] : columns_) {
        std::vector<const void*> components;
        for (const std::size_t place : places) components.push_back(columns[place]);
        nek::write_elements(files_.back(), header, kind, elements, components, scratch_);
    }
    elements_written_ += elements.size();
    if (elements.end == header.elements) files_.back().finish();
}

void NekOutput::copy_mesh(const nek::Header& header, std::int64_t snapshot, Range elements) {
    const std::int64_t size = header.shape.point_count();
    for_each_piece(elements, ceil_div(mesh_piece_points, size), [&](Range piece) {
        const std::int64_t bytes = piece.size() * header.element_bytes();
        std::byte* memory = mesh_.get(header.shape.dimensions * bytes).data();
        std::vector<Target> targets;
        std::vector<const void*> components;
        for (const std::size_t field : inputs_.elements()->coordinates) {
            components.push_back(targets.emplace_back(Target{field, type_, memory}).values);
            memory += bytes;
        }
        inputs_.read(snapshot, {piece.begin * size, piece.end * size}, targets, scratch_);
        nek::write_elements(files_.back(), header, nek::block::mesh, piece, components, scratch_);
    });
}

void NekOutput::finish() {
    if (elements_written_ != std::ssize(destinations_) * inputs_.elements()->count()) {
        throw Error("{} was not given all its elements", files_.back().destination().name);
    }
    if (index_) index_->finish();
}

void NekOutput::commit() {
    finish();
    for (io::OutputFile& file : files_) file.commit();
    if (index_) index_->commit();
}

}  // namespace trajfield::fields
