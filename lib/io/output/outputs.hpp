#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "kernels/runtime/thread_pool.hpp"
#include "lib/io/element_type.hpp"

namespace trajfield::io {

/// What the user asked for, as typed.
struct OutputRequest {
    std::vector<std::string> paths;  ///< `-o`
    std::vector<std::string> dumps;  ///< `--dump NAME=FILE`
    bool dump_exact = false;
    int compress = 0;  ///< Deflate level for HDF5; 0 is none.
};

using Attributes = std::vector<std::pair<std::string, std::variant<std::string, std::int64_t, double>>>;

/// One array of a result. Its values arrive in row-major order, in pieces of any size.
struct ArraySpec {
    std::string name;  ///< "neighbors/rmsd" is the dataset /neighbors/rmsd, and the dump of that name.
    ElementType type;
    std::vector<std::int64_t> shape;
    std::string units;
    bool table_only = false;  ///< A column of the table, but neither a dataset nor a dump.
};

/// The text and CSV form of a result: arrays that share their first axis, side by side.
struct TableSpec {
    std::vector<std::string> comments;
    std::vector<std::string> arrays;
    std::function<std::string(std::int64_t)> column_name;
    int decimals = -1;  ///< Of reals; -1 is the shortest text that reads back to the same number.
};

/// A pipeline's description of its result, from which every format is written.
struct ResultLayout {
    std::vector<ArraySpec> arrays;
    Attributes attributes;  ///< On the HDF5 root: the provenance, and the settings that gave the result.
    TableSpec table;
    std::vector<std::string> npy_arrays;  ///< Several, of one shape, become the fields of a structured array.
};

/// All the outputs of a run. They appear together at `commit`; without it, none does.
class Outputs {
public:
    /// Refuses at once what can be seen to fail: an unknown extension, an output named twice or that is one of
    /// `inputs`, a directory that cannot be written to.
    Outputs(const OutputRequest& request, const std::vector<std::string>& inputs, ThreadPool& pool);

    /// Writes the headers. Refuses a dump of an unknown name, and a result too large for its disk.
    /// Formatting and compressing will use about `scratch_bytes` of memory.
    void open(ResultLayout layout, std::int64_t scratch_bytes);

    /// Whether any output takes this array.
    bool wants(std::string_view array) const;
    bool wants_png() const;

    /// The next values of an array. Calls come from one thread at a time.
    /// Throws `PipeClosed` when the readers of all outputs have gone.
    template <class T>
    void append(std::string_view array, std::span<const T> values);

    /// The encoded picture, for the `.png` outputs.
    void write_png(std::span<const std::byte> png);

    /// Checks that every array is complete, makes all files durable, and only then moves them into place.
    void commit();
};

}  // namespace trajfield::io
