#include "lib/fields/field_math.hpp"

#include "app/command.hpp"
#include "app/values.hpp"

namespace trajfield::app {
namespace {

constexpr const char* footer = R"(Statements (docs/field-math.md has them all):
  + - * / // % **  < <= == !=  and or not  where(c,a,b)  min(a,b)  abs  sqrt  exp  log  sin ...
  sum  mean  min  max  argmin  argmax  dot(a,b[,w])  norm  integral  time_mean  time_var
  [u,v,w]  V[0]  vdot  cross  mag  grad  div  curl  qcriterion
  u[k]  gather(u,m[,base=1])  scatter  scatter_add  masked_copy  masked_fill

Example:
  trajfield field-math run.nek5000 -e 'ke = 0.5*(u*u + v*v + w*w)' -e 'E = integral(ke)' --keep ke -o ke.h5 -o E.png)";

std::vector<double> parse_spacings(std::string_view text) {
    std::vector<double> spacing;
    for (const std::string_view part : split_commas(text)) spacing.push_back(parse_positive(part));
    return spacing;
}

}  // namespace

Command add_field_math(CLI::App& app, CommonOptions& common) {
    auto options = std::make_shared<fields::Options>();
    CLI::App& parser = *app.add_subcommand("field-math", "Algebra, masks and global reductions on large fields");
    parser
        .add_option("input", options->inputs.inputs, "[NAME=]FILE[:/path]: HDF5, npy, or Nek5000 and Neko field files")
        ->type_name("INPUT");
    const auto repeatable = [](CLI::Option* option, const char* type) {
        return option->allow_extra_args(false)->check(not_empty())->type_name(type)->option_text(type);
    };
    repeatable(parser.add_option("-e,--expression", options->expressions, "A statement, NAME = EXPR; repeatable"),
               "TEXT");
    OptionGroup{parser, "Options"}.text("--script", "FILE", options->script,
                                        "Statements, one a line, before those of -e");

    const OptionGroup input{parser, "Input"};
    input.text("--mesh", "FILE", options->inputs.mesh, "A field file with the coordinates (default: the first input)");
    input.parsed("--time-axis", "0", options->inputs.time_axis, parse_time_axis,
                 "The first axis of HDF5 and npy arrays is time (default: one snapshot)");
    input.parsed("--time-weights", "auto|equal|header", options->inputs.time_weights,
                 named_in<fields::TimeWeighting>(std::array<std::string_view, 3>{"auto", "equal", "header"}),
                 "In time statistics: by the steps in time, alike, or as each header's time (default: auto)");
    input.parsed("--pair-by", "time|order", options->inputs.pair_by_order,
                 one_of<bool>({{"time", false}, {"order", true}}),
                 "Whether paired snapshots of two runs must have the same time (default: time)");
    input.parsed("--element-points", "gll|uniform", options->inputs.element_points,
                 named_in<fields::ElementPoints>(std::array<std::string_view, 2>{"gll", "uniform"}),
                 "How the points divide an element (default: as the mesh shows)");
    CLI::Option* keep = input.flag("--keep-unwritten", options->inputs.unwritten.keep,
                                   "Read HDF5 snapshots that were never written as the fill value");
    input
        .flag("--drop-unwritten", options->inputs.unwritten.drop,
              "Leave out blank HDF5 snapshots at the end, even if they may be real")
        ->excludes(keep);
    input.parsed("--spacing", "DX[,DY,...]", options->spacing, parse_spacings, "Of a uniform grid, for integral()");

    add_output_option(parser, common, ".h5, .npy, .txt, .csv, .png, .nek5000 or 0.f00000; repeatable");
    repeatable(parser.add_option("--keep", options->keep, "Fields to write (default: those that no statement uses)"),
               "NAME,...")
        ->delimiter(',')
        ->group("Output");
    OptionGroup{parser, "Output"}.parsed("--precision", "single|double", options->precision, parse_real_type,
                                         "Of the fields written (default: their inputs'); arithmetic is always double");
    add_dump_option(parser, common, "any result or input");
    add_encoding_options(parser, common);
    add_run_options(parser, common);
    add_sharing_options(parser, common);
    parser.footer(footer);
    return {&parser, [options](Context& context) { fields::run(*options, context); }};
}

}  // namespace trajfield::app
