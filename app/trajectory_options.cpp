#include "app/command.hpp"

namespace trajfield::app {

void add_trajectory_options(CLI::App& parser, io::TrajectoryOptions& options) {
    parser
        .add_option("trajectory", options.inputs,
                    "DCD, XTC, TRR, NetCDF, HDF5[:/path], PDB, PQR or GRO; joined in order")
        ->type_name("TRAJ");
    const auto grouped = [](CLI::Option* option, const char* type) { return option->group("Input")->type_name(type); };
    grouped(parser.add_option("--top", options.topology, "Topology: PSF, PDB, PQR, GRO, Amber prmtop or MDTraj HDF5"),
            "FILE")
        ->check(not_empty());
    grouped(parser.add_option("--select", options.selection, "Atoms, in VMD's syntax (default: all)"), "EXPR");
    grouped(parser.add_option("--ndx", options.index_file, "GROMACS index file, for 'group NAME' in selections"),
            "FILE")
        ->check(not_empty());
    parser.add_flag("--make-whole", options.make_whole, "Mend what the periodic boundary splits, in every frame")
        ->group("Input");
    grouped(parser.add_option("--first", options.frames.first, "First frame, from 0 (default: 0)"), "I")
        ->transform(whole_number(0));
    grouped(parser.add_option("--last", options.frames.last, "Last frame, included (default: the last)"), "J")
        ->transform(whole_number(0));
    grouped(parser.add_option("--step", options.frames.step, "Use every K-th frame (default: 1)"), "K")
        ->transform(whole_number(1));
}

}  // namespace trajfield::app
