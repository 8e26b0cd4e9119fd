#include "lib/cluster/structures.hpp"

#include <spdlog/spdlog.h>

#include "kernels/runtime/error.hpp"
#include "lib/io/output/structure_writers.hpp"

namespace trajfield::cluster {

Structures::Structures(const Options& options, Frames& frames, io::OutputRequest others)
    : options_(options), frames_(frames) {
    std::vector<std::string> paths(options.extractions.size());
    std::ranges::transform(options.extractions, paths.begin(), &Extraction::path);
    if (!options.representatives.empty()) paths.push_back(options.representatives);
    if (paths.empty()) return;
    if (!frames.inputs) throw UsageError("structures come from the trajectory; name it beside --matrix");
    static_cast<void>(frames.inputs->selected().evaluate(options.written_selection));

    // As dumps they may have any extension, and are checked against the other outputs and the inputs.
    for (const std::string& path : paths) others.dumps.push_back("structures=" + path);
    static_cast<void>(io::plan_outputs(others, frames.paths()));
    for (const std::string& path : paths) files_.emplace_back(path);
}

void Structures::write(const Clusters& clusters, const std::vector<Medoid>& medoids) {
    if (files_.empty()) return;
    io::SelectedTrajectory& input = frames_.inputs->selected();
    const io::AtomSet atoms = input.select(options_.written_selection);
    for (std::size_t n = 0; n < options_.extractions.size(); ++n) {
        const std::int64_t cluster = options_.extractions[n].cluster;
        if (cluster >= clusters.count()) {
            // The labels may have taken long, and are worth having all the same.
            spdlog::warn("there are only {} clusters, so {} gets no frames", clusters.count(),
                         files_[n].destination().name);
        }
        const auto members = cluster < clusters.count() ? clusters.members(cluster) : std::span<const FrameId>();
        io::write_dcd(files_[n], input.trajectory, atoms, {members.begin(), members.end()});
    }
    if (!options_.representatives.empty()) {
        const std::int64_t count = std::min(clusters.count(), options_.most_representatives);
        if (count < clusters.count())
            spdlog::info("writing the representatives of the {} largest clusters; see --max-representatives", count);
        std::vector<io::PdbModel> models(count);
        for (std::int64_t n = 0; n < count; ++n) {
            models[n] = {medoids[n].frame, fmt::format("cluster {}, {} frames: its medoid is frame {}", n,
                                                       clusters.size(n), frames_.number(medoids[n].frame))};
        }
        io::write_pdb(files_.back(), input.trajectory, input.topology ? &*input.topology : nullptr, atoms, models);
    }
    for (io::OutputFile& file : files_) file.finish();
}

void Structures::commit() {
    for (io::OutputFile& file : files_) file.commit();
}

}  // namespace trajfield::cluster
