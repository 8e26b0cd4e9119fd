#include "lib/io/text_reader.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "kernels/runtime/interrupt.hpp"

namespace trajfield::io {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view utf8_mark = "\xEF\xBB\xBF";

/// No format gives meaning to characters beyond 16 bits, so each half of one becomes a replacement character.
void append_utf8(std::string& text, char32_t unit) {
    if (unit >= 0xD800 && unit <= 0xDFFF) unit = 0xFFFD;
    if (unit < 0x80) {
        text += static_cast<char>(unit);
        return;
    }
    if (unit < 0x800) {
        text += static_cast<char>(0xC0 | (unit >> 6));
    } else {
        text += static_cast<char>(0xE0 | (unit >> 12));
        text += static_cast<char>(0x80 | ((unit >> 6) & 0x3F));
    }
    text += static_cast<char>(0x80 | (unit & 0x3F));
}

constexpr bool is_line_end(char32_t unit) {
    return unit == '\n' || unit == '\r';
}

std::string_view without_plus(std::string_view text) {
    return text.starts_with('+') && !text.starts_with("+-") ? text.substr(1) : text;
}

}  // namespace

TextReader::TextReader(std::string path, std::size_t max_line_bytes)
    : path_(std::move(path)), max_line_bytes_(max_line_bytes), file_(std::fopen(path_.c_str(), "rbe")) {
    if (!file_) throw InputError("cannot open '{}': {}", path_, system_message());
    if (!has_data()) return;
    refuse_compressed(path_, block_);
    if (block_.starts_with("\xFF\xFE")) encoding_ = Encoding::utf16_little;
    if (block_.starts_with("\xFE\xFF")) encoding_ = Encoding::utf16_big;
}

bool TextReader::has_data() {
    if (used_ + unit_bytes() <= block_.size()) return true;
    block_offset_ += std::ssize(block_);
    block_.resize(block_bytes);
    used_ = 0;
    std::size_t filled = 0;
    while (filled < block_bytes && std::feof(file_.get()) == 0) {
        check_interrupt();
        filled += std::fread(block_.data() + filled, 1, block_bytes - filled, file_.get());
        if (std::ferror(file_.get()) == 0) continue;
        if (errno == EISDIR) throw InputError("'{}' is a directory; name a file", path_);
        if (errno != EINTR) throw InputError("cannot read '{}': {}", path_, system_message());
        std::clearerr(file_.get());
    }
    block_.resize(filled);
    return filled >= unit_bytes();
}

char32_t TextReader::peek_unit() const {
    const auto byte = [&](std::size_t i) -> char32_t { return static_cast<unsigned char>(block_[used_ + i]); };
    if (encoding_ == Encoding::bytes) return byte(0);
    return encoding_ == Encoding::utf16_little ? byte(0) | (byte(1) << 8) : (byte(0) << 8) | byte(1);
}

/// Stops at the end of the block too, and may stop earlier.
void TextReader::append_until_line_end() {
    if (encoding_ == Encoding::bytes) {
        // Two library searches beat one loop. The window keeps the first short in a file whose lines end in CR.
        constexpr std::size_t window_bytes = 256;
        std::string_view rest = std::string_view(block_).substr(used_, window_bytes);
        rest = rest.substr(0, rest.find('\n'));
        rest = rest.substr(0, rest.find('\r'));
        line_.append(rest);
        used_ += rest.size();
        return;
    }
    for (; used_ + 2 <= block_.size() && !is_line_end(peek_unit()); used_ += 2) append_utf8(line_, peek_unit());
}

bool TextReader::next() {
    if (std::exchange(is_put_back_, false)) return true;
    line_.clear();
    if (!has_data()) return false;
    line_offset_ = block_offset_ + static_cast<std::int64_t>(used_);
    ++line_number_;
    while (has_data() && !is_line_end(peek_unit())) {
        const std::size_t checked = line_.size();
        append_until_line_end();
        if (line_.find('\0', checked) != std::string::npos) {
            throw error("expected text but found binary data; the file is of another kind, or damaged");
        }
        if (line_.size() > max_line_bytes_) {
            throw error("the line is longer than the limit of {} bytes; are its line breaks missing?", max_line_bytes_);
        }
    }
    for (const char32_t ending : U"\r\n"sv) {
        if (has_data() && peek_unit() == ending) used_ += unit_bytes();
    }
    if (line_.starts_with(utf8_mark)) line_.erase(0, utf8_mark.size());  // On any line, since files get joined.
    if (line_.ends_with('\x1A')) line_.pop_back();                       // DOS's end-of-file mark.
    return true;
}

