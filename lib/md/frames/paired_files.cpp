#include "lib/md/frames/paired_files.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <filesystem>

#include "kernels/runtime/error.hpp"
#include "lib/md/formats/open.hpp"
#include "lib/md/formats/readers.hpp"
#include "lib/md/topology/composition.hpp"
#include "lib/md/topology/pairing.hpp"
#include "lib/md/topology/subset.hpp"

namespace trajfield::md {
namespace {

using SharedTopology = std::shared_ptr<const Topology>;

/// A pipe can be read only once, so it is left to the topology's reader.
void refuse_trajectory_as_topology(const std::string& path) {
    std::error_code ignored;
    if (!std::filesystem::is_regular_file(path, ignored) || topology_format(path) || has_mdtraj_topology(path)) return;
    const auto file = try_open_trajectory_file(path);
    if (!file || file->summary().holds_topology) return;
    throw InputError("'{}' is a trajectory in {} format; --top takes a file of {}", path,
                     name_of(file->summary().format), topology_formats);
}

std::vector<SharedTopology> read_topologies(const std::vector<std::string>& paths, std::size_t input_count,
                                            Bonds bonds) {
    if (paths.size() > 1 && paths.size() != input_count) {
        throw UsageError("there are {} topologies for {} trajectory files; give one for all, or one for each",
                         paths.size(), input_count);
    }
    std::vector<SharedTopology> topologies;
    for (std::size_t i = 0; i < paths.size(); ++i) {
        const auto same = static_cast<std::size_t>(std::ranges::find(paths, paths[i]) - paths.begin());
        if (same == i) refuse_trajectory_as_topology(paths[i]);
        topologies.push_back(same < i ? topologies[same] : std::make_shared<Topology>(read_topology(paths[i], bonds)));
    }
    return topologies;
}

std::vector<FormatHints> hints_of(const std::vector<SharedTopology>& topologies, const FormatHints& fallback) {
    std::vector<FormatHints> hints(std::max<std::size_t>(topologies.size(), 1), fallback);
    std::ranges::transform(topologies, hints.begin(), [](const SharedTopology& one) { return hints_from(*one); });
    return hints;
}

/// The coordinates of an MDTraj file are of use even if its topology is not.
SharedTopology topology_inside(const TrajectorySummary& file, Bonds bonds) {
    const bool is_mdtraj = file.format == FileFormat::mdtraj;
    if (is_mdtraj ? !has_mdtraj_topology(file.path) : !file.holds_topology) return nullptr;
    try {
        auto topology = std::make_shared<Topology>(read_topology(file.path, bonds));
        if (topology->atom_count() == file.atom_count) return topology;
        throw InputError("the topology in '{}' has {} atoms but its frames have {}", file.path, topology->atom_count(),
                         file.atom_count);
    } catch (const Error& error) {
        if (!is_mdtraj) throw;
        spdlog::warn("{}; going on without it", error.what());
    }
    return nullptr;
}

/// Whether the coordinates agree with a topology: bonded atoms, or else atoms of one residue, lie together.
bool suits(const Topology& topology, const Snapshot& frame) {
    std::vector<double> squares;
    const auto add = [&](std::int64_t a, std::int64_t b) {
        squares.push_back(frame.cell.rough_square(frame.positions[a] - frame.positions[b]));
    };
    for (const auto& [a, b] : topology.bonds) add(a, b);
    for (std::int64_t residue = 0; topology.bonds.empty() && residue < topology.residue_count(); ++residue) {
        const Range atoms = topology.atoms_of(residue);
        if (atoms.size() > 1) add(atoms.begin, atoms.begin + 1);
    }
    if (squares.empty() || !std::ranges::all_of(squares, [](double square) { return std::isfinite(square); }))
        return false;
    std::ranges::sort(squares);
    const double usual = std::sqrt(squares[squares.size() / 2]);
    const double nearly_longest = std::sqrt(squares[(squares.size() - 1) * 97 / 100]);
    const bool are_beads = topology.atom_count() <= 6 * topology.residue_count();
    return usual < (are_beads ? 6 : 2.6) && nearly_longest < 1.5 * usual + (topology.bonds.empty() ? 1.5 : 0.5);
}

[[noreturn]] void refuse_atom_count(const TrajectorySummary& file, const Topology& topology, std::string_view remark) {
    throw InputError("'{}' has {} atoms but '{}' has {}{}; pass the topology this trajectory was written with",
                     file.path, file.atom_count, topology.path, topology.atom_count(), remark);
}

/// The part of a whole system that a file without names holds.
UsualPart part_in(const JoinedFiles& files, std::size_t file, const Topology& whole) {
    const TrajectorySummary& summary = files.summary(file);
    const std::vector<UsualPart> parts = usual_parts_with(whole, summary.atom_count);
    if (parts.empty() || summary.frame_count == 0) refuse_atom_count(summary, whole, "");
    const UsualPart& part = parts.front();
    if (parts.size() > 1) {
        refuse_atom_count(summary, whole,
                          fmt::format(", of which both '{}' and '{}' are as many", part.selection, parts[1].selection));
    }
    if (!suits(subset_of(whole, part.atoms), files.snapshot(file, 0, AtomSet::all(summary.atom_count)))) {
        refuse_atom_count(
            summary, whole,
            fmt::format(", and though '{}' is as many, its bonds do not fit the coordinates", part.selection));
    }
    spdlog::info("'{}' holds only the {} atoms of '{}' in '{}'", summary.path, summary.atom_count, part.selection,
                 whole.path);
    return part;
}

/// Names say nothing if they are made up, or if every atom has the same, as in a PDB file written without a topology.
bool has_telling_names(const SharedTopology& topology) {
    if (!topology || !topology->has_names) return false;
    const auto is_like_first = [&](const AtomKind& kind) { return kind.name == topology->atom_kinds.front().name; };
    return !std::ranges::all_of(topology->atom_kinds, is_like_first) || topology->atom_kinds.front().name == "CA" ||
           topology->residue_kinds.size() > 1;
}

/// The topology that describes a file's own order of atoms. Null if the file has none, so that the trajectory's own is
/// used.
SharedTopology topology_of(const NamedFiles& named, std::size_t file) {
    const TrajectorySummary& summary = named.files.summary(file);
    if (!named.were_named) return file == 0 ? named.topologies.front() : topology_inside(summary, named.bonds);
    const SharedTopology& given = named.topologies[std::min(file, named.topologies.size() - 1)];
    const SharedTopology own =
        has_telling_names(given) && summary.path != given->path ? topology_inside(summary, named.bonds) : nullptr;
    return has_telling_names(own) && !have_same_names(*given, *own) ? own : given;
}

/// The file's index of each atom of the trajectory. Empty if every atom that can be paired has the same index in both.
std::vector<std::int64_t> partners_by_name(const Topology& ours, const Topology& theirs,
                                           const std::function<AtomSet()>& selected) {
    if (&ours == &theirs || have_same_names(ours, theirs)) return {};
    std::vector<std::int64_t> partners = pair_by_name(ours, theirs, selected);
    if (ours.atom_count() != theirs.atom_count()) return partners;
    const AtomSet polymers = ours.composition().polymers();
    std::int64_t paired = 0;
    for (std::int64_t atom = 0; atom < ours.atom_count(); ++atom) {
        const bool is_other_element = partners[atom] < 0 && ours.atom(atom).element != theirs.atom(atom).element &&
                                      !ours.atom(atom).element.empty() && !theirs.atom(atom).element.empty();
        if ((partners[atom] >= 0 && partners[atom] != atom) || is_other_element) return partners;
        // A ligand may have another name in each file.
        const bool is_namesake = ours.atom(atom).name == theirs.atom(atom).name && !polymers.contains(atom);
        paired += partners[atom] >= 0 || is_namesake ? 1 : 0;
    }
    return 2 * paired >= ours.atom_count() ? std::vector<std::int64_t>() : partners;
}

std::vector<std::int64_t> partners_by_order(const std::vector<AtomSet>& ours, const std::vector<AtomSet>& theirs,
                                            const PairingModel& model, const std::string& input) {
    std::vector<std::int64_t> partners(model.atom_count, -1);
    for (std::size_t n = 0; n < ours.size(); ++n) {
        if (ours[n].size() != theirs[n].size()) {
            throw InputError(
                "the selection holds {} atoms of '{}' but {} of '{}'; narrow it to the atoms that they share",
                ours[n].size(), model.path, theirs[n].size(), input);
        }
        const std::vector<std::int64_t> list = theirs[n].list();
        std::size_t next = 0;
        ours[n].for_each([&](std::int64_t atom) { partners[atom] = list[next++]; });
    }
    return partners;
}

}  // namespace

NamedFiles::NamedFiles(const std::vector<std::string>& inputs, const std::vector<std::string>& paths,
                       Bonds wanted_bonds, const FormatHints& fallback, ThreadPool& pool)
    : topologies(read_topologies(paths, inputs.size(), wanted_bonds)),
      files(inputs, hints_of(topologies, fallback), pool),
      were_named(!paths.empty()),
      bonds(wanted_bonds) {
    if (!were_named) topologies = {topology_inside(files.summary(0), bonds)};
    for (std::size_t file = 0; were_named && file < topologies.size(); ++file) {
        const Topology& whole = *topologies[file];
        if (whole.atom_count() == files.summary(file).atom_count) continue;
        if (has_telling_names(topologies[file]) && has_telling_names(topology_inside(files.summary(file), Bonds::skip)))
            continue;
        const UsualPart part = part_in(files, file, whole);
        is_renumbered = is_renumbered || part.atoms != AtomSet::all(part.atoms.size());
        topologies[file] = std::make_shared<Topology>(subset_of(whole, part.atoms));
    }
}

AtomOrders pair_files(const NamedFiles& named, const PairingModel& model, const SelectAnew& in_model,
                      const SelectAnew& in_file) {
    const JoinedFiles& files = named.files;
    std::vector<SharedTopology> topologies(files.size());
    files.pool().parallel_for(std::ssize(topologies), [&](std::int64_t file) {
        const SharedTopology own = model.topology || named.were_named ? topology_of(named, file) : nullptr;
        const bool is_model = own && model.topology && have_same_names(*model.topology, *own);
        topologies[file] = is_model ? model.topology : own;
    });

    AtomOrders result{model.atom_count, {{model.topology}}, std::vector<std::size_t>(files.size())};
    for (std::size_t file = 0; file < files.size(); ++file) {
        const TrajectorySummary& summary = files.summary(file);
        const SharedTopology& own = topologies[file];
        if (own && own->atom_count() != summary.atom_count) refuse_atom_count(summary, *own, "");
        if (own && own == model.topology) continue;
        const SharedTopology& last = result.orders.back().topology;
        if (model.pair_by == PairBy::name && own && last && (own == last || have_same_names(*last, *own))) {
            result.order_of_file[file] = result.orders.size() - 1;
            continue;
        }
        StoredAtoms order{own};
        const bool has_model_count = summary.atom_count == model.atom_count;
        if (model.pair_by == PairBy::name && has_telling_names(own) && has_telling_names(model.topology)) {
            order.partners =
                partners_by_name(*model.topology, *own, [&] { return in_model(file, model.topology.get()).front(); });
        } else if (own && (!has_model_count || (named.were_named && named.topologies.front() != model.topology))) {
            order.partners = partners_by_order(in_model(file, model.topology.get()), in_file(file, own.get()), model,
                                               files.input(file));
        } else if (!has_model_count) {
            throw InputError(
                "'{}' has {} atoms but '{}' has {}; only trajectories of one system go together, unless {} names the "
                "atoms of each",
                files.input(file), summary.atom_count, model.path, model.atom_count, model.topology_option);
        }
        if (order.partners.empty() && model.topology) continue;
        result.order_of_file[file] = result.orders.size();
        result.orders.push_back(std::move(order));
    }
    return result;
}

}  // namespace trajfield::md
