#include "lib/fields/field_math.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <set>

#include "kernels/runtime/nvrtc.hpp"
#include "lib/base/byte_size.hpp"
#include "lib/fields/engine/engine.hpp"
#include "lib/fields/engine/statistic_records.hpp"
#include "lib/share/work.hpp"

namespace trajfield::fields {
namespace {

bool is_in_parts(const Sharing& sharing) {
    return sharing.shard || !sharing.parts.empty();
}

/// Whether processes share the snapshots. Otherwise ranks share the points of each.
bool divides_snapshots(const Sharing& sharing) {
    return is_in_parts(sharing) || !sharing.checkpoint_path.empty();
}

void check_divisible(const std::vector<Traversal>& traversals, const Inputs& inputs, const Sharing& sharing) {
    const char* option = is_in_parts(sharing) ? "--shard" : "--checkpoint";
    if (inputs.snapshot_count() == 1 || !traversals.front().visits_snapshots) {
        throw UsageError(
            "{} divides the snapshots of a series, but {}; give --time-axis 0 if the first axis is time, or share the "
            "points with --mpi alone",
            option, inputs.snapshot_count() == 1 ? "the inputs are one snapshot" : "no result depends on the snapshot");
    }
    if (std::any_of(traversals.begin() + 1, traversals.end(),
                    [](const Traversal& traversal) { return traversal.visits_snapshots; })) {
        throw UsageError(
            "{} divides the snapshots, but a statement uses a time statistic at each of them, and that needs the whole "
            "series; write the statistic in a run of its own and give it as an input, or use --mpi alone",
            option);
    }
}

/// Tells the inputs what the results need of them. Returns whether that includes the mesh.
bool prepare_inputs(Inputs& inputs, const Space& space, const Graph& graph, const Results& results, Budget& budget,
                    Context& context) {
    std::set<std::size_t> used;
    bool has_statistics = false;
    bool uses_mesh = false;
    for (const Id id : graph.reach(results.roots())) {
        if (graph[id].kind == Kind::input) used.insert(static_cast<std::size_t>(graph[id].number));
        has_statistics |= graph[id].kind == Kind::statistic;
        uses_mesh |= graph[id].kind == Kind::interpolated && results.has_view();
    }
    inputs.prepare({used.begin(), used.end()}, has_statistics, budget, context.ranks());
    for (const std::size_t field : used) space.check_periods(field);
    context.declare_change([change = inputs.change()] { return change; });
    const auto is_used = [&](std::size_t field) { return used.contains(field); };
    return uses_mesh || (inputs.elements() && std::ranges::any_of(inputs.elements()->coordinates, is_used));
}

/// Takes the names of the outputs that hold a mesh out of a request: field files and VTK files.
std::vector<std::string> take_mesh_paths(io::OutputRequest& request) {
    const auto holds_mesh = [](const std::string& path) { return is_nek_path(path) || is_vtk_path(path); };
    std::vector<std::string> paths;
    std::ranges::copy_if(request.paths, std::back_inserter(paths), holds_mesh);
    std::erase_if(request.paths, holds_mesh);
    return paths;
}

Outlets outlets_of(const std::optional<io::Outputs>& outputs, bool has_mesh_files, const Sharing& sharing) {
    Outlets outlets{.hdf5 = false, .mesh_files = has_mesh_files, .is_in_parts = is_in_parts(sharing)};
    if (!outputs) return outlets;
    outlets.hdf5 = outputs->has(io::OutputFormat::hdf5);
    outlets.npy = outputs->has(io::OutputFormat::npy);
    outlets.table = outputs->has_table();
    outlets.png = outputs->has(io::OutputFormat::png);
    outlets.dump = outputs->has(io::OutputFormat::dump);
    // The shards could not know what `merge` would dump, so there a dump adds no result.
    if (!outlets.is_in_parts) outlets.dump_names = outputs->dump_names();
    return outlets;
}

void load_gpu_libraries() {
    load_nvrtc();
    load_gpu_fft();
}

/// Takes the first traversal through this process's share of the snapshots. Returns whether it has had all their
/// results.
bool share_snapshots(Engine& engine, ResultRouter& router, StatisticRecords moments, std::int64_t count,
                     const std::vector<std::string>& paths, Context& context) {
    const auto compute = [&](Range snapshots, const RecordSink& sink) {
        router.redirect(&sink);
        engine.visit(0, snapshots);
        router.redirect(nullptr);
    };
    const Work work{.units = count,
                    .record_bytes = static_cast<double>(count) * router.bytes_per_snapshot(),
                    .progress = &engine.progress(),
                    .compute = compute,
                    .take = [&](const Record& record) { router.take(record); },
                    .give_totals = [&](const RecordSink& sink) { moments.give(sink); },
                    .add_totals = [&](const Record& record) { moments.add(record); }};
    if (!share_out(work, paths, context)) return false;
    router.check_complete();
    moments.check_complete();
    return true;
}

/// Returns whether the outputs have had all the results.
bool run_traversals(const Graph& graph, const Results& results, const std::vector<Traversal>& traversals, Space& space,
                    const std::vector<std::string>& paths, ResultOutputs& result_outputs, Context& context,
                    const Budget& budget) {
    const bool by_snapshots = divides_snapshots(context.settings().sharing);
    Ranks alone;
    Ranks& ranks = by_snapshots ? alone : context.ranks();
    ResultRouter router(graph, results, result_outputs, ranks);
    Engine engine(graph, results.roots(), traversals, space, router, ranks, context, budget);
    const std::int64_t count = space.inputs().snapshot_count();
    for (int number = 0; number < std::ssize(traversals); ++number) {
        engine.begin_traversal(number);
        if (!traversals[number].visits_snapshots) continue;
        if (!by_snapshots) {
            engine.visit(number, {0, count});
        } else if (!share_snapshots(engine, router, {graph, results.roots(), engine.intermediates()}, count, paths,
                                    context)) {
            return false;
        }
    }
    return ranks.is_first();
}

}  // namespace

void run(const Options& options, Context& context) {
    const Stopwatch opening;
    const Tokens tokens(options.script, options.expressions);
    const bool transforms = options.view.spectrum || std::ranges::count(tokens.all(), "spectrum", &Token::text) > 0;
    context.start_device(transforms ? load_gpu_libraries : load_nvrtc);
    InputOptions input_options = options.inputs;
    input_options.keep_order = context.settings().keep_order;
    Inputs inputs(input_options);
    Space space(inputs, options.space, context.pool());
    Graph graph;
    Algebra algebra(graph, space);
    const std::vector<Definition> definitions = parse(tokens, algebra);

    io::OutputRequest request = context.settings().outputs;
    const std::vector<std::string> mesh_paths = take_mesh_paths(request);
    std::vector<std::string> paths = inputs.paths();
    for (const std::string& path : {options.script, options.view.probes, inputs.sibling_mesh()}) {
        if (!path.empty()) paths.push_back(path);
    }
    // Files with a mesh hold no single numbers, which go to standard output unless another file takes them.
    const bool has_numbers =
        View::of(options.view).kind == View::Kind::whole &&
        std::ranges::any_of(definitions, [&](const Definition& it) { return is_printed(graph, it); });
    std::optional<io::Outputs> outputs;
    if (mesh_paths.empty() || has_numbers || !request.paths.empty() || !request.dumps.empty()) {
        outputs.emplace(request, paths, context.pool(), io::ExtraOutputs{.own = {".nek5000", ".vtu", ".pvd"}});
    }
    const Sharing& sharing = context.settings().sharing;
    const Results results =
        choose_results(definitions, options, outlets_of(outputs, !mesh_paths.empty(), sharing), algebra);
    const std::vector<Traversal> traversals = schedule(graph, results.roots());
    if (divides_snapshots(sharing)) check_divisible(traversals, inputs, sharing);
    Budget budget = context.budget();
    const bool uses_mesh = prepare_inputs(inputs, space, graph, results, budget, context);
    if (!inputs.sibling_mesh().empty()) {
        if (uses_mesh || !mesh_paths.empty()) spdlog::info("the mesh is that of '{}'", inputs.sibling_mesh());
        // Shards and checkpoints depend on that file only if the work does.
        if (!uses_mesh) paths.pop_back();
    }
    context.timings().add("open inputs", opening.seconds());

    const std::int64_t scratch_bytes = budget.scratch_share();
    budget.take_host(scratch_bytes);
    ResultOutputs result_outputs(graph, results, space, outputs ? &*outputs : nullptr,
                                 request.dry ? std::vector<std::string>() : mesh_paths, context, scratch_bytes);
    if (!run_traversals(graph, results, traversals, space, paths, result_outputs, context, budget)) return;

    const Stopwatch committing;
    result_outputs.commit();
    context.timings().add("commit", committing.seconds());
}

}  // namespace trajfield::fields
