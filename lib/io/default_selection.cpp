#include "lib/io/default_selection.hpp"

#include <map>

#include "kernels/runtime/error.hpp"
#include "lib/io/topology/composition.hpp"
#include "lib/io/topology/residue_names.hpp"
#include "lib/io/trajectory/filling.hpp"

namespace trajfield::io {
namespace {

/// The solute of a system in methanol or urea would hold those too.
void refuse_other_solvent(const Composition& composition) {
    constexpr std::int64_t most_copies = 32;
    std::map<std::string_view, std::int64_t> copies;
    std::int64_t solute_count = 0;
    for (const Monomer& monomer : composition.monomers()) {
        if (composition.is_solvent(monomer)) continue;
        ++solute_count;
        if (monomer.substance == Substance::other) ++copies[composition.kind_of(monomer).name];
    }
    for (const auto& [name, count] : copies) {
        if (count <= most_copies || count == solute_count || is_sugar_name(name)) continue;
        throw InputError(
            "'{0}' has {1} residues named {2}, which may be a solvent, and would then swamp the RMSD; leave them out "
            "with --select 'solute and not resname {2}', or take them in with --select solute",
            composition.topology().path, count, name);
    }
}

void refuse_full_cell(const Trajectory& trajectory, const Topology* topology) {
    const auto [file, frame] = trajectory.locate(0);
    const JoinedFiles& files = trajectory.files();
    if (!Lattice(trajectory.cell_if_sound(0)).is_periodic()) return;
    if (!fills_cell(files.snapshot(file, frame, sample_of_atoms(files.summary(file).atom_count, 1 << 17)))) return;
    throw InputError(
        "the atoms of '{}' fill its cell, so most are probably solvent, which would swamp the RMSD, and {}; {}choose "
        "atoms with --select, such as {} or 'all'",
        files.input(file), topology == nullptr ? "there is no topology to tell which" : "their names do not tell which",
        topology == nullptr ? "pass one with --top, or " : "", topology == nullptr ? "'index 0 to 999'" : "'type 1 2'");
}

}  // namespace

std::string default_selection(const Trajectory& trajectory, const Topology* topology) {
    if (topology == nullptr) {
        refuse_full_cell(trajectory, topology);
        return "all";
    }
    const Composition composition(*topology);
    if (topology->has_names) refuse_other_solvent(composition);
    const bool knows_nothing = std::ranges::all_of(composition.monomers(), [&](const Monomer& monomer) {
        return !topology->has_names && monomer.substance != Substance::water;
    });
    if (knows_nothing) refuse_full_cell(trajectory, topology);
    return "solute";
}

}  // namespace trajfield::io
