#include "lib/io/nek/snapshot.hpp"

#include <algorithm>
#include <filesystem>
#include <map>
#include <tuple>

#include "kernels/runtime/error.hpp"
#include "kernels/runtime/interrupt.hpp"
#include "lib/io/byte_order.hpp"
#include "lib/io/nek/index.hpp"

namespace trajfield::io::nek {
namespace {

/// By the file's number.
using Parts = std::map<std::int64_t, Part>;

Part open_part(const std::string& path) {
    check_interrupt();
    return {path, read_header(InputFile(path))};
}

bool are_of_one_snapshot(const Header& a, const Header& b) {
    const auto shared = [](const Header& h) {
        return std::tie(h.word_bytes, h.shape, h.total_elements, h.time, h.step, h.file_count, h.blocks);
    };
    return shared(a) == shared(b);
}

/// Another part of the same snapshot. The part's number stands before the extension, padded with zeros.
Part open_sibling(const Part& known, std::int64_t number) {
    const Header& header = known.header;
    const std::filesystem::path path = known.path;
    const std::string stem = path.stem();
    for (const std::int64_t widest : {header.file_count, header.file_count - 1}) {
        const auto digits = [&](std::int64_t n) { return fmt::format("{:0{}}", n, std::to_string(widest).size()); };
        const std::string own = digits(header.file_number);
        if (!stem.ends_with(own)) continue;
        const std::string sibling = path.parent_path() / (stem.substr(0, stem.size() - own.size()) + digits(number) +
                                                          path.extension().string());
        std::error_code ignored;
        if (!std::filesystem::exists(sibling, ignored)) continue;
        Part part = open_part(sibling);
        if (are_of_one_snapshot(part.header, header) && part.header.file_number == number) return part;
        throw InputError("'{}' should be file {} of the snapshot in '{}', but its header differs; name the right file",
                         sibling, number, known.path);
    }
    throw InputError(
        "'{}' is one of the {} files of a snapshot, but file {} (counted from 0) is missing; put it beside this one, "
        "or name it too",
        known.path, header.file_count, number);
}

Snapshot complete(const Parts& named) {
    const Part& known = named.begin()->second;
    Snapshot snapshot;
    std::int64_t elements = 0;
    for (std::int64_t number = 0; number < known.header.file_count; ++number) {
        Part& part =
            snapshot.parts.emplace_back(named.contains(number) ? named.at(number) : open_sibling(known, number));
        part.first_element = elements;
        elements += part.header.elements;
    }
    if (elements != known.header.total_elements) {
        throw InputError("the snapshot in '{}' should have {} elements, but its {} file(s) hold {}; it is damaged",
                         known.path, known.header.total_elements, known.header.file_count, elements);
    }
    return snapshot;
}

}  // namespace

const Part& Snapshot::part_of(std::int64_t element) const {
    return *(std::ranges::upper_bound(parts, element, {}, &Part::first_element) - 1);
}

std::vector<std::int32_t> Snapshot::read_ids() const {
    std::vector<std::int32_t> ids(static_cast<std::size_t>(header().total_elements));
    for (const Part& part : parts) {
        const auto own = std::span(ids).subspan(part.first_element, part.header.elements);
        InputFile(part.path).read(Header::ids_offset, std::as_writable_bytes(own));
        for (std::int32_t& id : own)
            id = load<std::int32_t>(reinterpret_cast<const std::byte*>(&id), part.header.swapped);
    }
    return ids;
}

std::vector<Snapshot> open_snapshots(const std::vector<std::string>& paths) {
    std::vector<Parts> groups;
    const auto add = [&](const std::string& path) {
        const Part part = open_part(path);
        const std::int64_t number = part.header.file_number;
        // A shell's wildcard lists the first parts of all snapshots before any second part.
        const auto lacks_it = [&](const Parts& group) {
            return !group.contains(number) && are_of_one_snapshot(group.begin()->second.header, part.header);
        };
        const auto group = part.header.file_count == 1 ? groups.end() : std::ranges::find_if(groups, lacks_it);
        (group == groups.end() ? groups.emplace_back() : *group).emplace(number, part);
    };
    for (const std::string& path : paths) {
        const InputFile file(path);
        std::ranges::for_each(!is_field_file(file) && is_index(file) ? read_index(path) : std::vector{path}, add);
    }
    std::vector<Snapshot> snapshots(groups.size());
    std::ranges::transform(groups, snapshots.begin(), complete);
    return snapshots;
}

std::optional<std::string> find_id_fault(std::span<const std::int32_t> ids) {
    const std::int64_t base = std::ranges::count(ids, 0) > 0 && std::ranges::count(ids, std::ssize(ids)) == 0 ? 0 : 1;
    std::vector<bool> seen(ids.size());
    for (const std::int32_t id : ids) {
        const std::int64_t place = id - base;
        if (place < 0 || place >= std::ssize(ids)) {
            return fmt::format("the id {} is not from {} to {}", id, base, std::ssize(ids) - 1 + base);
        }
        if (seen[place]) return fmt::format("the id {} is there twice", id);
        seen[place] = true;
    }
    return std::nullopt;
}

}  // namespace trajfield::io::nek
