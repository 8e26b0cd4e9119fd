#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "lib/run/context.hpp"
#include "lib/share/record_stream.hpp"

namespace trajfield {

/// What a shard or a checkpoint was computed from. Files count by their contents, so they may be moved.
struct Identity {
    struct Input {
        std::string path;
        std::int64_t size = -1;     ///< -1 if there is no such file.
        std::int64_t checksum = 0;  ///< Of a large file, that of evenly spaced samples.

        /// Only of a sampled file: they show a change in place that the samples miss.
        std::int64_t inode = 0;
        std::int64_t modified_ns = 0;
    };

    std::vector<std::string> words;  ///< As `Sharing::job_words`.
    std::vector<Input> inputs;
    std::string outputs;  ///< Their kinds, which decide what is computed.
    Shard shard;
    bool is_of_first_release = false;  ///< Made by 0.1.0, some of whose defaults have been corrected.

    /// Of this run. Reads up to 256 MiB of the inputs.
    static Identity of(const std::vector<std::string>& inputs, Context& context);

    void write(const RecordSink& sink) const;
    static Identity read(RecordReader& reader);

    /// How the job that this describes differs from `now`, outputs and shard aside: "other options: ...".
    std::optional<std::string> difference(const Identity& now) const;
};

/// As a shell would need them typed.
std::string shell_line(const std::vector<std::string>& words);

/// A word may hold a path among other text, as in u=run.h5:/u.
std::string replace_all(std::string word, const std::string& path, const std::string& replacement);

}  // namespace trajfield
