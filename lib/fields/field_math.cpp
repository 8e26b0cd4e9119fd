#include "lib/fields/field_math.hpp"

#include <algorithm>

#include "kernels/runtime/nvrtc.hpp"
#include "lib/fields/engine.hpp"
#include "lib/run/byte_size.hpp"

namespace trajfield::fields {

void run(const Options& options, Context& context) {
    context.start_device(load_nvrtc);
    const Stopwatch opening;
    const Tokens tokens(options.script, options.expressions);
    const Inputs inputs(options.inputs);
    Graph graph;
    Algebra algebra(graph, inputs, options.spacing);
    const std::vector<Definition> definitions = parse(tokens, algebra);

    io::OutputRequest request = context.settings().outputs;
    const std::vector<std::string> nek_paths = take_nek_paths(request);
    std::vector<std::string> paths = inputs.paths();
    if (!options.script.empty()) paths.push_back(options.script);
    // Field files hold no single numbers, which go to standard output unless another file takes them.
    const bool has_numbers =
        std::ranges::any_of(definitions, [&](const Definition& it) { return is_printed(graph, it); });
    std::optional<io::Outputs> outputs;
    if (nek_paths.empty() || has_numbers || !request.paths.empty() || !request.dumps.empty()) {
        outputs.emplace(request, paths, context.pool(), io::ExtraOutputs{.own = {".nek5000"}});
    }
    const bool fields_have_outlet = !nek_paths.empty() || outputs->has(io::OutputFormat::hdf5) ||
                                    outputs->has(io::OutputFormat::npy) || outputs->has(io::OutputFormat::dump);
    const Results results =
        choose_results(definitions, options, outputs ? outputs->dump_names() : std::vector<std::string>(),
                       fields_have_outlet, algebra);
    const std::vector<Sweep> sweeps = schedule(graph, results.roots());
    context.timings().add("open inputs", opening.seconds());

    Budget budget = context.budget();
    const std::int64_t scratch_bytes = std::min(64 * MiB, budget.host() / 8);
    budget.take_host(scratch_bytes);
    Report report(graph, results, inputs, outputs ? &*outputs : nullptr, nek_paths, context, scratch_bytes);
    run_sweeps(graph, results.roots(), sweeps, inputs, report, context, budget);

    const Stopwatch committing;
    report.commit();
    context.timings().add("commit", committing.seconds());
}

}  // namespace trajfield::fields
