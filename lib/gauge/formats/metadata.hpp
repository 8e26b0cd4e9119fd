#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "lib/io/output/result_layout.hpp"

namespace trajfield::io::hdf5 {
class File;
}

namespace trajfield::gauge {

/// What a gauge file says beyond the layout, checksum and averages of its links: NERSC's keys under their own names,
/// and LIME's text records as "lime:TYPE". The date of any format is CREATION_DATE.
class GaugeMetadata {
public:
    using Entry = std::pair<std::string, std::string>;

    static constexpr std::string_view date_key = "CREATION_DATE";
    static constexpr std::string_view record_prefix = "lime:";

    /// In the order of their adding. Keys may repeat.
    const std::vector<Entry>& entries() const { return entries_; }
    std::optional<std::string> find(std::string_view key) const;

    void add(std::string key, std::string value) { entries_.emplace_back(std::move(key), std::move(value)); }

    /// Removes the first entry of this key, and returns its value.
    std::optional<std::string> take(std::string_view key);

    /// Notes what this program has done to the links, under the next free key PROCESSING_n.
    void add_processing(std::string_view what);

    /// Whether such a note tells of a flow or a smearing.
    bool tells_of_smoothing() const;

    /// As lines of "KEY = value" that any NERSC reader takes. An entry that fits no such line is percent-encoded and
    /// spread over the keys ENCODED_1, ENCODED_2 and so on.
    std::string to_lines() const;
    static GaugeMetadata from_lines(std::string_view text);

    /// To and from the root attribute `metadata` of an HDF5 file, which holds those lines.
    io::Attributes to_attributes() const;
    static GaugeMetadata from_attributes(const io::hdf5::File& file);

private:
    std::vector<Entry> entries_;
};

}  // namespace trajfield::gauge
