#include "lib/gauge/formats/metadata.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "lib/base/text.hpp"
#include "lib/base/utf8.hpp"
#include "lib/io/hdf5/file.hpp"

namespace trajfield::gauge {
namespace {

constexpr std::string_view encoded_prefix = "ENCODED_";
constexpr std::string_view processing_prefix = "PROCESSING_";
constexpr std::size_t longest_value = 800;  // MILC and GLU read lines of up to 1023 bytes.
constexpr const char* attribute_name = "metadata";

bool fits_a_line(std::string_view key, std::string_view value) {
    const auto is_plain = [](char c) { return is_letter(c) || is_digit(c) || c == '_' || c == '-' || c == '.'; };
    const auto is_control = [](char c) { return static_cast<unsigned char>(c) < ' '; };
    // Grid ends a header at any line that holds that word.
    const auto ends_header = [](std::string_view text) { return text.find("END_HEADER") != std::string_view::npos; };
    return !key.empty() && key.size() + value.size() <= longest_value && std::ranges::all_of(key, is_plain) &&
           std::ranges::none_of(value, is_control) && trim(value) == value && !key.starts_with(encoded_prefix) &&
           !ends_header(key) && !ends_header(value);
}

std::string percent_encoded(std::string_view text) {
    std::string encoded;
    for (const char c : text) {
        const bool plain = c > ' ' && c <= '~' && c != '%' && c != '=' && c != '_' && c != '&';
        encoded += plain ? std::string(1, c) : fmt::format("%{:02X}", static_cast<unsigned char>(c));
    }
    return encoded;
}

std::string percent_decoded(std::string_view text) {
    std::string decoded;
    for (std::size_t i = 0; i < text.size(); ++i) {
        const auto code = text[i] == '%' ? parse_integer(text.substr(i + 1, 2), 16) : std::nullopt;
        decoded += code ? static_cast<char>(*code) : text[i];
        if (code) i += 2;
    }
    return decoded;
}

/// Removes and returns what comes before the first separator, which goes too.
std::string_view cut_off(std::string_view& text, std::string_view separators) {
    const std::string_view first = text.substr(0, text.find_first_of(separators));
    text.remove_prefix(std::min(first.size() + 1, text.size()));
    return first;
}

/// An HDF5 attribute would not keep bytes that are not UTF-8, such as an umlaut in Latin-1.
std::string lines_of(const std::vector<GaugeMetadata::Entry>& entries, bool only_utf8) {
    std::string lines;
    std::string encoded;
    for (const auto& [key, value] : entries) {
        if (fits_a_line(key, value) && (!only_utf8 || valid_utf8(value) == value)) {
            lines += fmt::format("{} = {}\n", key, value);
        } else {
            encoded += fmt::format("{}&{}&", percent_encoded(key), percent_encoded(value));
        }
    }
    for (std::size_t line = 0; line * longest_value < encoded.size(); ++line) {
        lines +=
            fmt::format("{}{} = {}\n", encoded_prefix, line + 1, encoded.substr(line * longest_value, longest_value));
    }
    return lines;
}

}  // namespace

std::optional<std::string> GaugeMetadata::find(std::string_view key) const {
    const auto found = std::ranges::find(entries_, key, &Entry::first);
    return found == entries_.end() ? std::nullopt : std::optional(found->second);
}

std::optional<std::string> GaugeMetadata::take(std::string_view key) {
    auto value = find(key);
    if (value) entries_.erase(std::ranges::find(entries_, key, &Entry::first));
    return value;
}

void GaugeMetadata::add_processing(std::string_view what) {
    int number = 1;
    while (find(fmt::format("{}{}", processing_prefix, number))) ++number;
    add(fmt::format("{}{}", processing_prefix, number), std::string(what));
}

bool GaugeMetadata::tells_of_smoothing() const {
    return std::ranges::any_of(entries_, [](const Entry& entry) {
        const auto& [key, what] = entry;
        return key.starts_with(processing_prefix) && (what.find(" flow ") != npos || what.find(" smearing ") != npos);
    });
}

std::string GaugeMetadata::to_lines() const {
    return lines_of(entries_, false);
}

GaugeMetadata GaugeMetadata::from_lines(std::string_view text) {
    GaugeMetadata metadata;
    std::string encoded;
    while (!text.empty()) {
        std::string_view line = cut_off(text, "\r\n");
        if (line.find('=') == std::string_view::npos) continue;
        const std::string_view key = trim(cut_off(line, "="));
        if (key.starts_with(encoded_prefix)) {
            encoded += trim(line);
        } else {
            metadata.add(std::string(key), std::string(trim(line)));
        }
    }
    for (std::string_view rest = encoded; !rest.empty();) {
        const std::string_view key = cut_off(rest, "&");
        metadata.add(percent_decoded(key), percent_decoded(cut_off(rest, "&")));
    }
    return metadata;
}

io::Attributes GaugeMetadata::to_attributes() const {
    return {{attribute_name, lines_of(entries_, true)}};
}

GaugeMetadata GaugeMetadata::from_attributes(const io::hdf5::File& file) {
    // Other programs may mean something else by that name.
    const auto attribute = file.attribute("/", attribute_name);
    const auto* text =
        attribute && attribute->values.size() == 1 ? std::get_if<std::string>(&attribute->values[0]) : nullptr;
    return text != nullptr ? from_lines(*text) : GaugeMetadata{};
}

}  // namespace trajfield::gauge
