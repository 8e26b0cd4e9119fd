#include "lib/io/number_table.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <optional>

#include "lib/io/plain_text.hpp"
#include "lib/io/text_reader.hpp"

namespace trajfield::io {
namespace {

constexpr std::size_t max_row_bytes = 64 << 20;  // A whole list may be one row.
using Cells = std::vector<std::string_view>;

/// A piece of the file, kept for later.
struct Sample {
    std::string text;
    std::int64_t line_number;
};

/// The first of `wanted` outside double quotes, at or after `from`.
std::size_t find_unquoted(std::string_view text, std::string_view wanted, std::size_t from = 0) {
    bool is_quoted = false;
    for (std::size_t i = from; i < text.size(); ++i) {
        if (text[i] == '"') is_quoted = !is_quoted;
        if (!is_quoted && wanted.find(text[i]) != npos) return i;
    }
    return npos;
}

/// A cell that stands for a missing number must be refused, not skipped as a heading or a comment.
bool is_missing_value(std::string_view cell) {
    if (cell.starts_with('-') || cell.starts_with('+')) cell.remove_prefix(1);
    return is_among(to_upper(cell), "NAN INF INFINITY NA N/A NULL NONE #N/A #DIV/0! #VALUE! #REF! #NUM! #NAME?");
}

std::string_view without_comment(std::string_view line) {
    const std::size_t hash = find_unquoted(line, "#");
    if (hash == npos || is_missing_value(line.substr(hash, line.find_first_of(" \t,;", hash) - hash))) return line;
    return line.substr(0, hash);
}

/// Whether every comma could be a decimal comma: between digits, alone in its word, and with no point in the row.
bool commas_may_be_decimal(std::string_view row) {
    if (row.find('.') != npos) return false;
    for (std::size_t i = find_unquoted(row, ","); i != npos; i = find_unquoted(row, ",", i + 1)) {
        if (i == 0 || i + 1 == row.size() || !is_digit(row[i - 1]) || !is_digit(row[i + 1])) return false;
        const std::size_t next = row.find_first_of(", \t", i + 1);
        if (next != npos && row[next] == ',') return false;
    }
    return true;
}

constexpr std::string_view blanks = " \t";

std::string_view separators_of(std::string_view row) {
    if (find_unquoted(row, ";") != npos) return ";";
    return find_unquoted(row, ",") == npos || commas_may_be_decimal(row) ? blanks : ",";
}

/// Empty cells at the end are dropped.
Cells split(std::string_view row, std::string_view separators) {
    Cells cells;
    for (std::size_t begin = 0; begin < row.size();) {
        const std::size_t end = std::min(find_unquoted(row, separators, begin), row.size());
        std::string_view cell = trim(row.substr(begin, end - begin));
        begin = end + 1;
        if (cell.empty() && separators == blanks) continue;
        if (cell.size() >= 2 && cell.front() == cell.back() && (cell.front() == '"' || cell.front() == '\'')) {
            cell = trim(cell.substr(1, cell.size() - 2));
        }
        cells.push_back(cell);
    }
    while (!cells.empty() && cells.back().empty()) cells.pop_back();
    return cells;
}

std::size_t leading_empty_count(const Cells& cells) {
    return std::ranges::find_if(cells, [](std::string_view cell) { return !cell.empty(); }) - cells.begin();
}

std::optional<double> parse_cell(std::string_view cell) {
    std::string text(cell);
    std::ranges::replace(text, ',', '.');
    return parse_real(text);
}

std::size_t number_count(const Cells& cells) {
    return std::ranges::count_if(cells, [](std::string_view cell) { return parse_cell(cell).has_value(); });
}

bool has_number(const Cells& cells) {
    return number_count(cells) > 0;
}

/// A first row with a slip in it, such as 1.O, is no heading; "4AKE weights" is one.
bool is_heading(const Cells& cells) {
    const std::string_view first = cells[leading_empty_count(cells)];
    if (is_missing_value(first)) return false;
    const std::size_t start = first.find_first_not_of("+-.,\"'([$");
    if (start == npos) return (first.size() > 2 || cells.size() > 1) && !has_number(cells);  // A rule, or units.
    if (!is_digit(first[start])) return true;
    return std::ranges::count_if(first, is_letter) > 2 && !has_number(cells);
}

/// The cells of a row that may hold labels. Those between tabs may have blanks in them.
Cells split_labelled(std::string_view row) {
    const std::string_view separators = separators_of(row);
    Cells cells = split(row, separators);
    if (separators != blanks || row.find('\t') == npos) return cells;
    Cells between_tabs = split(row, "\t");
    std::erase(between_tabs, "");
    const auto holds_several_numbers = [](std::string_view cell) { return number_count(split(cell, blanks)) > 1; };
    return between_tabs.size() < 3 || std::ranges::any_of(between_tabs, holds_several_numbers) ? cells : between_tabs;
}

TableRowShape shape_of(const Sample& row, const Cells& cells) {
    const std::string_view end = std::string_view(row.text).substr(row.text.find_last_not_of(",; \t") + 1);
    const auto separator_count = std::ranges::count_if(end, [](char c) { return !is_blank(c); });
    return {row.line_number, cells.size(), leading_empty_count(cells), static_cast<std::size_t>(separator_count)};
}

TableHeading make_heading(std::int64_t line_number, std::string_view line) {
    line = trim(line.substr(std::min(line.find_first_not_of("# \t"), line.size())));
    TableHeading heading{line_number, std::string(line), {}};
    if (const std::size_t colon = line.find(": "); colon != npos) line.remove_prefix(colon + 1);  // "Columns: x y z"
    for (const std::string_view cell : split_labelled(trim(without_comment(line)))) {
        if (!heading.names.empty() && (cell.starts_with('(') || cell.starts_with('['))) {
            heading.names.back() += cell;
        } else {
            heading.names.emplace_back(cell);
        }
    }
    return heading;
}

class TableParser {
public:
    explicit TableParser(const std::string& path) : path_(path) {}

