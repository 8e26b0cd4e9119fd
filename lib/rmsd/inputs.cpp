#include "lib/rmsd/inputs.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "kernels/runtime/error.hpp"
#include "lib/io/number_table.hpp"
#include "lib/io/selection/selection.hpp"

namespace trajfield::rmsd {
namespace {

std::vector<double> masses_of(const io::SelectedTrajectory& input) {
    if (!input.topology) throw UsageError("--mass-weighted needs masses; pass a topology with --top");
    if (input.topology->masses_are_guessed) {
        spdlog::warn("'{}' holds no masses, so they are guessed from its elements and names", input.topology->path);
    }
    return input.topology->masses_dalton(input.atoms);
}

/// The file has a weight for each selected atom, or one for every atom.
std::vector<double> weights_from(const std::string& path, const io::SelectedTrajectory& input) {
    std::vector<double> listed = io::read_number_list(path);
    if (std::ssize(listed) == input.atoms.size()) return listed;
    if (std::ssize(listed) != input.trajectory.atom_count()) {
        throw InputError("'{}' has {} weights; give one for each of the {} selected atoms, or for all {} atoms", path,
                         listed.size(), input.atoms.size(), input.trajectory.atom_count());
    }
    std::vector<double> selected;
    input.atoms.for_each([&](std::int64_t atom) { selected.push_back(listed[atom]); });
    return selected;
}

std::vector<double> scales_of(std::vector<double> weights, const std::string& path, const io::AtomSet& atoms) {
    const auto [least, most] = std::ranges::minmax_element(weights);
    if (*least < 0) {
        throw InputError("'{}' gives atom {} the weight {}; weights must be zero or more", path,
                         atoms.at(least - weights.begin()), *least);
    }
    const double largest = *most;
    if (largest == 0) throw InputError("'{}' gives every selected atom the weight zero; at least one needs more", path);
    for (double& weight : weights) weight /= largest;
    const double mean = std::accumulate(weights.begin(), weights.end(), 0.0) / static_cast<double>(weights.size());
    for (double& weight : weights) weight = std::sqrt(weight / mean);
    return weights;
}

/// Any point near the atoms keeps the sums small, and so precise.
Point first_position(const io::SelectedTrajectory& input) {
    Point position{};
    input.trajectory.read({0, 1}, input.atoms.slice({0, 1}), io::Planes<double>{position.data(), 1});
    return position;
}

void warn_of_water(const io::SelectedTrajectory& input) {
    const std::int64_t water = input.topology ? io::count_water(*input.topology, input.atoms) : 0;
    if (water == 0) return;
    spdlog::warn("{} of the {} selected atoms are water, whose diffusion will swamp the RMSD; try --select 'name CA'",
                 water, input.atoms.size());
}

}  // namespace

Inputs::Inputs(const Options& options, ThreadPool& pool)
    : first_(options.trajectory, pool),
      rows_(first_.trajectory, first_.atoms, centring_, pool),
      paths_(first_.paths()) {
    warn_of_water(first_);
    if (options.mass_weighted) {
        std::vector<double> masses = masses_of(first_);
        centring_.scales = scales_of(std::move(masses), first_.topology->path, first_.atoms);
    } else if (!options.weights.empty()) {
        centring_.scales = scales_of(weights_from(options.weights, first_), options.weights, first_.atoms);
        paths_.push_back(options.weights);
    }
    if (options.no_fit) centring_.origin = first_position(first_);
    if (!options.against.empty()) open_against(options, pool);
}

void Inputs::open_against(const Options& options, ThreadPool& pool) {
    if (!options.against_topology.empty()) {
        second_.emplace(io::TrajectoryOptions{.inputs = options.against,
                                              .topology = options.against_topology,
                                              .selection = options.trajectory.selection,
                                              .frames = {},
                                              .index_file = "",
                                              .make_whole = options.trajectory.make_whole},
                        pool);
    } else {
        second_.emplace(options.against, first_, pool);
    }
    const std::vector<std::string> paths = second_->paths();
    if (second_->atoms.size() != first_.atoms.size()) {
        throw InputError("'{}' selects {} atoms of '{}' but {} of '{}'; narrow it to the atoms that they share",
                         options.trajectory.selection, first_.atoms.size(), paths_.front(), second_->atoms.size(),
                         paths.front());
    }
    columns_.emplace(second_->trajectory, second_->atoms, centring_, pool);
    paths_.insert(paths_.end(), paths.begin(), paths.end());
}

std::int64_t Inputs::limit_scratch(std::int64_t bytes) {
    return std::max(first_.trajectory.limit_scratch(bytes), second_ ? second_->trajectory.limit_scratch(bytes) : 0);
}

}  // namespace trajfield::rmsd
