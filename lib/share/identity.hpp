#pragma once

#include <cstdint>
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

        /// Only of this run's inputs, as neither is stored.
        bool holds_frames = false;
        bool has_further_frames =
            false;  ///< Beyond those of the job, in an HDF5 file, which need not be larger for it.
    };

    /// What the job takes of a trajectory, whose files may grow.
    struct Frames {
        std::vector<std::int64_t> in_files;
        std::int64_t checksum = 0;

        bool operator==(const Frames&) const = default;
    };

    std::vector<std::string> words;  ///< As `Sharing::job_words`.
    std::vector<Input> inputs;
    std::string outputs;  ///< Their kinds, which decide what is computed.
    Shard shard;
    std::vector<Frames> frames = {};   ///< Of the trajectory, and then of that of `--against`.
    bool is_of_first_release = false;  ///< Made by 0.1.0, some of whose defaults have been corrected.

    /// Of this run. Reads up to 256 MiB of the inputs.
    static Identity of(const std::vector<std::string>& inputs, Context& context);

    void write(const RecordSink& sink) const;
    static Identity read(RecordReader& reader);

    std::int64_t frame_count() const;
};

/// As a shell would need them typed.
std::string shell_line(const std::vector<std::string>& words);

}  // namespace trajfield