    void add_line(Sample row) {
        const std::string_view separators = separators_of(row.text);
        const Cells cells = split(row.text, separators);
        if (cells.empty()) return;
        if (table_.column_count == 0 && waiting_.empty() && is_heading(cells)) {
            heading_ = std::move(row);
            return;
        }
        if (table_.column_count == 0) table_.column_count = column_count_shown_by(row.text, cells);
        waiting_.push_back(std::move(row));
        if (table_.column_count == 0) return;
        for (const Sample& waiting : waiting_) add_row(waiting);
        waiting_.clear();
    }

    bool has_rows() const { return table_.column_count > 0 || !waiting_.empty(); }

    void add_heading(Sample line) { heading_ = std::move(line); }

    void add_columns(const Sample& row, const Cells& cells, const TableColumns& columns) {
        if (!shape_of(row, cells).fits(columns.count)) {
            fail(row, fmt::format("does not line up with the lines above: it has {} cell{}, and they have {}",
                                  cells.size(), cells.size() == 1 ? "" : "s", columns.count));
        }
        if (separators_of(row.text) == ";") comma_is_decimal_ = true;
        if (is_among(to_upper(cells.front()), "TOTAL TOTALS SUM")) {
            spdlog::warn("'{}', line {}: '{}' is read like any other row; start it with # if it is a spreadsheet's sum",
                         path_, row.line_number, excerpt(row.text));
        }
        table_.column_count = std::ssize(columns.wanted);
        for (const std::size_t i : columns.wanted) {
            if (i >= cells.size() || cells[i].empty()) fail(row, empty_cell);
            add_cell({std::string(cells[i]), row.line_number});
        }
    }

    NumberTable finish() && {
        if (!waiting_.empty()) {
            fail(waiting_.front(),
                 "may be one number with a decimal comma, or two; write decimal points, or blanks between numbers");
        }
        if (table_.values.empty()) {
            if (heading_) fail(*heading_, "is not a row of numbers, and none follows; remove any labels and units");
            throw InputError("'{}' holds no numbers", path_);
        }
        if (with_comma_ && with_point_) {
            fail(*with_comma_, fmt::format("has a comma but '{}' on line {} has a point; write decimal points only",
                                           with_point_->text, with_point_->line_number));
        }
        if (with_comma_ && !comma_is_decimal_) {
            fail(*with_comma_, "may have a decimal comma or a thousands separator; write a decimal point, or neither");
        }
        if (heading_ && has_number(split(heading_->text, " \t,;"))) {
            spdlog::warn(
                "'{}', line {}: skipped '{}' as a title, though it holds a number; start it with # if it is one", path_,
                heading_->line_number, excerpt(heading_->text));
        }
        return std::move(table_);
    }

private:
    static constexpr std::string_view empty_cell = "has an empty cell; every row needs all its numbers";

    [[noreturn]] void fail(const Sample& sample, std::string_view problem) const {
        throw InputError("'{}', line {}: '{}' {}", path_, sample.line_number, excerpt(sample.text), problem);
    }

    /// A row such as 1,5: one number or two.
    static bool is_bare_pair(std::string_view row, const Cells& cells) {
        return cells.size() == 1 && cells.front() == row && row.find(',') != npos;
    }

