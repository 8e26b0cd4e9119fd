#include "lib/cluster/structures.hpp"

#include <spdlog/spdlog.h>

#include <filesystem>

#include "kernels/runtime/error.hpp"
#include "lib/io/text_reader.hpp"

namespace trajfield::cluster {
namespace {

/// A name without an extension, such as that of a pipe, gets the usual format of its option.
bool names_pdb(const std::string& path, bool usually) {
    const std::string extension = io::extension_of(path);
    if (extension.empty()) return usually;
    if (extension == ".pdb" || extension == ".dcd") return extension == ".pdb";
    throw UsageError("cannot tell which format '{}' should have; end its name with .pdb or .dcd", path);
}

}  // namespace

void until_reader_leaves(const std::function<void()>& write) {
    try {
        write();
    } catch (const io::PipeClosed&) {
        return;
    }
}

Structures::Structures(const Options& options, Frames& frames, io::OutputRequest others)
    : options_(options), frames_(frames) {
    std::vector<std::string> paths(options.extractions.size());
    std::ranges::transform(options.extractions, paths.begin(), &Extraction::path);
    if (!options.representatives.empty()) paths.push_back(options.representatives);
    if (paths.empty()) return;
    if (!frames.inputs) throw UsageError("structures come from the trajectory; name it beside --matrix");
    static_cast<void>(frames.inputs->selected().evaluate(options.written_selection));

    // As dumps they are checked against the inputs and the other outputs, of which the table may be an unnamed one.
    if (others.paths.empty() && io::plan_outputs(others, {}).back().format == io::OutputFormat::text)
        others.paths.emplace_back("-");
    for (const std::string& path : paths) others.dumps.push_back("structures=" + path);
    static_cast<void>(io::plan_outputs(others, frames.paths()));
    for (const std::string& path : paths) {
        is_pdb_.push_back(names_pdb(path, files_.size() == options.extractions.size()));
        files_.emplace_back(path);
    }
}

void Structures::write(const Clusters& clusters, const std::vector<Medoid>& medoids) {
    if (files_.empty()) return;
    const io::AtomSet atoms = frames_.inputs->selected().select(options_.written_selection);
    for (std::size_t file = 0; file < options_.extractions.size(); ++file) write_members(file, atoms, clusters);
    if (!options_.representatives.empty()) write_medoids(atoms, clusters, medoids);
}

void Structures::write_members(std::size_t file, const io::AtomSet& atoms, const Clusters& clusters) {
    const std::int64_t cluster = options_.extractions[file].cluster;
    const auto members = cluster < clusters.count() ? clusters.members(cluster) : std::span<const FrameId>();
    write_frames(file, atoms, {members.begin(), members.end()}, [&](std::int64_t n) {
        return fmt::format("cluster {}: frame {}", cluster, frames_.number(members[n]));
    });
}

void Structures::write_medoids(const io::AtomSet& atoms, const Clusters& clusters, const std::vector<Medoid>& medoids) {
    std::vector<std::int64_t> frames(std::min(clusters.count(), options_.most_representatives));
    if (std::ssize(frames) < clusters.count())
        spdlog::info("writing the representatives of the {} largest clusters; see --max-representatives",
                     frames.size());
    for (std::size_t n = 0; n < frames.size(); ++n) frames[n] = medoids[n].frame;
    write_frames(files_.size() - 1, atoms, frames, [&](std::int64_t n) {
        return fmt::format("cluster {}, {} frames: its medoid is frame {}", n, clusters.size(n),
                           frames_.number(frames[n]));
    });
}

void Structures::write_frames(std::size_t file, const io::AtomSet& atoms, const std::vector<std::int64_t>& frames,
                              const io::Remark& remark) {
    io::OutputFile& output = files_[file];
    // No error: the labels may have taken long, and are worth having all the same.
    if (frames.empty()) spdlog::warn("there are too few clusters, so {} gets no frames", output.destination().name);
    const io::SelectedTrajectory& input = frames_.inputs->selected();
    until_reader_leaves([&] {
        if (is_pdb_[file]) {
            io::write_pdb(output, input.trajectory, input.topology ? &*input.topology : nullptr, atoms, frames, remark);
        } else {
            io::write_dcd(output, input.trajectory, atoms, frames);
        }
        output.finish();
    });
}

void Structures::commit() {
    for (io::OutputFile& file : files_) until_reader_leaves([&] { file.commit(); });
}

}  // namespace trajfield::cluster
