#pragma once

#include <cstdint>
#include <cstdio>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "kernels/runtime/error.hpp"

namespace trajfield::io {

inline constexpr std::size_t npos = std::string_view::npos;

/// Reads a text file or a pipe line by line. Lines end in LF, CRLF or CR; a byte-order mark selects UTF-8 or UTF-16.
class TextReader {
public:
    /// Read at a time. Even, so that no UTF-16 unit is split.
    static constexpr std::size_t block_bytes = 1 << 16;

    /// The start of a line, to come back to.
    struct Position {
        std::int64_t offset = 0;
        std::int64_t lines_before = 0;
    };

    /// Throws `InputError` if the input cannot be opened, or is compressed or binary.
    explicit TextReader(std::string path, std::size_t max_line_bytes = 1 << 20);

    /// Moves to the next line; false at the end of the input.
    bool next();

    /// Makes the next call of `next` stay on the current line.
    void put_back() { is_put_back_ = true; }

    /// The current line, without its ending. UTF-16 has been turned into UTF-8.
    std::string_view line() const { return line_; }

    /// For a line that is to be read as if it had been written otherwise.
    void replace_line(std::string line) { line_ = std::move(line); }

    /// Counted from 1.
    std::int64_t line_number() const { return line_number_; }
    Position position() const { return {line_offset_, line_number_ - 1}; }
    const std::string& path() const { return path_; }

    /// Makes `next` go to the line at `position`. Not for pipes.
    void seek(Position position);

    /// An error that names the file and the current line.
    template <class... Args>
    InputError error(fmt::format_string<Args...> format, Args&&... args) const {
        return InputError("'{}', line {}: {}", path_, line_number_, fmt::format(format, std::forward<Args>(args)...));
    }

private:
    enum class Encoding { bytes, utf16_little, utf16_big };

    struct Close {
        void operator()(std::FILE* file) const { std::fclose(file); }  // Nothing was written, so nothing can be lost.
    };

    bool has_data();
    char32_t peek_unit() const;
    std::size_t unit_bytes() const { return encoding_ == Encoding::bytes ? 1 : 2; }
    void append_until_line_end();

    std::string path_;
    std::size_t max_line_bytes_;
    std::unique_ptr<std::FILE, Close> file_;
    Encoding encoding_ = Encoding::bytes;
    std::string block_;
    std::int64_t block_offset_ = 0;
    std::size_t used_ = 0;
    std::string line_;
    std::int64_t line_offset_ = 0;
    std::int64_t line_number_ = 0;
    bool is_put_back_ = false;
};

// Unlike those of <cctype>, these ignore the locale and take any char.
constexpr bool is_blank(char c) {
    return c == ' ' || (c >= '\t' && c <= '\r');
}
constexpr bool is_digit(char c) {
    return c >= '0' && c <= '9';
}
constexpr bool is_upper(char c) {
    return c >= 'A' && c <= 'Z';
}
constexpr bool is_lower(char c) {
    return c >= 'a' && c <= 'z';
}
constexpr bool is_letter(char c) {
    return is_upper(c) || is_lower(c);
}

std::string to_upper(std::string_view text);
std::string_view trim(std::string_view text);

/// Replaces the contents of `words`, whose memory a loop over lines can so reuse.
void split_blanks(std::string_view text, std::vector<std::string_view>& words);

/// The parts between separators, trimmed. There is at least one, and any may be empty.
std::vector<std::string_view> split_at(std::string_view text, char separator);

/// Whether `word` is one of the words of `list`, which single spaces separate.
bool is_among(std::string_view word, std::string_view list);

/// The whole of `text` as a finite number, in any locale. A leading + and Fortran's D exponent are allowed.
std::optional<double> parse_real(std::string_view text);
std::optional<std::int64_t> parse_integer(std::string_view text, int base = 10);

/// None unless all the words are numbers.
std::vector<double> parse_reals(const std::vector<std::string_view>& words);

/// Throws `InputError`, with the way to unpack it, if a file that starts so is compressed or an archive.
void refuse_compressed(const std::string& path, std::string_view head);

/// Text from a file, cut short and without control characters, fit for a message.
std::string excerpt(std::string_view text);

}  // namespace trajfield::io