void TextReader::seek(Position position) {
    if (::fseeko(file_.get(), position.offset, SEEK_SET) != 0) {
        throw InputError("cannot read '{}' at byte {}: {}", path_, position.offset, system_message());
    }
    block_.clear();
    block_offset_ = position.offset;
    used_ = 0;
    line_number_ = position.lines_before;
    is_put_back_ = false;
}

std::string to_upper(std::string_view text) {
    std::string upper(text);
    for (char& c : upper) {
        if (is_lower(c)) c = static_cast<char>(c - 'a' + 'A');
    }
    return upper;
}

std::string_view trim(std::string_view text) {
    while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
    while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
    return text;
}

void split_blanks(std::string_view text, std::vector<std::string_view>& words) {
    words.clear();
    for (std::size_t end = 0; end < text.size(); ++end) {
        const std::size_t begin = end;
        while (end < text.size() && !is_blank(text[end])) ++end;
        if (end > begin) words.push_back(text.substr(begin, end - begin));
    }
}

std::vector<std::string_view> split_at(std::string_view text, char separator) {
    std::vector<std::string_view> parts;
    for (std::size_t begin = 0; begin <= text.size();) {
        const std::size_t end = std::min(text.find(separator, begin), text.size());
        parts.push_back(trim(text.substr(begin, end - begin)));
        begin = end + 1;
    }
    return parts;
}

bool is_among(std::string_view word, std::string_view list) {
    for (std::size_t begin = 0; begin < list.size();) {
        const std::size_t end = std::min(list.find(' ', begin), list.size());
        if (list.substr(begin, end - begin) == word) return true;
        begin = end + 1;
    }
    return false;
}

std::optional<double> parse_real(std::string_view text) {
    text = without_plus(text);
    const char* const end = text.data() + text.size();
    double value = 0;
    const auto [stop, status] = std::from_chars(text.data(), text.data() + text.size(), value);
    if (status != std::errc() || !std::isfinite(value)) return std::nullopt;
    if (stop == end) return value;
    if (*stop != 'D' && *stop != 'd') return std::nullopt;
    std::string with_e(text);
    with_e[stop - text.data()] = 'e';
    return parse_real(with_e);
}

std::optional<std::int64_t> parse_integer(std::string_view text, int base) {
    text = without_plus(text);
    std::int64_t value = 0;
    const auto [stop, status] = std::from_chars(text.data(), text.data() + text.size(), value, base);
    if (status != std::errc() || stop != text.data() + text.size()) return std::nullopt;
    return value;
}

std::vector<double> parse_reals(const std::vector<std::string_view>& words) {
    std::vector<double> numbers;
    for (const std::string_view word : words) {
        const auto number = parse_real(word);
        if (!number) return {};
        numbers.push_back(*number);
    }
    return numbers;
}

void refuse_compressed(const std::string& path, std::string_view head) {
    constexpr std::array<std::pair<std::string_view, std::string_view>, 4> compressors{
        {{"\x1F\x8B", "gzip"}, {"BZh91AY", "bzip2"}, {"\xFD\x37zXZ", "xz"}, {"\x28\xB5\x2F\xFD", "zstd"}}};
    for (const auto& [magic, tool] : compressors) {
        if (head.starts_with(magic)) {
            throw InputError("'{}' is compressed with {}; unpack it first with '{} -dk'", path, tool, tool);
        }
    }
    if (head.starts_with("PK\x03\x04")) {
        throw InputError("'{}' is a zip archive or a spreadsheet; unpack it, or save a table as CSV", path);
    }
}

std::string excerpt(std::string_view text) {
    constexpr std::size_t max_bytes = 80;
    std::string shown(text.substr(0, max_bytes));
    for (char& c : shown) {
        if (static_cast<unsigned char>(c) < ' ' || c == '\x7F') c = is_blank(c) ? ' ' : '?';
    }
    return text.size() > max_bytes ? shown + "..." : shown;
}

}  // namespace trajfield::io
