#pragma once

#include <deque>

#include "lib/cluster/clusters.hpp"
#include "lib/cluster/frames.hpp"
#include "lib/io/output/output_file.hpp"
#include "lib/io/output/output_request.hpp"

namespace trajfield::cluster {

/// The files of `--representatives` and `--extract`.
class Structures {
public:
    /// Refuses at once what can be seen to fail, such as a name that another output or an input has.
    Structures(const Options& options, Frames& frames, io::OutputRequest others);

    /// Writes them and makes them durable.
    void write(const Clusters& clusters, const std::vector<Medoid>& medoids);
    void commit();

private:
    const Options& options_;
    Frames& frames_;
    std::deque<io::OutputFile> files_;  ///< Those of the extractions, and then that of the representatives.
};

}  // namespace trajfield::cluster
