#include "lib/md/measure/report.hpp"

#include <fmt/ranges.h>
#include <spdlog/spdlog.h>

#include <cmath>
#include <filesystem>
#include <numeric>

#include "kernels/runtime/interrupt.hpp"
#include "lib/md/frames/time_curves.hpp"
#include "lib/plot/line_plot.hpp"

namespace trajfield::measure {
namespace {

/// With fewer independent samples than this, the estimate of an error is itself poor.
constexpr double few_samples = 10;

std::string describe_mean(const Series& series, const MeanWithError& mean) {
    const Series::Names& names = series.names();
    const std::string unit = names.unit == "1" ? "" : " " + names.unit;
    if (std::isnan(mean.error)) return fmt::format("{}: {:.6g}{}", names.column, mean.mean, unit);
    const double samples = std::rint(mean.independent_samples);
    return fmt::format("{}: mean {:.6g} +- {:.2g}{}, from about {:.0f} independent sample{}{}", names.column, mean.mean,
                       mean.error, unit, samples, samples == 1 ? "" : "s",
                       mean.independent_samples < few_samples ? ", too few to be sure of that error" : "");
}

}  // namespace

Report::Report(const Study& study) : study_(study) {
    const auto add_by_frame = [&](const char* name, ElementType type, const char* unit, const char* heading) {
        add({name, type, {study.frame_count()}, unit}, Column{Table::frames, heading}, {});
    };
    add_by_frame("frames", ElementType::int64, "1", "frame");
    if (study.trajectory().has_times()) add_by_frame("time", ElementType::float64, "ps", "time_ps");
    if (study.trajectory().files().size() > 1) add_by_frame("file", ElementType::int64, "1", "file");
    add_setting("selection", study.input.selection());
    add_setting("atom_count", study.atom_count());
    const Options& options = study.options;
    if (options.searches()) add_setting("periodic", std::int64_t{options.no_periodic ? 0 : 1});
    if (study.input.against() != nullptr) add_setting("against", options.trajectory.against.front());
    if (!options.fits_frames()) return;
    add_setting("fit", std::int64_t{options.no_fit ? 0 : 1});
    add_setting("weights", options.mass_weighted ? "mass" : options.weights.empty() ? "none" : options.weights);
    if (!study.input.companions().empty()) add_setting("fit_selection", options.trajectory.companion_selection);
}

bool Report::has(std::string_view name) const {
    return std::ranges::count(arrays_, name, &io::ArraySpec::name) > 0;
}

void Report::add(const io::ArraySpec& spec, const std::optional<Column>& column, Writer writer) {
    arrays_.push_back(spec);
    if (writer) writers_.emplace_back(spec.name, std::move(writer));
    if (!column) return;
    TableColumns& columns = tables_[column->table];
    columns.arrays.push_back(spec.name);
    for (std::int64_t n = 0; n < spec.values_from(1); ++n)
        columns.headings.push_back(spec.shape.size() == 1 ? column->heading
                                                          : fmt::format("{}{}", column->heading, n + 1));
}

void Report::add_series(const Series& series) {
    const Series::Names& names = series.names();
    io::ArraySpec spec{
        names.dataset, names.is_count ? ElementType::int64 : ElementType::float64, {study_.frame_count()}, names.unit};
    if (!series.is_scalar()) spec.shape.push_back(series.width());
    add(spec, Column{Table::frames, names.column}, {});
    series_.push_back(&series);
    // Without native contacts, their share is NaN in every frame.
    const bool is_undefined = series.frame_count() > 0 && std::isnan(series.read({0, 1}).front());
    if (series.is_scalar() && !is_undefined) add_panel([this, &series] { return draw_series(series); });
}

void Report::list_atoms() {
    if (has("atoms")) return;
    add_array<std::int64_t>(
        "atoms", {study_.atom_count()}, "1", [this](std::int64_t n) { return study_.atoms()[n]; },
        Column{Table::atoms, "atom"});
}

void Report::list_residues() {
    if (has("residues/index")) return;
    const auto index = [this](std::int64_t n) { return study_.residues()[n].index; };
    const auto number = [this, index](std::int64_t n) { return study_.input.topology()->residues[index(n)].number; };
    const std::int64_t count = std::ssize(study_.residues());
    add_array<std::int64_t>("residues/index", {count}, "1", index, Column{Table::residues, "residue"});
    add_array<std::int64_t>("residues/number", {count}, "1", number, Column{Table::residues, "resid"});
}

void Report::add_by_atom(const std::string& name, const std::string& heading, const std::string& unit,
                         const std::function<double(std::int64_t)>& value) {
    list_atoms();
    add_array<double>(name, {study_.atom_count()}, unit, value, Column{Table::atoms, heading});
}

void Report::add_by_residue(const std::string& name, const std::string& heading, const std::string& unit,
                            const std::function<double(std::int64_t)>& value) {
    list_residues();
    add_array<double>(name, {std::ssize(study_.residues())}, unit, value, Column{Table::residues, heading});
}

void Report::plot_by_residue(const std::string& label, const std::function<double(std::int64_t)>& value) {
    add_panel([this, label, value] {
        std::vector<double> numbers;
        std::vector<double> values;
        for (const SelectedResidue& residue : study_.residues()) {
            values.push_back(value(std::ssize(numbers)));
            numbers.push_back(study_.input.topology()->residues[residue.index].number);
        }
        const bool do_rise = std::ranges::adjacent_find(numbers, std::greater_equal()) == numbers.end();
        if (!do_rise) std::iota(numbers.begin(), numbers.end(), 0.0);
        return plot::render_line_plot(numbers, {{"", values}},
                                      {"", do_rise ? "Residue" : "Residue, among those selected", label});
    });
}

plot::Canvas Report::draw_series(const Series& series) const {
    md::TimeCurves curves(study_.trajectory());
    series.for_each([&](std::int64_t frame, const double* value) { curves.add(frame, *value); });
    return curves.render("", series.names().label);
}

void Report::offer_for_npy(const std::string& name) {
    if (npy_array_.empty()) npy_array_ = name;
}

io::TableSpec Report::table() const {
    // A table has a result if its last column is more than a label of its rows.
    std::vector<std::string_view> filled;
    std::optional<Table> chosen = study_.options.table;
    for (const auto& [kind, columns] : tables_) {
        if (kind == Table::frames ? series_.empty()
                                  : columns.arrays.back() == "residues/number" || columns.arrays.back() == "atoms")
            continue;
        filled.push_back(table_names[static_cast<int>(kind)]);
        if (!chosen) chosen = kind;
    }
    const std::string_view name = table_names[static_cast<int>(chosen.value_or(Table::frames))];
    if (!chosen || std::ranges::count(filled, name) == 0) {
        throw UsageError("--table {}: nothing that is computed has such rows; add to --compute, or choose {}", name,
                         fmt::join(filled, " or "));
    }
    const TableColumns& columns = tables_.at(*chosen);
    return {{}, columns.arrays, [&columns](std::int64_t n) { return columns.headings[n]; }, 6};
}

void Report::open(io::Outputs& outputs, const std::vector<std::string>& comments) const {
    io::ResultLayout layout{arrays_, study_.context.provenance(), table(), {}, "use fewer frames with --step"};
    std::ranges::copy(settings_, std::back_inserter(layout.attributes));
    layout.table.comments = {
        study_.context.settings().command_line,
        fmt::format("{} atoms ({}) in {} frame{}; lengths in angstrom", study_.atom_count(), study_.input.selection(),
                    study_.frame_count(), study_.frame_count() == 1 ? "" : "s")};
    std::ranges::copy(comments, std::back_inserter(layout.table.comments));
    for (const Series* series : series_) {
        if (series->is_scalar()) layout.npy_arrays.push_back(series->names().dataset);
    }
    if (layout.npy_arrays.empty()) layout.npy_arrays = {npy_array_};
    outputs.open(std::move(layout), study_.output_scratch_bytes);
}

void Report::write_frames(io::Outputs& outputs) const {
    const md::Trajectory& trajectory = study_.trajectory();
    std::int64_t piece_frames = 1 << 13;
    for (const Series* series : series_) piece_frames = std::min(piece_frames, series->piece_frames());
    for_each_piece({0, study_.frame_count()}, piece_frames, [&](Range frames) {
        check_interrupt();
        const auto append = [&](const char* name, auto value) {
            if (!outputs.wants(name)) return;
            std::vector<decltype(value(0))> values(frames.size());
            for (std::int64_t n = 0; n < frames.size(); ++n) values[n] = value(frames.begin + n);
            outputs.append<decltype(value(0))>(name, values);
        };
        append("frames", [&](std::int64_t frame) { return trajectory.frame_number(frame); });
        append("time", [&](std::int64_t frame) { return trajectory.time_ps(frame); });
        append("file", [&](std::int64_t frame) { return trajectory.locate(frame).file; });
        for (const Series* series : series_) {
            const std::string& name = series->names().dataset;
            if (!outputs.wants(name)) continue;
            const std::vector<double> values = series->read(frames);
            if (!series->names().is_count) outputs.append<double>(name, values);
            if (series->names().is_count)
                outputs.append<std::int64_t>(name, std::vector<std::int64_t>(values.begin(), values.end()));
        }
    });
}

void Report::write(io::Outputs& outputs) const {
    std::vector<std::string> lines;
    for (const Series* series : series_) {
        if (!series->is_scalar()) continue;
        const MeanWithError mean = mean_of(*series, study_.trajectory().chosen_by_file());
        lines.push_back(describe_mean(*series, mean));
        outputs.add_attributes(
            series->names().dataset,
            {{"mean", mean.mean}, {"error", mean.error}, {"independent_samples", mean.independent_samples}});
    }
    for (const auto& remark : remarks_) lines.push_back(remark());
    for (const std::string& line : lines) spdlog::info("{}", line);
    open(outputs, lines);
    write_frames(outputs);
    for (const auto& [name, writer] : writers_) {
        if (outputs.wants(name)) writer(outputs);
    }
    for (const auto& [extension, file] : outputs.own_files()) write_structure_(*file);
    if (!outputs.has(io::OutputFormat::png)) return;
    const std::vector<std::string>& inputs = study_.options.trajectory.inputs;
    const std::string first = std::filesystem::path(inputs.front()).filename();
    const std::string more = inputs.size() > 1 ? fmt::format(" and {} more", inputs.size() - 1) : "";
    outputs.write_png(plot::draw_panels(fmt::format("{}{}: {}", first, more, study_.input.selection()), panels_));
}

}  // namespace trajfield::measure
