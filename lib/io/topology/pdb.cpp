#include "lib/io/topology/pdb.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "lib/io/plain_text.hpp"
#include "lib/io/topology/builder.hpp"
#include "lib/io/topology/elements.hpp"
#include "lib/io/topology/pqr.hpp"

namespace trajfield::io {
namespace {

constexpr std::size_t last_coordinate_column = 54;
constexpr double not_known = std::numeric_limits<double>::quiet_NaN();

/// VMD separates frames with END, and some programs write MODEL or ENDMDL alone.
bool is_model_boundary(std::string_view line) {
    const std::string_view name = pdb_columns(trim(line), 1, 6);
    return is_among(name.substr(0, name.find('\t')), "END ENDMDL MODEL");
}

/// Puts the line into columns if it is not. Shifted columns would be misread, but they cut some coordinate in two,
/// which then fails to parse.
std::array<double, 3> parse_coordinates(TextReader& reader) {
    if (auto moved = separated_atom_in_pdb_columns(reader.line())) reader.replace_line(std::move(*moved));
    const std::string_view line = reader.line();
    if (line.size() < last_coordinate_column || !is_pdb_atom(line)) {
        throw reader.error("expected an atom in fixed columns, with x, y and z in columns 31 to 54, but found '{}'",
                           excerpt(line));
    }
    std::array<double, 3> xyz{};
    for (std::size_t axis = 0; axis < 3; ++axis) {
        const std::size_t first = 31 + 8 * axis;
        const std::string_view text = pdb_columns(line, first, first + 7);
        const auto value = parse_real(text);
        if (!value) {
            throw reader.error("expected the {} coordinate in columns {} to {}, but found '{}'", "xyz"[axis], first,
                               first + 7, excerpt(text));
        }
        xyz[axis] = *value;
    }
    return xyz;
}

/// Lengths of 1 are the format's way to say that there is no cell; programs also write 0.
std::optional<Cell> parse_cell(const TextReader& reader) {
    constexpr std::array<std::size_t, 7> starts{7, 16, 25, 34, 41, 48, 55};
    std::vector<std::string_view> words;
    split_blanks(reader.line().substr(6), words);
    // Blanks decide where there are any, as this record is often typed by hand.
    if (words.size() < 6 || parse_reals({words.begin(), words.begin() + 6}).empty()) {
        words.resize(6);
        for (std::size_t i = 0; i < 6; ++i) words[i] = pdb_columns(reader.line(), starts[i], starts[i + 1] - 1);
    }
    std::array<double, 6> values{};
    for (std::size_t i = 0; i < 6; ++i) {
        const auto value = words[i].empty() ? std::optional(i < 3 ? 0.0 : 90.0) : parse_real(words[i]);
        if (!value) throw reader.error("expected a length or an angle in CRYST1, but found '{}'", excerpt(words[i]));
        values[i] = *value;
    }
    if (std::max({values[0], values[1], values[2]}) <= 1) return std::nullopt;
    return Cell::from_lengths_and_angles({values[0], values[1], values[2]}, {values[3], values[4], values[5]});
}

/// Past 9999, VMD writes hexadecimal, OpenMM hexadecimal from A000, and others base 36 from A000. Where these cannot
/// be told from each other or from decimal, the one that follows on from the `previous` number is taken.
std::optional<std::int64_t> decode_residue_number(std::string_view text, std::int64_t previous) {
    if (text.empty()) return 0;
    const auto hexadecimal = parse_integer(text, 16);
    if (hexadecimal && previous >= 9999) {
        if (*hexadecimal == previous + 1 || *hexadecimal - 0xA000 + 10000 == previous + 1) return previous + 1;
    }
    if (const auto decimal = parse_integer(text)) return decimal;
    if (!is_upper(text.front())) return hexadecimal;
    const auto base36 = text.size() == 4 ? parse_integer(text, 36) : std::nullopt;
    return base36 ? std::optional(*base36 - 10 * 36 * 36 * 36 + 10000) : std::nullopt;
}

/// Follows the residue numbers from atom to atom.
class ResidueNumbers {
public:
    std::int32_t read(const TextReader& reader, std::string_view text, std::string_view atom_name) {
        // Stars stand for any number too large; then only the return of an atom's name shows a new residue.
        const bool is_stars = text == "****";
        if (text == text_ && !(is_stars && atom_name == first_atom_name_)) return number_;
        const auto number = is_stars ? std::optional<std::int64_t>(number_ + 1) : decode_residue_number(text, number_);
        if (!number) throw reader.error("expected a residue number in columns 23 to 26, but found '{}'", excerpt(text));
        text_ = text;
        first_atom_name_ = atom_name;
        number_ = static_cast<std::int32_t>(*number);
        return number_;
    }

private:
    std::string text_;
    std::string first_atom_name_;
    std::int32_t number_ = 0;
};

/// Programs put all sorts of things in the occupancy and beta columns, so what is no number is no error.
float optional_number(std::string_view text) {
    return static_cast<float>(text.empty() ? 0 : parse_real(text).value_or(not_known));
}

}  // namespace

std::string_view pdb_columns(std::string_view line, std::size_t first, std::size_t last) {
    return first > line.size() ? std::string_view() : trim(line.substr(first - 1, last - first + 1));
}

bool is_pdb_atom(std::string_view line) {
    // A serial of six or seven digits takes the blanks after ATOM.
    return line.starts_with("HETATM") || (line.starts_with("ATOM") && (line.size() == 4 || !is_letter(line[4])));
}

void make_pdb_line_plain(TextReader& reader) {
    if (is_plain_line(reader.line())) return;
    const std::string line = with_plain_separators(reader.line());
    const std::string wide = with_tabs_expanded(line);
    const bool has_columns = line.find(' ') != npos && wide.size() >= last_coordinate_column && wide[34] == '.' &&
                             wide[42] == '.' && wide[50] == '.';
    reader.replace_line(has_columns ? wide : line);
}

bool next_pdb_atom(TextReader& reader) {
    while (reader.next()) {
        make_pdb_line_plain(reader);
        if (is_pdb_atom(trim(reader.line()))) return true;
        if (is_model_boundary(reader.line())) break;
        const std::string upper = to_upper(trim(reader.line()));
        if (is_pdb_atom(upper) || (upper.starts_with('\x1B') && upper.find("ATOM") != std::string::npos)) {
            throw reader.error("expected ATOM or HETATM in capitals at the start of '{}'", excerpt(reader.line()));
        }
    }
    return false;
}

AtomKind guess_atom_kind(std::string_view name, std::string_view residue_name, std::string_view symbol) {
    auto element = find_element(symbol);
    if (!element) element = guess_element(name, residue_name);
    return {.name = std::string(name),
            .type = std::string(name),  // As in VMD.
            .element = std::string(element ? element->symbol : ""),
            .altloc = "",
            .mass_dalton = element ? element->mass_dalton : not_known,
            .charge_e = 0};
}

Topology read_pdb_topology(TextReader& reader) {
    Topology topology;
    topology.path = reader.path();
    topology.format = "PDB";
    topology.masses_are_guessed = true;
    TopologyBuilder builder(topology);
    ResidueNumbers numbers;
    while (next_pdb_atom(reader)) {
        parse_coordinates(reader);  // Shows that the columns are in place.
        const std::string_view line = reader.line();
        if (std::ranges::any_of(pdb_columns(line, 1, 78), [](char c) { return static_cast<unsigned char>(c) > 127; })) {
            throw reader.error("an atom's line may hold only ASCII, since other characters shift its columns");
        }
        const bool has_fifth_digit = is_digit(line[26]);  // CHARMM puts it where the insertion code belongs.
        const std::string_view name = pdb_columns(line, 13, 16);
        const std::string_view altloc = pdb_columns(line, 17, 17);
        const std::string_view residue_name = pdb_columns(line, 18, 21);
        const std::string_view symbol = pdb_columns(line, 77, 78);
        builder.enter_residue({.name = residue_name,
                               .segment = pdb_columns(line, 73, 76),
                               .chain = pdb_columns(line, 22, 22),
                               .insertion = has_fifth_digit ? "" : pdb_columns(line, 27, 27),
                               .number = numbers.read(reader, pdb_columns(line, 23, has_fifth_digit ? 27 : 26), name)});
        builder.add_atom({name, altloc, residue_name, symbol}, [&] {
            AtomKind kind = guess_atom_kind(name, residue_name, symbol);
            kind.altloc = altloc;
            return kind;
        });
        topology.occupancies.push_back(optional_number(pdb_columns(line, 55, 60)));
        topology.betas.push_back(optional_number(pdb_columns(line, 61, 66)));
    }
    return topology;
}

PdbModels::PdbModels(std::string path) : path_(std::move(path)) {
    TextReader reader(path_);
    Model model;
    std::int64_t count = 0;
    std::string last_atom;
    const auto end_model = [&] {
        if (count == 0) return;
        if (models_.empty()) atom_count_ = count;
        if (count != atom_count_) {
            throw reader.error("model {} has {} atoms but model 0 has {}; all need the same atoms to be a trajectory",
                               model_count(), count, atom_count_);
        }
        models_.push_back(model);
        count = 0;
    };
    while (reader.next()) {
        make_pdb_line_plain(reader);
        const std::string_view line = reader.line();
        if (is_pdb_atom(trim(line))) {
            if (last_atom.empty()) is_pqr_ = is_pqr(reader);
            if (count++ == 0) model.first_atom = reader.position();
            last_atom = line;
        } else if (is_model_boundary(line)) {
            end_model();
        } else if (line.starts_with("CRYST1")) {
            model.cell = parse_cell(reader);
        }
    }
    if (!is_pqr_) last_atom = separated_atom_in_pdb_columns(last_atom).value_or(last_atom);
    const bool last_atom_is_whole = is_pqr_ ? is_whole_pqr_atom(last_atom) : last_atom.size() >= last_coordinate_column;
    is_cut_short_ = !models_.empty() && count > 0 && count - (last_atom_is_whole ? 0 : 1) < atom_count_;
    if (!is_cut_short_) end_model();
    if (models_.empty()) throw InputError("'{}' has no ATOM or HETATM lines; expected a PDB or PQR file", path_);
}

void PdbModels::read(std::int64_t model, const AtomSet& atoms, const Visit& visit) const {
    TextReader reader(path_);
    reader.seek(models_.at(model).first_atom);
    std::int64_t atoms_read = 0;
    std::int64_t place = 0;
    atoms.for_each([&](std::int64_t atom) {
        for (; atoms_read <= atom; ++atoms_read) {
            if (!next_pdb_atom(reader))
                throw reader.error("model {} ends early; the file changed while it was read", model);
        }
        visit(place++, is_pqr_ ? parse_pqr_coordinates(reader) : parse_coordinates(reader));
    });
}

}  // namespace trajfield::io
