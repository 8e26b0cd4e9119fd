#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "kernels/runtime/error.hpp"
#include "lib/io/line_splitter.hpp"
#include "lib/io/text_source.hpp"

namespace trajfield::io {

inline constexpr std::size_t npos = std::string_view::npos;

/// A place in a text that moves from line to line.
class Lines {
public:
    static constexpr std::size_t default_max_line_bytes = 1 << 20;

    virtual ~Lines() = default;
    Lines(const Lines&) = delete;
    Lines& operator=(const Lines&) = delete;

    /// Moves to the next line; false at the end of the input.
    bool next() { return std::exchange(is_put_back_, false) || advance(); }

    /// The same, passing over blank lines.
    bool next_filled();

    /// Makes the next call of `next` stay on the current line.
    void put_back() { is_put_back_ = true; }

    /// The current line, without its ending.
    std::string_view line() const { return line_; }

    /// For a line that is to be read as if it had been written otherwise.
    void replace_line(std::string line) {
        own_line_ = std::move(line);
        line_ = own_line_;
    }

    /// Counted from 1.
    std::int64_t line_number() const { return line_number_; }
    const std::string& path() const { return path_; }

    /// An error that names the file and the current line.
    template <class... Args>
    InputError error(fmt::format_string<Args...> format, Args&&... args) const {
        return InputError("'{}', line {}: {}", path_, line_number_, fmt::format(format, std::forward<Args>(args)...));
    }

protected:
    explicit Lines(std::string path) : path_(std::move(path)) {}

    virtual bool advance() = 0;
    InputError binary_data_error() const;
    InputError long_line_error(std::size_t max_line_bytes) const;

    std::string path_;
    std::string_view line_;
    std::string own_line_;
    std::int64_t line_number_ = 0;
    bool is_put_back_ = false;
};

/// Reads a text file or a pipe line by line, in any form that `TextSource` and `LineSplitter` take.
class TextReader final : public Lines {
public:
    static constexpr std::size_t block_bytes = TextSource::block_bytes;

    /// Replaces the contents of its argument with the next part of a text, or with nothing at the end.
    using ReadBlock = std::function<void(std::string&)>;

    /// Throws `InputError` if the input cannot be opened. Reading throws if it is binary.
    explicit TextReader(std::string path, std::size_t max_line_bytes = default_max_line_bytes);

    /// Reads a part of a file that starts after `lines_before` lines.
    TextReader(std::string path, ReadBlock read_block, std::int64_t lines_before);

    /// The first `block_bytes` or so of the input, until the first call of `next`.
    std::string_view head() const { return block_; }

private:
    bool advance() override;
    bool refill();

    ReadBlock read_block_;
    std::size_t max_line_bytes_ = default_max_line_bytes;
    std::string block_;
    LineSplitter splitter_;
    bool block_has_zeros_ = false;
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
std::string_view trim_end(std::string_view text);

/// Replaces the contents of `words`, whose memory a loop over lines can so reuse.
void split_blanks(std::string_view text, std::vector<std::string_view>& words);

/// The parts between separators, trimmed. There is at least one, and any may be empty.
std::vector<std::string_view> split_at(std::string_view text, char separator);

/// Whether `word` is one of the words of `list`, which single spaces separate.
bool is_among(std::string_view word, std::string_view list);

/// The whole of `text` as a finite number, in any locale. A leading + and Fortran's D exponent are allowed.
std::optional<double> parse_real(std::string_view text);
std::optional<std::int64_t> parse_integer(std::string_view text, int base = 10);

/// A field of a Fortran format such as F8.3, with its point at the place `point`. NaN for any other text.
double parse_fixed_point(std::string_view field, std::size_t point);

/// None unless all the words are numbers.
std::vector<double> parse_reals(const std::vector<std::string_view>& words);

/// Throws `InputError`, with the way to unpack it, if a file that starts so is compressed or an archive.
void refuse_compressed(const std::string& path, std::string_view head);

/// Text from a file, cut short and without control characters, fit for a message.
std::string excerpt(std::string_view text);

}  // namespace trajfield::io