    /// 0 if only another row can tell.
    std::int64_t column_count_shown_by(std::string_view row, const Cells& cells) const {
        if (!is_bare_pair(row, cells)) return static_cast<std::int64_t>(cells.size() - leading_empty_count(cells));
        const std::string_view fraction = row.substr(row.find(',') + 1);
        if (fraction.size() > 1 && fraction.front() == '0') return 1;
        if (!heading_) return 0;
        if (heading_->text.find_first_of(" \t,;") == npos) return 1;
        return split(heading_->text, ",").size() == 2 && heading_->text.find(", ") == npos ? 2 : 0;
    }

    void add_row(const Sample& row) {
        const std::string_view separators = separators_of(row.text);
        Cells cells = split(row.text, separators);
        if (table_.column_count == 2 && is_bare_pair(row.text, cells)) cells = split(row.text, ",");
        if (table_.values.empty()) margin_ = leading_empty_count(cells);
        if (separators == ";") comma_is_decimal_ = true;
        const std::size_t margin = std::min(margin_, leading_empty_count(cells));
        for (std::size_t i = margin; i < cells.size(); ++i) {
            if (cells[i].empty()) fail(row, empty_cell);
            add_cell({std::string(cells[i]), row.line_number});
        }
        const auto count = static_cast<std::int64_t>(cells.size() - margin);
        if (margin != margin_ || count != table_.column_count) {
            fail(row, fmt::format("does not line up with the other rows: it has {} number{}, and they have {}", count,
                                  count == 1 ? "" : "s", table_.column_count));
        }
    }

    void add_cell(const Sample& cell) {
        const std::optional<double> value = parse_cell(cell.text);
        if (!value) fail(cell, "is not a finite number; correct it, or start the line with # to skip it");
        table_.values.push_back(*value);
        if (!with_point_ && cell.text.find('.') != npos) with_point_ = cell;
        if (cell.text.find(',') == npos) return;
        if (!with_comma_) with_comma_ = cell;
        if (!may_be_thousands(cell.text)) comma_is_decimal_ = true;
    }

    const std::string& path_;
    NumberTable table_;
    std::optional<Sample> heading_;  ///< The last one.
    std::vector<Sample> waiting_;    ///< Rows read before the number of columns is known.
    std::size_t margin_ = 0;         ///< Empty columns on the left, as a spreadsheet may have.
    std::optional<Sample> with_comma_;
    std::optional<Sample> with_point_;
    bool comma_is_decimal_ = false;
};

Sample row_of(const TextReader& reader) {
    return {std::string(trim(with_plain_characters(without_comment(reader.line())))), reader.line_number()};
}

/// A row may start with a label. One that lines up with a heading counts even with a slip in it, so as to be refused.
bool is_first_row(const Cells& cells, std::size_t wanted_count, const std::vector<TableHeading>& above) {
    if (!is_heading(cells) || number_count(cells) >= wanted_count) return true;
    return has_number(cells) && !above.empty() && above.back().names.size() == cells.size();
}

}  // namespace

NumberTable read_number_table(const std::string& path) {
    TextReader reader(path, max_row_bytes);
    TableParser parser(path);
    std::vector<std::string> names;
    while (reader.next()) {
        parser.add_line(row_of(reader));
        if (parser.has_rows()) continue;
        if (TableHeading heading = make_heading(0, reader.line()); !heading.names.empty()) names = heading.names;
    }
    NumberTable table = std::move(parser).finish();
    table.names = std::move(names);
    return table;
}

NumberTable read_number_table(const std::string& path, std::size_t wanted_count, const ChooseColumns& choose) {
    TextReader reader(path, max_row_bytes);
    TableParser parser(path);
    std::vector<TableHeading> headings;
    std::optional<TableColumns> columns;
    while (reader.next()) {
        const Sample row = row_of(reader);
        const Cells cells = split_labelled(row.text);
        if (!columns && (cells.empty() || !is_first_row(cells, wanted_count, headings))) {
            TableHeading heading = make_heading(row.line_number, with_plain_characters(reader.line()));
            if (!heading.names.empty()) headings.push_back(std::move(heading));
            if (!cells.empty()) parser.add_heading(row);
        } else if (!cells.empty()) {
            if (!columns) columns = choose(headings, shape_of(row, cells));
            parser.add_columns(row, cells, *columns);
        }
    }
    return std::move(parser).finish();
}

std::vector<double> read_number_list(const std::string& path) {
    NumberTable table = read_number_table(path);
    if (table.column_count > 1 && table.row_count() > 1) {
        throw InputError("'{}' has {} rows of {} numbers; expected one column or one row, so remove the others", path,
                         table.row_count(), table.column_count);
    }
    return std::move(table.values);
}

}  // namespace trajfield::io
