#pragma once

#include <string>
#include <vector>

namespace trajfield {

/// The command that a job array's shards ran, which `merge` runs once more with their parts in place of the work.
struct ShardedCommand {
    std::vector<std::string> words;  ///< With the inputs' paths as they are seen from here.
    std::string devices;
    bool is_of_first_release = false;
};

/// Looks for the inputs in `input_directory` if there is one, else from where the shards ran, and from here.
ShardedCommand find_sharded_command(const std::vector<std::string>& parts, const std::string& input_directory);

}  // namespace trajfield
