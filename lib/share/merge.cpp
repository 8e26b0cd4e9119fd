#include "lib/share/merge.hpp"

#include <fmt/ranges.h>

#include <filesystem>
#include <map>
#include <numeric>
#include <set>
#include <span>

#include "lib/share/part.hpp"
#include "lib/share/same_job.hpp"

namespace trajfield {
namespace {

namespace fs = std::filesystem;

/// `origin` is where the part's command ran.
std::string locate(const std::string& input, const PartHeader& part, const fs::path& origin,
                   const std::string& input_directory) {
    std::error_code ignored;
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
    const PartHeader& first = leading_part(headers);
    std::error_code ignored;
    const fs::path origin = fs::canonical(first.path, ignored).parent_path() / first.directory;
    std::map<std::string, std::string> places;
    for (const Identity::Input& input : first.job.inputs) {
        if (input.size >= 0) places[input.path] = locate(input.path, first, origin, input_directory);
    }
    std::vector<std::string> words = first.job.words;
    bool is_option = false;  // Only a file's own word can be NAME=FILE; in an option that is a statement.
    for (std::string& word : std::span(words).subspan(1)) {
        is_option = is_option || word.starts_with("--");
        if (!is_option || places.contains(word.substr(0, word.find(":/"))) || word.find('=') == std::string::npos)
            word = with_path_replaced(word, places);
    }
    std::set<std::string> devices;
    for (const PartHeader& header : headers) devices.insert(header.device);
    return {words, fmt::format("{}", fmt::join(devices, "; ")), first.job.is_of_first_release};
}

}  // namespace trajfield
