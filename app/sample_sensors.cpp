#include "lib/sensors/sample_sensors.hpp"

#include "app/command.hpp"
#include "app/values.hpp"
#include "lib/sensors/job/job.hpp"

namespace trajfield::app {
namespace {

using sensors::Options;

/// An option that may be repeated. `take` gets each value.
CLI::Option* add_list(const OptionGroup& group, const char* name, const char* type,
                      const std::function<void(std::string_view)>& take, const char* help) {
    const auto store = [name, take](const std::vector<std::string>& texts) {
        try {
            std::ranges::for_each(texts, take);
        } catch (const UsageError& error) {
            throw CLI::ValidationError(name, error.what());
        }
    };
    return group.parser.add_option_function<std::vector<std::string>>(name, store, help)
        ->type_name(type)
        ->group(group.heading);
}

/// Of 2 or 3 numbers for each corner.
std::vector<double> parse_corners(std::string_view text, std::size_t corners, const char* example) {
    std::vector<double> numbers = parse_numbers(text);
    if (numbers.size() != 2 * corners && numbers.size() != 3 * corners) {
        throw UsageError("'{}' is not {} numbers, like {}, or {} in two dimensions", text, 3 * corners, example,
                         2 * corners);
    }
    return numbers;
}

Point parse_spacing(std::string_view text) {
    const std::vector<std::string_view> words = split_commas(text);
    if (words.size() != 2) return parse_sizes(text);
    return {parse_positive(words[0]), parse_positive(words[1]), 0};
}

void add_input_options(CLI::App& parser, Options& options) {
    parser.add_option("input", options.input.paths, "A k-Wave output, FILE.h5:/path, or files with a snapshot each")
        ->type_name("FIELD");
    const OptionGroup group{parser, "Input"};
    group.count("-s,--start", "STEP", options.first_step,
                "First step of the simulation, from 1 (default: the first recorded)");
    group.count("--end", "STEP", options.last_step, "Last step, included (default: the last recorded)");
    group.count("--stride", "K", options.stride, "Use every K-th frame (default: 1)");
    group.flag("--crop-pml", options.input.crop_pml, "Leave out the PML, and count indices as if there were none");
    group.text("--recorded-mask", "FILE", options.input.recorded_mask,
               "The solver's input file, for an output without its mask");
    group.parsed("--time-axis", "0", options.input.has_time_axis, parse_time_axis,
                 "The dataset is [T, Y, X] or [T, X], not a snapshot");
    CLI::Option* keep = group.flag("--keep-unwritten", options.input.unwritten.keep,
                                   "Read HDF5 snapshots that were never written as the fill value");
    group
        .flag("--drop-unwritten", options.input.unwritten.drop,
              "Leave out blank HDF5 snapshots at the end, even if they may be real")
        ->excludes(keep);
    group.parsed("--spacing", "DX,DY,DZ", options.input.spacing_metres, parse_spacing,
                 "Of the grid, in m (default: the file's)");
    group.parsed("--dt", "DT", options.input.dt_seconds, parse_positive, "The time step, in s (default: the file's)");
}

void add_mask_options(CLI::App& parser, sensors::MaskOptions& mask) {
    const OptionGroup group{parser, "Sensors (default: all that was recorded); indices count from 1"};
    const auto add_indices = [&mask](std::string_view text) {
        const std::vector<double> numbers = parse_numbers(text);
        if (numbers.empty()) throw UsageError("'{}' is not a list of indices, like 1,20,300", text);
        mask.indices.insert(mask.indices.end(), numbers.begin(), numbers.end());
    };
    const std::array kinds{
        group.text("--mask", "FILE", mask.file,
                   "A k-Wave input file, a 0/1 volume, or a table of indices, nodes or cuboids"),
        add_list(
            group, "--cuboid", "X1,Y1,Z1,X2,Y2,Z2",
            [&mask](std::string_view text) { mask.cuboids.push_back(parse_corners(text, 2, "4,3,2,10,7,5")); },
            "Opposite corners, both included"),
        add_list(group, "--index", "LIST", add_indices, "Nodes by their linear index, with x fastest"),
        group.text("--points", "FILE", mask.points_file, "A table of x y z in m, with 0 at the grid's centre"),
        add_list(
            group, "--point", "X,Y,Z",
            [&mask](std::string_view text) { mask.points_metres.push_back(parse_corners(text, 1, "0.002,0,-1e-3")); },
            "One such point")};
    for (std::size_t i = 0; i < kinds.size(); ++i) {
        for (std::size_t j = 0; j < i; ++j) kinds[i]->excludes(kinds[j]);
    }
    group.parsed("--interpolate", "nearest|linear|sinc", mask.interpolation,
                 named_in<sensors::Interpolation>(std::to_array<std::string_view>({"nearest", "linear", "sinc"})),
                 "At points; sinc is band-limited, and keeps a wave's peaks (default: nearest)");
    group.flag("--index-layout", mask.index_layout,
               "Write cuboids as one list of sensors, which k-wave-python can load");
}

void add_result_options(CLI::App& parser, Options& options) {
    const OptionGroup group{parser, "Results"};
    const auto add_words = [&](const char* name, const std::function<void(std::string_view)>& take, const char* type,
                               const char* help) {
        return add_list(
            group, name, type, [take](std::string_view text) { std::ranges::for_each(split_commas(text), take); },
            help);
    };
    const auto add_field = [&options](std::string_view word) {
        if (word.empty() || word.find('/') != std::string::npos) {
            throw UsageError("'{}' is not the name of a field; give a dataset's path as FILE.h5:/path", word);
        }
        options.fields.emplace_back(word);
    };
    add_words("--field", add_field, "LIST", "Of p,ux,uy,uz,u,u_non_staggered, or a dataset's name (default: p)")
        ->allow_extra_args(false);
    add_words(
        "--record",
        [&options](std::string_view word) { options.records.push_back(one_of(sensors::record_names())(word)); }, "LIST",
        "Of raw,rms,max,min,mean,time_of_peak,I_avg,Q_term,isppa,heat at the sensors, and "
        "rms_all,max_all,min_all,mean_all,final "
        "everywhere (default: raw)")
        ->allow_extra_args(false);
    auto* frequency = add_words(
        "--frequency", [&options](std::string_view word) { options.frequencies_hertz.push_back(parse_positive(word)); },
        "HZ", "Amplitude and phase at these frequencies; with --medium, also the source's if that lacks it");
    parser.add_option("--harmonics", options.harmonics, "And at their multiples up to N (default: 1)")
        ->transform(whole_number(1, 256))
        ->type_name("N")
        ->needs(frequency)
        ->group(group.heading);
    group
        .flag("--nearest-bin", options.nearest_bin, "At the nearest bin instead, as k-Wave's extractAmpPhase has them")
        ->needs(frequency);
    group.flag("--all-steps", options.all_steps,
               "Average over every step, as k-Wave does (default: a steady signal's last whole periods)");
    group.flag("--focus", options.focus, "Peak positive and negative pressure, their -3 and -6 dB widths and volumes");
    group.text("--plot", "NAME", options.plotted, "The result that a .png shows (default: the first reduction)");
    group.parsed("--slice", "x|y|z", options.slice_axis, parse_axis,
                 "Draw only the plane across this axis (default: all three through the peak)");
}

double parse_duty_cycle(std::string_view text) {
    const bool is_percent = text.ends_with('%');
    const double share = is_percent ? parse_positive(text.substr(0, text.size() - 1)) / 100 : parse_positive(text);
    if (share > 1) throw UsageError("'{}' is over 1; write a tenth of the time as 0.1 or 10%", text);
    return share;
}

void add_medium_options(CLI::App& parser, Options& options) {
    const OptionGroup group{parser, "Tissues"};
    CLI::Option* medium = group.text(
        "--medium", "INPUT.h5", options.input.medium,
        "The solver's input file, for isppa, heat and a focus in soft tissue; alone, it gives a report by tissue");
    group.text("--tissues", "FILE", options.tissues, "A volume of labels, with a row of the report for each")
        ->needs(medium);
    group
        .parsed("--duty-cycle", "D", options.duty_cycle, parse_duty_cycle,
                "The share of the time that the source is on, for Ispta (default: 1)")
        ->needs(medium);
}

/// The help's footer lists them.
void add_kwave_flags(CLI::App& parser, Options& options) {
    const auto add = [&](const std::string& flag, const std::string& field, sensors::RecordKind record) {
        parser
            .add_flag_callback("--" + flag,
                               [&options, field, record] { options.field_records.push_back({field, record}); })
            ->group("");
    };
    for (const auto& [name, record] : sensors::record_names()) {
        if (record.quantity >= sensors::Quantity::isppa) continue;
        if (record.quantity >= sensors::Quantity::intensity) {
            add(std::string(name), "p", record);
            continue;
        }
        for (const char* field : {"p", "u"}) add(fmt::format("{}_{}", field, name), field, record);
    }
    add("u_non_staggered_raw", "u_non_staggered", {});
    parser.add_flag("--copy_sensor_mask")->group("");
}

}  // namespace

Command add_sample_sensors(CLI::App& app, CommonOptions& common) {
    auto options = std::make_shared<Options>();
    CLI::App& parser =
        *app.add_subcommand("sample-sensors", "Sensors, the focus and exposure by tissue, from a k-Wave recording");
    add_input_options(parser, *options);
    add_mask_options(parser, options->mask);
    add_result_options(parser, *options);
    add_medium_options(parser, *options);
    add_kwave_flags(parser, *options);
    add_output_option(parser, common, ".h5, .npy, .txt, .csv or .png; repeatable");
    add_dump_option(parser, common, "a result, such as p_rms");
    add_encoding_options(parser, common);
    add_run_options(parser, common);
    add_sharing_options(parser, common);
    // A config file makes the parser run twice, and the lists must not grow.
    parser.preparse_callback([options](std::size_t) { *options = {}; });
    parser.footer(
        "k-Wave's own flags work too: --p_raw, --p_rms, --p_max, --p_min, --p_max_all, --p_min_all, --p_final, the "
        "same\n"
        "for u, --u_non_staggered_raw, --I_avg and --Q_term.\n\n"
        "Example:\n  trajfield sample-sensors run.h5 --mask input.h5 --record raw,rms,max -s 101 -o sensors.h5");
    return {&parser, [options](Context& context) { sensors::run(*options, context); }};
}

}  // namespace trajfield::app
