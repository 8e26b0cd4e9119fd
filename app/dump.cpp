#include "lib/inspect/dump.hpp"

#include "app/command.hpp"
#include "kernels/runtime/error.hpp"

namespace trajfield::app {

Command add_dump(CLI::App& app, CommonOptions& common) {
    auto options = std::make_shared<inspect::DumpOptions>();
    CLI::App& parser = *app.add_subcommand("dump", "Print an HDF5 dataset, a number a line, in its stored unit");
    parser.add_option("dataset", options->input, "The dataset")->type_name("FILE.h5:/path");
    parser.add_option("--slice", options->slice, "Part of it, as in Python: 3,:,0:10 (default: all)")
        ->type_name("SLICE");
    parser.add_flag("--table", options->table, "Keep rows, for plotting");
    add_output_option(parser, common, ".txt, .csv, .npy or .h5; repeatable");
    add_encoding_options(parser, common);
    auto* exact =
        parser.get_option("--dump-exact")->description("The shortest text that reads back the same (default)");
    parser.add_flag("--namd", options->as_namd, "Reals as %f, as NAMD's dumps have them")
        ->excludes(exact)
        ->group("Output");
    add_run_options(parser, common);
    parser.footer("Example:\n  trajfield dump rmsd.h5:/rmsd --slice 0:100,0:100 --table");
    return {&parser, [options](Context& context) {
                if (options->input.empty()) throw UsageError("name a dataset, as FILE.h5:/path");
                const io::OutputRequest& request = context.settings().outputs;
                options->outputs = request.paths;
                options->compress = request.compress;
                options->provenance = context.provenance();
                options->memory_bytes = context.host_budget();
                inspect::run_dump(*options, context.pool());
            }};
}

}  // namespace trajfield::app
