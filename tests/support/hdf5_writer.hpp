#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "lib/io/hdf5/handle.hpp"

namespace trajfield::test {

struct DatasetStyle {
    hid_t type = H5T_IEEE_F32LE;
    std::vector<hsize_t> chunk{};  ///< Contiguous without.
    bool shuffle = false;
    int deflate = -1;                                 ///< The level; -1 leaves the filter out.
    std::vector<hsize_t> limits{};                    ///< The largest shape, if the dataset may grow.
    std::function<void(hid_t creation)> customise{};  ///< For any other creation property.
};

/// Makes input files with the stock library alone. The file is complete once this and the handles it gave out are gone.
class Hdf5Writer {
public:
    explicit Hdf5Writer(const std::string& path, hsize_t user_block_bytes = 0, bool latest_format = false);

    hid_t id() const { return file_; }

    /// Groups are made as needed. Without values, nothing is written to the dataset.
    io::hdf5::Handle dataset(const std::string& name, const std::vector<hsize_t>& shape, std::span<const double> values,
                             const DatasetStyle& style = {}) const;

    void text_attribute(const std::string& object, const std::string& name, const std::string& text,
                        bool variable_length = false) const;
    void number_attribute(const std::string& object, const std::string& name, double value,
                          hid_t type = H5T_IEEE_F64LE) const;

private:
    void attribute(const std::string& object, const std::string& name, hid_t stored, hid_t memory,
                   const void* value) const;

    io::hdf5::Handle file_;
};

}  // namespace trajfield::test
