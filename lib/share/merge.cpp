#include "lib/share/merge.hpp"

#include <fmt/ranges.h>

#include <filesystem>
#include <numeric>
#include <set>

#include "lib/share/part.hpp"

namespace trajfield {
namespace {

namespace fs = std::filesystem;

std::string locate(const std::string& input, const PartHeader& part, const std::string& input_directory) {
    std::error_code ignored;
    const fs::path origin = fs::canonical(part.path, ignored).parent_path() / part.directory;
    std::vector<fs::path> places;
    // With as much of its old path as is found there.
    const fs::path old = fs::path(input).relative_path();
    for (auto first = old.begin(); !input_directory.empty() && first != old.end(); ++first) {
        places.push_back(std::accumulate(first, old.end(), fs::path(input_directory), std::divides()));
    }
    if (!fs::equivalent(origin, ".", ignored)) places.push_back((origin / input).lexically_normal());
    places.emplace_back(input);
    for (const fs::path& place : places) {
        if (fs::exists(place, ignored)) return place;
    }
    throw InputError(
        "cannot find '{}', from which '{}' was computed; merge reads its header again, so name its "
        "directory with --inputs",
        input, part.path);
}

}  // namespace

ShardedCommand find_sharded_command(const std::vector<std::string>& parts, const std::string& input_directory) {
    const std::vector<PartHeader> headers = read_part_headers(parts);
    const PartHeader& first = headers.front();
    std::vector<std::string> words = first.job.words;
    for (const Identity::Input& input : first.job.inputs) {
        if (input.size < 0) continue;
        const std::string found = locate(input.path, first, input_directory);
        bool is_option = false;  // Only a file's own word can be NAME=FILE; in an option that is a statement.
        for (std::size_t n = 1; n < words.size(); ++n) {
            is_option = is_option || words[n].starts_with("--");
            if (is_option && !words[n].starts_with(input.path)) continue;
            if (words[n] == first.job.words[n]) words[n] = replace_all(words[n], input.path, found);
        }
    }
    std::set<std::string> devices;
    for (const PartHeader& header : headers) devices.insert(header.device);
    return {words, fmt::format("{}", fmt::join(devices, "; ")), first.job.is_of_first_release};
}

}  // namespace trajfield
