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

std::vector<double> masses_of(const io::SelectedTrajectory& input, const io::AtomSet& atoms) {
    if (!input.topology) throw UsageError("--mass-weighted needs masses; pass a topology with --top");
    if (input.topology->masses_are_guessed) {
        spdlog::warn("'{}' holds no masses, so they are guessed from its elements and names", input.topology->path);
    }
    return input.topology->masses_dalton(atoms);
}

/// The file has a weight for each selected atom, or one for every atom.
std::vector<double> weights_from(const std::string& path, const std::vector<double>& listed,
                                 const io::SelectedTrajectory& input, const io::AtomSet& atoms) {
    const bool may_be_selected = input.companions.empty();
    if (may_be_selected && std::ssize(listed) == atoms.size()) return listed;
    if (std::ssize(listed) != input.trajectory.atom_count()) {
        throw InputError(
            "'{}' has {} weights; give one for {}all {} atoms", path, listed.size(),
            may_be_selected ? fmt::format("each of the {} selected atoms, or for ", atoms.size()) : "each of ",
            input.trajectory.atom_count());
    }
    std::vector<double> selected;
    atoms.for_each([&](std::int64_t atom) { selected.push_back(listed[atom]); });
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

io::TrajectoryOptions with_fit_atoms(const Options& options) {
    io::TrajectoryOptions trajectory = options.trajectory;
    trajectory.companion_selection = options.fit_selection;
    return trajectory;
}

}  // namespace

Inputs::Inputs(const Options& options, ThreadPool& pool, bool compared)
    : first_(with_fit_atoms(options), pool), rows_(first_, centring_, pool), paths_(first_.paths()) {
    if (compared) warn_of_water(first_);
    if (const std::int64_t fitted = first_.companions.size(); fitted == 1 || fitted == 2) {
        throw InputError("'{}' selects {} atom{}, but a fit needs at least 3", options.fit_selection, fitted,
                         fitted == 1 ? "" : "s");
    }
    const std::vector<double> listed =
        options.weights.empty() ? std::vector<double>() : io::read_number_list(options.weights);
    const auto scales_for = [&](const io::AtomSet& atoms) -> std::vector<double> {
        if (atoms.empty() || (!options.mass_weighted && listed.empty())) return {};
        std::vector<double> weights =
            listed.empty() ? masses_of(first_, atoms) : weights_from(options.weights, listed, first_, atoms);
        return scales_of(std::move(weights), listed.empty() ? first_.topology->path : options.weights, atoms);
    };
    centring_.scales = scales_for(first_.atoms);
    centring_.fit_scales = scales_for(first_.companions);
    if (!options.weights.empty()) paths_.push_back(options.weights);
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
                                              .make_whole = options.trajectory.make_whole,
                                              .companion_selection = options.fit_selection},
                        pool);
    } else {
        second_.emplace(options.against, first_, pool);
    }
    const std::vector<std::string> paths = second_->paths();
    const auto match = [&](const std::string& selection, const io::AtomSet& ours, const io::AtomSet& theirs) {
        if (ours.size() == theirs.size()) return;
        throw InputError("'{}' selects {} atoms of '{}' but {} of '{}'; narrow it to the atoms that they share",
                         selection, ours.size(), paths_.front(), theirs.size(), paths.front());
    };
    match(options.trajectory.selection, first_.atoms, second_->atoms);
    match(options.fit_selection, first_.companions, second_->companions);
    columns_.emplace(*second_, centring_, pool);
    paths_.insert(paths_.end(), paths.begin(), paths.end());
}

std::int64_t Inputs::limit_scratch(std::int64_t bytes) {
    return std::max(first_.trajectory.limit_scratch(bytes), second_ ? second_->trajectory.limit_scratch(bytes) : 0);
}

}  // namespace trajfield::rmsd
