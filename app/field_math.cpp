#include "lib/fields/field_math.hpp"

#include <numeric>
#include <set>

#include "app/command.hpp"
#include "app/values.hpp"
#include "lib/base/text.hpp"

namespace trajfield::app {
namespace {

constexpr const char* footer = R"(Statements (field-math.md and field-flows.md in the manual have them all):
  + - * / // % **  < <= == !=  and or not  where(c,a,b)  min(a,b)  abs  sqrt  exp  log  sin ...
  sum  mean  min  max  argmin  argmax  dot(a,b[,w])  norm  integral  time_mean  time_var
  [u,v,w]  V[0]  vdot  cross  mag  grad  div  curl  qcriterion  lambda2
  plane_mean(a,y)  line_mean(a,z)  surface_integral(a[,where])  normal  spectrum
  u[k]  gather(u,m[,base=1])  scatter  scatter_add  masked_copy  masked_fill

Example:
  trajfield field-math run.nek5000 -e 'U = time_mean(plane_mean(u,y)); uu = time_mean((u-U)**2)' --profile y -o uu.png)";

std::vector<double> parse_spacings(std::string_view text) {
    std::vector<double> spacing;
    for (const std::string_view part : split_commas(text)) spacing.push_back(parse_positive(part));
    return spacing;
}

/// Whole numbers from 1 up, whose product is of a sane size. None if they are anything else.
std::vector<std::int64_t> as_counts(std::span<const double> numbers) {
    const auto is_count = [](double number) { return number >= 1 && number == std::floor(number); };
    if (!std::ranges::all_of(numbers, is_count) ||
        std::reduce(numbers.begin(), numbers.end(), 1.0, std::multiplies()) > 1e12)
        return {};
    return {numbers.begin(), numbers.end()};
}

fields::SamplePoints parse_line(std::string_view text) {
    std::vector<double> x = parse_numbers(text);
    if (x.size() == 5) x = {x[0], x[1], 0, x[2], x[3], 0, x[4]};
    const auto count = x.size() == 7 ? as_counts(std::span(x).last(1)) : std::vector<std::int64_t>();
    if (count.empty() || count[0] < 2)
        throw UsageError("'{}' is not two points and a count of 2 or more, like 0,-1,0.5,0,1,0.5,101", text);
    return {fields::SamplePoints::Kind::line, {count[0], 1, 1}, {x[0], x[1], x[2]}, {x[3], x[4], x[5]}};
}

fields::ViewOptions::Plane parse_plane(std::string_view text) {
    const std::size_t equals = text.find('=');
    const std::vector<double> x = equals == npos ? std::vector<double>() : parse_numbers(text.substr(equals + 1));
    const auto counts = x.size() == 3 ? as_counts(std::span(x).last(2)) : std::vector<std::int64_t>();
    if (x.size() != 1 + counts.size())
        throw UsageError("'{}' is no plane like z=0.5, or z=0.5,400,200 for so many points", text);
    return {parse_axis(trim(text.substr(0, equals))), x[0], counts};
}

std::vector<std::int64_t> parse_resampling(std::string_view text) {
    const std::vector<std::int64_t> counts = as_counts(parse_numbers(text));
    if (counts.size() != 2 && counts.size() != 3)
        throw UsageError("'{}' is not a count of points for each direction, like 128,64,64", text);
    return counts;
}

fields::Box parse_region(std::string_view text) {
    std::vector<double> x = parse_numbers(text);
    if (x.size() == 4) x = {x[0], x[1], -HUGE_VAL, x[2], x[3], HUGE_VAL};
    if (x.size() != 6 || x[0] > x[3] || x[1] > x[4] || x[2] > x[5])
        throw UsageError("'{}' is not the lower and the upper corner of a box, like -2,-2,0,6,2,1", text);
    return {{x[0], x[1], x[2]}, {x[3], x[4], x[5]}};
}

/// Letters for different directions, with or without commas.
std::string parse_directions(std::string_view text) {
    std::string letters;
    for (std::size_t n = 0; n < text.size(); ++n) {
        if (text[n] != ',') letters += fields::direction_names[parse_axis(text.substr(n, 1))];
    }
    if (letters.empty() || std::set(letters.begin(), letters.end()).size() < letters.size())
        throw UsageError("'{}' is not some of x, y and z, each once", text);
    return letters;
}

fields::Periodic parse_periodic(std::string_view text) {
    fields::Periodic periodic{};
    for (const char letter : parse_directions(text)) periodic[letter - 'x'] = true;
    return periodic;
}

void add_space_options(CLI::App& parser, fields::SpaceOptions& space) {
    const OptionGroup group{parser, "Grid and mesh"};
    group.parsed("--spacing", "DX[,DY,...]", space.spacing, parse_spacings,
                 "Of a uniform grid (default: as its file says)");
    group.parsed("--axes", "LIST", space.axes, parse_directions,
                 "The direction of each axis of the arrays, such as zyx (default: as their file says)");
    group.parsed("--periodic", "LIST", space.periodic, parse_periodic,
                 "Directions in which the two ends are joined, such as x,z");
    group.parsed("--stencil", "3|5|7|9", space.stencil, one_of<int>({{"3", 3}, {"5", 5}, {"7", 7}, {"9", 9}}),
                 "Points of a derivative on a grid (default: 3)");
    group.flag("--average-faces", space.average_faces, "Average derivatives where elements meet, as Neko does");
}

void add_view_options(CLI::App& parser, fields::ViewOptions& view) {
    const OptionGroup group{parser, "In place of each kept field"};
    const std::array options{
        group.parsed("--profile", "x|y|z", view.profile, parse_axis, "Its mean over each plane across this direction"),
        group.text("--probes", "FILE", view.probes, "Its values at the points of a table"),
        group.parsed("--line", "X0,Y0,Z0,X1,Y1,Z1,N", view.line, parse_line, "Its values at N points on a line"),
        group.parsed("--plane", "z=Z[,N,M]", view.plane, parse_plane, "Its values on a plane of equal x, y or z"),
        group.parsed("--resample", "NX,NY,NZ", view.resample, parse_resampling,
                     "Its values on a regular grid over the mesh's box"),
        group.flag("--spectrum", view.spectrum, "Its power by shells of wavenumber, on a uniform periodic grid")};
    for (std::size_t n = 0; n < options.size(); ++n) {
        for (CLI::Option* earlier : std::span(options).first(n)) options[n]->excludes(earlier);
    }
    group.parsed("--region", "X0,Y0,Z0,X1,Y1,Z1", view.region, parse_region,
                 "The part that a plane, a regular grid or a picture covers");
}

}  // namespace

