#include "lib/md/measure/measure_trajectory.hpp"

#include "app/command.hpp"
#include "app/values.hpp"
#include "kernels/measure/surface.hpp"
#include "lib/base/text.hpp"

namespace trajfield::app {
namespace {

using measure::Quantity;

std::set<Quantity> parse_measured_quantities(const std::string& text) {
    std::set<Quantity> quantities;
    for (const std::string_view name : split_commas(text))
        quantities.insert(named_in<Quantity>(measure::quantity_names)(name));
    if (quantities.empty()) throw UsageError("name at least one quantity, such as rmsd");
    return quantities;
}

auto number_between(double least, double most) {
    return [least, most](const std::string& text) {
        const std::vector<double> numbers = parse_numbers(text);
        if (numbers.size() == 1 && numbers[0] >= least && numbers[0] <= most) return numbers[0];
        throw UsageError("'{}' is not a number from {:g} to {:g}", text, least, most);
    };
}

/// A length in Å. One strictly between `low` and `high` can only have been meant in nm.
auto angstroms_unless_between(double low, double high, double least, double most) {
    return [=](const std::string& text) {
        const double length = number_between(least, most)(text);
        if (length <= low || length >= high) return length;
        throw UsageError("lengths are in Å; for {:g} nm, as in GROMACS, give {:g}", length, 10 * length);
    };
}

void add_fit_options(CLI::App& parser, measure::Options& options) {
    const OptionGroup group{parser, "Fit, for rmsd, rmsf and pca"};
    auto* against = parser.add_option("--against", options.trajectory.against,
                                      "The reference, also for native contacts (default: the first frame)");
    against->expected(1)->allow_extra_args(false)->type_name("FILE")->check(not_empty())->group(group.heading);
    group
        .text("--against-top", "FILE", options.trajectory.against_topology,
              "Its topology, if it holds other atoms and no names")
        ->needs(against);
    auto* no_fit = group.flag("--no-fit", options.no_fit, "Take the frames where they lie: no centring, no rotation");
    group
        .text("--fit-select", "EXPR", options.trajectory.companion_selection,
              "Fit on these atoms, and measure those of --select")
        ->excludes(no_fit);
    auto* masses =
        group.flag("--mass-weighted", options.mass_weighted, "Weight the fit and the RMSD by the topology's masses");
    group.text("--weights", "FILE", options.weights, "Weight them by a list: one for each selected atom, or for all")
        ->excludes(masses);
}

void add_analysis_options(CLI::App& parser, measure::Options& options) {
    const OptionGroup group{parser, "Analyses"};
    const auto distance = angstroms_unless_between(0, 1, 0.01, 100);
    group.count("--components", "K", options.components, "Principal components (default: 10)");
    group.parsed("--contact-cutoff", "Å", options.contact_cutoff_angstrom, distance,
                 "Between heavy atoms (default: 4.5)");
    group.parsed("--hbond-cutoff", "Å", options.hbond_cutoff_angstrom, distance,
                 "From donor to acceptor (default: 3.5)");
    group.parsed("--hbond-angle", "DEGREES", options.hbond_angle_degrees, number_between(1, 180),
                 "At the donor, from hydrogen to acceptor (default: 30)");
    group.parsed("--sasa-probe", "Å", options.probe_angstrom, angstroms_unless_between(0.1, 0.5, 0, 20),
                 "The probe's radius (default: 1.4)");
    parser.add_option("--sasa-points", options.sphere_points, "Points on each atom's sphere (default: 256)")
        ->transform(whole_number(1, measure::most_sphere_points))
        ->type_name("N")
        ->group(group.heading);
    group.text("--rdf-select", "EXPR", options.rdf_selection,
               "The atoms counted around those of --select (default: the same)");
    group.parsed("--rdf-range", "Å", options.rdf_range_angstrom, parse_positive, "At most half the cell (default: 15)");
    group.parsed("--rdf-bin", "Å", options.rdf_bin_angstrom, parse_positive, "The width of a bin (default: 0.1)");
    group.flag("--no-periodic", options.no_periodic, "Ignore periodic images in contacts, hbonds and sasa");
}

/// An option of an analysis that is not run would be ignored, which is hardly what was meant.
void refuse_idle_options(const CLI::App& parser, const measure::Options& options) {
    const auto check = [&](std::initializer_list<const char*> names, std::initializer_list<Quantity> users) {
        for (const char* name : names) {
            if (parser.count(name) == 0 || options.has_any(users)) continue;
            throw UsageError("{} has no effect on what is computed; add {} to --compute", name,
                             measure::quantity_names[static_cast<int>(*users.begin())]);
        }
    };
    check({"--components"}, {Quantity::pca});
    check({"--contact-cutoff"}, {Quantity::contacts});
    check({"--hbond-cutoff", "--hbond-angle"}, {Quantity::hbonds});
    check({"--sasa-probe", "--sasa-points"}, {Quantity::sasa});
    check({"--rdf-select", "--rdf-range", "--rdf-bin"}, {Quantity::rdf});
    check({"--weights"}, {Quantity::rmsd, Quantity::rmsf, Quantity::pca});
    if (options.no_periodic && options.has_any({Quantity::rdf}))
        throw UsageError("an RDF needs the periodic cell; leave out --no-periodic, or take rdf out of --compute");
}

}  // namespace

Command add_measure_trajectory(CLI::App& app, CommonOptions& common) {
    auto options = std::make_shared<measure::Options>();
    CLI::App& parser =
        *app.add_subcommand("measure-trajectory", "RMSD, RMSF, PCA, contacts, hydrogen bonds, areas and RDFs");
    add_trajectory_options(parser, options->trajectory);
    const OptionGroup group{parser, "Options"};
    group.parsed("--compute", "LIST", options->compute, parse_measured_quantities,
                 "Of rmsd, rmsf, rg, pca, contacts, hbonds, sasa, rdf (default: the first three)");
    group.parsed("--table", "ROWS", options->table, named_in<measure::Table>(measure::table_names),
                 "The rows of text and CSV: frames, atoms, residues, hbonds or rdf");
    add_fit_options(parser, *options);
    add_analysis_options(parser, *options);
    add_output_option(parser, common, ".h5, .npy, .txt, .csv, .png, or .pdb for the RMSF; repeatable");
    add_dump_option(parser, common, "any dataset, such as rmsd, rmsf or rdf/g");
    add_encoding_options(parser, common);
    add_run_options(parser, common);
    add_sharing_options(parser, common);
    parser.footer(
        "Example:\n  trajfield measure-trajectory rep*.xtc --top md.tpr --compute rmsd,rmsf,pca -o study.h5 -o "
        "study.png");
    parser.callback([options, &parser] {
        options->is_compute_given = parser.count("--compute") > 0;
        refuse_idle_options(parser, *options);
    });
    return {&parser, [options](Context& context) { measure::run(*options, context); }};
}

}  // namespace trajfield::app
