#include "lib/io/topology/gro.hpp"

#include <algorithm>
#include <utility>

#include "lib/io/input_file.hpp"
#include "lib/io/plain_text.hpp"
#include "lib/io/topology/builder.hpp"

namespace trajfield::io {
namespace {

constexpr std::size_t gro_label_columns = 20;
constexpr double angstroms_per_gro_unit = 10;

/// Coordinates may have any number of decimals. The distance between their points gives the width of the fields.
std::optional<std::array<double, 3>> gro_coordinates(std::string_view line) {
    const std::size_t point = line.find('.', gro_label_columns);
    const std::size_t second = point == std::string_view::npos ? point : line.find('.', point + 1);
    if (second == std::string_view::npos) return std::nullopt;
    const std::size_t width = second - point;
    if (line.size() < gro_label_columns + 3 * width || point >= gro_label_columns + width) return std::nullopt;
    std::array<double, 3> xyz{};
    for (std::size_t axis = 0; axis < 3; ++axis) {
        const std::string_view field = line.substr(gro_label_columns + axis * width, width);
        const auto value = parse_real(trim(field));
        if (!value || line[point + axis * width] != '.') return std::nullopt;
        xyz[axis] = angstroms_per_gro_unit * *value;
    }
    // In a line that is shifted to the right, z runs on past its field.
    const std::string_view rest = line.substr(gro_label_columns + 3 * width);
    if (!rest.empty() && is_digit(rest.front()) && rest.find('.') == std::string_view::npos) return std::nullopt;
    return xyz;
}

/// An atom's line in fixed columns, though it have tabs for blanks, decimal commas, or separators between its fields.
std::string in_gro_columns(std::string_view typed) {
    std::string line = with_plain_separators(typed);
    std::string wide = with_tabs_expanded(line);
    if (line.find('\t') == npos || (line.find(' ') != npos && gro_coordinates(wide))) return wide;
    std::vector<std::string_view> words;
    split_blanks(line, words);
    if (words.empty()) return line;
    if (const std::size_t name = words[0].find_first_not_of("-0123456789"); name != npos) {  // As in 1ALA.
        words.insert(words.begin() + 1, words[0].substr(name));
        words[0] = words[0].substr(0, name);
    }
    if (words.size() != 7 && words.size() != 10) return line;
    const std::vector<double> v = parse_reals({words.begin() + 3, words.end()});
    if (v.empty()) return line;
    return fmt::format("{:>5}{:5}{:>5}    1{:20.12f}{:20.12f}{:20.12f}", words[0], words[1], words[2], v[1], v[2],
                       v[3]);
}

/// Skips blank lines.
bool next_gro_line(TextReader& reader) {
    while (reader.next()) {
        if (reader.line().find_first_not_of(" \t,;") != npos) return true;
    }
    return false;
}

/// Puts the line into columns if it is not.
std::array<double, 3> parse_gro_atom(TextReader& reader, std::int64_t frame) {
    if (!is_plain_line(reader.line())) reader.replace_line(in_gro_columns(reader.line()));
    if (const auto xyz = gro_coordinates(reader.line())) return *xyz;
    throw reader.error(
        "expected an atom of frame {} in fixed columns, with x, y and z from column 21 on, but found '{}'", frame,
        excerpt(reader.line()));
}

/// The three lengths along the axes come first, and then, unless the cell is rectangular, ay az bx bz cx cy.
std::optional<Cell> parse_gro_box(std::string_view typed) {
    const std::string line = with_plain_separators(typed);
    std::vector<std::string_view> words;
    split_blanks(line, words);
    if (parse_reals(words).empty()) {  // Large or negative numbers fill their ten columns, and touch.
        words.clear();
        for (std::size_t i = 0; i < line.size(); i += 10) words.push_back(trim(std::string_view(line).substr(i, 10)));
    }
    std::vector<double> v = parse_reals(words);
    if (v.size() != 3 && v.size() != 9) return std::nullopt;
    v.resize(9);
    for (double& value : v) value *= angstroms_per_gro_unit;
    return Cell{{{{v[0], v[3], v[4]}, {v[5], v[1], v[6]}, {v[7], v[8], v[2]}}}};
}

}  // namespace

std::optional<std::int64_t> parse_gro_count(std::string_view line) {
    return parse_integer(trim(with_plain_separators(line)));
}

bool is_gro_atom(std::string_view line) {
    return gro_coordinates(in_gro_columns(line)).has_value();
}

Topology read_gro_topology(TextReader& reader, std::int64_t atom_count) {
    Topology topology;
    topology.path = reader.path();
    topology.format = gro_format;
    topology.masses_are_guessed = true;
    TopologyBuilder builder(topology);
    while (topology.atom_count() < atom_count) {
        if (!next_gro_line(reader)) {
            throw reader.error("the atoms end after {} of the {} that the file declares; it is cut short or edited",
                               topology.atom_count(), atom_count);
        }
        parse_gro_atom(reader, 0);  // Shows that the columns are in place.
        const std::string_view name = pdb_columns(reader.line(), 11, 15);
        ResidueFields residue{.name = pdb_columns(reader.line(), 6, 10), .segment = "", .chain = "", .insertion = ""};
        if (!parse_resid(pdb_columns(reader.line(), 1, 5), residue)) {
            throw reader.error("expected a residue number in columns 1 to 5, but found '{}'", excerpt(reader.line()));
        }
        builder.enter_residue(residue);
        builder.add_atom({name, residue.name}, [&] { return guess_atom_kind(name, residue.name, ""); });
    }
    if (next_gro_line(reader) && !parse_gro_box(reader.line()) && is_gro_atom(reader.line())) {
        throw reader.error("there are more atoms than the {} that the file declares; correct that count", atom_count);
    }
    return topology;
}

GroModels::GroModels(std::string path) : path_(std::move(path)) {
    TextReader reader(path_);
    while (!is_cut_short_ && reader.next()) {
        // A blank line is the end of the file, or else a title.
        if (reader.line().find_first_not_of(" \t,;") == npos) {
            if (!next_gro_line(reader)) break;
            if (parse_gro_count(reader.line())) reader.put_back();
        }
        is_cut_short_ = !add_model(reader);
    }
    if (models_.empty()) {
        throw reader.error("the file ends before the {} atoms and the box of frame 0 do; it is cut short", atom_count_);
    }
}

bool GroModels::add_model(TextReader& reader) {
    // What is wrong in the last line is put down to the file being cut there.
    const auto refuse_unless_last = [&](const std::string& expected) {
        const std::string message =
            reader.error("expected {} of frame {}, but found '{}'", expected, model_count(), excerpt(reader.line()))
                .what();
        if (models_.empty() || next_gro_line(reader)) throw InputError("{}", message);
        return false;
    };
    do {  // The first title may have several lines.
        if (!next_gro_line(reader)) return false;
    } while (models_.empty() && !parse_gro_count(reader.line()));
    const std::int64_t count = parse_gro_count(reader.line()).value_or(0);
    if (models_.empty()) atom_count_ = count;
    if (count < 1 || count != atom_count_) return refuse_unless_last(fmt::format("{} as the atom count", atom_count_));
    Model model;
    for (std::int64_t line = 0; line <= count; ++line) {
        if (!next_gro_line(reader)) return false;
        if (line == 0) model.first_atom = reader.position();
    }
    const auto cell = parse_gro_box(reader.line());
    if (!cell) return refuse_unless_last("3 or 9 numbers as the box");
    // A box that is cut may still be numbers. It shows in being shorter than the one before, with no line break.
    const std::size_t length = reader.line().size();
    if (length < std::exchange(box_line_length_, length) &&
        reader.position().offset + std::ssize(reader.line()) == InputFile(path_).size()) {
        return false;
    }
    model.cell = *cell;
    models_.push_back(model);
    return true;
}

void GroModels::read(std::int64_t model, const AtomSet& atoms, const PdbModels::Visit& visit) const {
    TextReader reader(path_);
    reader.seek(models_.at(model).first_atom);
    std::int64_t lines_read = 0;
    std::int64_t place = 0;
    atoms.for_each([&](std::int64_t atom) {
        for (; lines_read <= atom; ++lines_read) {
            if (!next_gro_line(reader))
                throw reader.error("frame {} ends early; the file changed while it was read", model);
        }
        visit(place++, parse_gro_atom(reader, model));
    });
}

}  // namespace trajfield::io