Command add_field_math(CLI::App& app, CommonOptions& common) {
    auto options = std::make_shared<fields::Options>();
    CLI::App& parser =
        *app.add_subcommand("field-math", "Algebra, statistics, profiles, probes and spectra of large fields");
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
    input.text("--mesh", "FILE", options->inputs.mesh,
               "A field file with the coordinates (default: the first input, or a file before it)");
    input.parsed("--time-axis", "0", options->inputs.time_axis, parse_time_axis,
                 "The first axis of HDF5 and npy arrays is time (default: one snapshot)");
    const auto snapshot = [&](const char* name, const char* type, auto& value, const char* help) {
        parser.add_option(name, value, help)->transform(whole_number(0))->type_name(type)->group(input.heading);
    };
    snapshot("--first", "I", options->inputs.first, "First snapshot, from 0 (default: 0)");
    snapshot("--last", "J", options->inputs.last, "Last snapshot, included (default: the last)");
    input.count("--step", "K", options->inputs.step, "Use every K-th snapshot (default: 1)");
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
    add_space_options(parser, options->space);
    add_view_options(parser, options->view);

    add_output_option(parser, common, ".h5, .npy, .txt, .csv, .png, .vtu, .pvd, .nek5000 or 0.f00000; repeatable");
    repeatable(parser.add_option("--keep", options->keep,
                                 "Fields to write (default: time statistics, and those that no statement uses)"),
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
