#include "lib/io/hdf5/linked_files.hpp"

#include <array>
#include <climits>
#include <filesystem>
#include <set>

#include "kernels/runtime/error.hpp"
#include "lib/io/hdf5/file.hpp"

namespace trajfield::io::hdf5 {
namespace {

/// `get(buffer, size)` is one of the library's calls that fill in a name.
template <class Get>
std::string stored_name(Get get, std::string_view action) {
    std::array<char, PATH_MAX> name{};
    check(get(name.data(), name.size() - 1), action);
    return name.data();
}

/// The library looks beside the file that names it, and in the working directory.
std::string resolved(const std::string& name, const std::filesystem::path& holder) {
    std::error_code ignored;
    const std::filesystem::path beside = holder.parent_path() / name;
    return std::filesystem::exists(beside, ignored) ? beside.string() : name;
}

void add_sources(hid_t dataset, const std::string& holder, std::set<std::string>& found, std::string_view action) {
    const Handle creation(H5Dget_create_plist(dataset), action);
    std::size_t mappings = 0;
    if (H5Pget_layout(creation) == H5D_VIRTUAL) check(H5Pget_virtual_count(creation, &mappings), action);
    for (std::size_t n = 0; n < mappings; ++n) {
        const auto get = [&](char* out, std::size_t size) { return H5Pget_virtual_filename(creation, n, out, size); };
        if (const std::string name = stored_name(get, action); name != ".") found.insert(resolved(name, holder));
    }
    const auto raw_files = static_cast<unsigned>(check(H5Pget_external_count(creation), action));
    for (unsigned n = 0; n < raw_files; ++n) {
        const auto get = [&](char* out, std::size_t size) {
            return H5Pget_external(creation, n, size, out, nullptr, nullptr);
        };
        found.insert(stored_name(get, action));
    }
}

}  // namespace

std::vector<std::string> linked_files(const std::string& path) {
    std::set<std::string> found;
    try {
        if (!is_hdf5(InputFile(path))) return {};
        const File file(path);
        const auto held = lock();
        for (const std::string& name : file.descendants()) {
            const bool is_dataset = file.has_dataset(name);
            if (!is_dataset && !file.has_group(name)) continue;
            const std::string action = "examine " + file.quote(name);
            const Handle object = file.open(name);
            const std::string holder =
                stored_name([&](char* out, std::size_t size) { return H5Fget_name(object, out, size); }, action);
            std::error_code ignored;
            if (!std::filesystem::equivalent(holder, path, ignored)) {
                found.insert(holder);
            } else if (is_dataset) {
                add_sources(object, path, found, action);
            }
        }
    } catch (const Error&) {
        return {};  // Whoever reads it says what is wrong.
    }
    return {found.begin(), found.end()};
}

}  // namespace trajfield::io::hdf5
