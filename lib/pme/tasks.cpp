#include "lib/pme/tasks.hpp"

#include <algorithm>

#include "kernels/runtime/error.hpp"
#include "lib/pme/map_layout.hpp"

namespace trajfield::pme {
namespace {

using io::OutputFormat;

MapMethod map_method(const Tasks& tasks, const System& system) {
    if (!tasks.mean && !tasks.deviation) return MapMethod::none;
    if (!system.options().fit_selection.empty() || is_rectangular(system.options())) return MapMethod::resampled;
    if (tasks.deviation) return MapMethod::nodes;
    return !tasks.solve() && system.has_constant_cell() ? MapMethod::charges : MapMethod::spectra;
}

}  // namespace

Tasks choose_tasks(const System& system, const io::Outputs& outputs) {
    const Options& options = system.options();
    const std::vector<std::string> dumps = outputs.dump_names();
    const auto dumped = [&](std::initializer_list<std::string_view> names) {
        return std::ranges::find_first_of(dumps, names) != dumps.end();
    };

    Tasks tasks;
    tasks.forces = options.forces;
    tasks.probes = system.probe_count() > 0;
    tasks.profile = options.profile_axis.has_value();
    tasks.stages = std::ranges::find_first_of(dumps, stage_names) != dumps.end();
    const bool shows_map = outputs.has_map() || (outputs.has(OutputFormat::png) && !tasks.profile);
    if (options.compute) {
        tasks.energy = options.compute->contains(Quantity::energy);
        tasks.virial = options.compute->contains(Quantity::virial);
        tasks.mean = options.compute->contains(Quantity::mean);
        tasks.deviation = options.compute->contains(Quantity::deviation);
        if (shows_map && !tasks.mean) throw UsageError("a map file or picture shows the mean; add mean to --compute");
    } else {
        const bool all = outputs.has(OutputFormat::hdf5);
        const bool npy_is_map = outputs.has(OutputFormat::npy) && !tasks.profile && !tasks.forces && !tasks.probes;
        tasks.energy =
            all || (outputs.has_table() && !tasks.profile) ||
            dumped({"reciprocal", "self", "background", "energy/reciprocal", "energy/self", "energy/background"});
        tasks.virial = all || dumped({"virial"});
        tasks.mean =
            all || shows_map || npy_is_map || dumped({"potential/mean"}) || (!tasks.profile && dumped({"mean"}));
        tasks.deviation = all || dumped({"potential/std"}) || (!tasks.profile && dumped({"std"}));
    }

    tasks.map = map_method(tasks, system);
    if (tasks.map != MapMethod::none) tasks.lattice = map_layout(system, system.first_cell()).lattice;
    if (outputs.has(OutputFormat::mrc) && !io::fits_mrc(tasks.lattice.steps)) {
        throw InputError(
            "an MRC file needs a cell with a along x and b in the xy plane, which this one lacks; "
            "add --rectangular, or write .dx");
    }
    return tasks;
}

}  // namespace trajfield::pme
