#include "lib/io/points.hpp"

#include <algorithm>
#include <ranges>

#include "lib/io/number_table.hpp"
#include "lib/io/text_reader.hpp"

namespace trajfield::io {
namespace {

constexpr auto npos = std::string_view::npos;

constexpr std::string_view nanometres = "NM NANOMETER NANOMETERS NANOMETRE NANOMETRES";
constexpr std::string_view other_units = "PM UM µM μM MM CM BOHR BOHRS FRAC FRACT FRACTIONAL";

/// The runs of letters, in capitals. Any byte beyond ASCII counts as a letter, for Å.
std::vector<std::string> words_of(std::string_view text) {
    std::string letters = to_upper(text);
    std::ranges::replace_if(letters, [](char c) { return !is_upper(c) && static_cast<unsigned char>(c) < 128; }, ' ');
    std::vector<std::string_view> words;
    split_blanks(letters, words);
    return {words.begin(), words.end()};
}

/// Å has two code points and a composed form, and is one byte in Windows's code page.
bool is_angstrom(std::string_view word) {
    return is_among(word, "A AA ANG ANGS Å å \xE2\x84\xAB A\xCC\x8A \xC5") || word.find("NGSTR") != npos;
}

bool is_foreign_unit(std::string_view word) {
    return is_among(word, nanometres) || is_among(word, other_units);
}

/// "pos_x (nm)" has the stem POSX and the unit NM.
struct ColumnName {
    std::string stem;
    std::string unit;
};

ColumnName parse_name(std::string_view text) {
    const std::size_t bracket = std::min(text.find_first_of("([/"), text.size());
    ColumnName name;
    for (const std::string& word : words_of(text.substr(0, bracket))) {
        const bool is_unit = !name.stem.empty() && (is_angstrom(word) || is_foreign_unit(word) || word == "M");
        if (word != "IN") (is_unit ? name.unit : name.stem) += word;
    }
    for (const std::string& word : words_of(text.substr(bracket))) name.unit += word == "IN" ? "" : word;
    return name;
}

/// The columns whose stems are `stem` with X, Y and Z at `place`, if there is just one of each.
std::vector<std::size_t> find_siblings(const std::vector<ColumnName>& names, std::string stem, std::size_t place) {
    std::vector<std::size_t> columns;
    for (const char axis : {'X', 'Y', 'Z'}) {
        stem[place] = axis;
        if (std::ranges::count(names, stem, &ColumnName::stem) != 1) return {};
        columns.push_back(std::ranges::find(names, stem, &ColumnName::stem) - names.begin());
    }
    return columns;
}

/// Those named x, y and z, or else the only three such as pos_x, pos_y and pos_z. Empty if there are none.
std::vector<std::size_t> find_axes(const std::vector<ColumnName>& names) {
    if (std::ranges::count(names, "X", &ColumnName::stem) > 0) return find_siblings(names, "X", 0);
    std::vector<std::size_t> found;
    for (const ColumnName& name : names) {
        if (!name.stem.starts_with('X') && !name.stem.ends_with('X')) continue;
        const auto columns = find_siblings(names, name.stem, name.stem.ends_with('X') ? name.stem.size() - 1 : 0);
        if (!columns.empty() && !found.empty()) return {};
        if (!columns.empty()) found = columns;
    }
    return found;
}

/// Finds the columns of x, y and z, and their units, from the lines above the numbers.
class PointColumns {
public:
    explicit PointColumns(const std::string& path) : path_(path) {}

    TableColumns choose(const std::vector<TableHeading>& headings, const TableRowShape& row) {
        TableColumns columns = named_columns(headings, row);
        if (columns.wanted.empty()) columns = unnamed_columns(headings, row);
        if (!has_units_) refuse_loose_units(headings);
        return columns;
    }

    double angstrom_per_unit(std::size_t axis) const { return angstrom_per_unit_[axis]; }

private:
    [[noreturn]] void fail(const TableHeading& heading, std::string_view problem) const {
        throw InputError("'{}', line {}: '{}' {}", path_, heading.line_number, excerpt(heading.text), problem);
    }

    TableColumns named_columns(const std::vector<TableHeading>& headings, const TableRowShape& row) {
        constexpr std::size_t max_names = 1000;  // The search among them is quadratic.
        for (const TableHeading& heading : std::views::reverse(headings)) {
            if (!row.fits(heading.names.size()) || heading.names.size() > max_names) continue;
            std::vector<ColumnName> names(heading.names.size());
            std::ranges::transform(heading.names, names.begin(), parse_name);
            std::vector<std::size_t> axes = find_axes(names);
            if (axes.empty()) continue;
            take_units(heading, {names[axes[0]].unit, names[axes[1]].unit, names[axes[2]].unit});
            return {.count = names.size(), .wanted = std::move(axes)};
        }
        return {};
    }

    void take_units(const TableHeading& heading, const std::array<std::string, 3>& units) {
        for (std::size_t axis = 0; axis < 3; ++axis) {
            if (units[axis].empty()) continue;
            has_units_ = true;
            if (is_angstrom(units[axis])) continue;
            if (!is_among(units[axis], nanometres)) fail(heading, "has a unit other than Å and nm; convert to either");
            angstrom_per_unit_[axis] = 10;
            if (std::ranges::count(units, "") > 0) fail(heading, "gives nm for some axes only; give each its unit");
        }
    }

    TableColumns unnamed_columns(const std::vector<TableHeading>& headings, const TableRowShape& row) const {
        const std::size_t count = row.cell_count - row.margin;
        if (count != 3) {
            throw InputError(
                "'{}', line {}: expected x, y and z but found {} column{}; write three, or put a heading above them "
                "with one name for each, such as 'id x y z'",
                path_, row.line_number, count, count == 1 ? "" : "s");
        }
        for (const TableHeading& heading : headings) {
            std::string axes;
            for (const std::string& word : words_of(heading.text)) axes += is_among(word, "X Y Z") ? word : "";
            // A sentence may mention an axis, but a list of them, or a name for each column, is meant to be obeyed.
            const bool is_list = axes.size() == 3 && axes[0] != axes[1] && axes[1] != axes[2] && axes[0] != axes[2];
            if (axes != "XYZ" && (is_list || (axes.size() >= 2 && heading.names.size() == row.cell_count))) {
                fail(heading, "does not name the three columns x, y and z; write just their names, in their order");
            }
        }
        return {.count = row.cell_count, .wanted = {row.margin, row.margin + 1, row.margin + 2}};
    }

    void refuse_loose_units(const std::vector<TableHeading>& headings) const {
        for (const TableHeading& heading : headings) {
            if (std::ranges::any_of(words_of(heading.text), is_foreign_unit)) {
                fail(heading,
                     "mentions a unit other than Å; head the columns 'x (nm)' and so on, or 'x (A)', to say which "
                     "they have");
            }
        }
    }

    const std::string& path_;
    std::array<double, 3> angstrom_per_unit_{1, 1, 1};
    bool has_units_ = false;
};

}  // namespace

std::vector<std::array<double, 3>> read_points(const std::string& path) {
    PointColumns columns(path);
    const NumberTable table = read_number_table(
        path, 3,
        [&](const std::vector<TableHeading>& above, const TableRowShape& row) { return columns.choose(above, row); });
    std::vector<std::array<double, 3>> points(table.row_count());
    for (std::size_t i = 0; i < table.values.size(); ++i) {
        points[i / 3][i % 3] = table.values[i] * columns.angstrom_per_unit(i % 3);
    }
    return points;
}

}  // namespace trajfield::io
