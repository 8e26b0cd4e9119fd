#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace trajfield::io {

/// Finite numbers, row by row.
struct NumberTable {
    std::int64_t column_count = 0;
    std::vector<double> values;

    std::int64_t row_count() const { return std::ssize(values) / column_count; }
};

/// Reads a table as people type or export it, from a file or a pipe: with `#` comments, headings above the numbers,
/// quoted cells, blanks, commas or semicolons between cells, and decimal points or commas. It has at least one number.
/// What could be read in two ways is an `InputError`.
NumberTable read_number_table(const std::string& path);

/// Reads a table of one column or one row.
std::vector<double> read_number_list(const std::string& path);

}  // namespace trajfield::io
