#pragma once

#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "lib/fields/source.hpp"
#include "lib/io/hdf5/dataset.hpp"
#include "lib/io/npy.hpp"
#include "lib/io/open_files.hpp"

namespace trajfield::fields {

/// The fields of HDF5 and npy files. Arrays of one name follow one another in time.
class ArraySource {
public:
    /// Arrays with a value for each point of `elements` are taken to lie on them. `--mesh` hides x, y and z.
    ArraySource(const std::vector<NamedInput>& inputs, const InputOptions& options,
                const std::optional<Elements>& elements);

    const std::vector<Offer>& offers() const { return offers_; }

    /// That of the largest array with more than one; else 1.
    std::int64_t snapshot_count() const { return snapshot_count_; }

    /// One for each snapshot, or none.
    const std::vector<double>& times() const { return times_; }

    /// Opens the first file of a field, which takes memory if it has to be reordered.
    void prepare(std::size_t field) const;

    std::int64_t scratch_per_thread(std::size_t field) const;

    /// The target's field is a place in `offers`.
    void read(std::int64_t snapshot, Range points, const Target& target, io::Scratch& scratch) const;

private:
    /// One dataset or npy file.
    struct Array {
        std::string path;
        std::string object;  ///< Empty for an npy file.
        io::hdf5::Shape shape;
        io::hdf5::StoredType type;
        io::hdf5::Shape grain;
        std::int64_t scratch_per_thread;
        std::optional<double> time = {};  ///< Its file's attribute.
        std::int64_t first_snapshot = 0;

        std::string quoted() const { return "'" + path + (object.empty() ? "" : ":") + object + "'"; }
    };

    using Opened = std::variant<io::hdf5::Dataset, io::NpyFile>;

    struct Series {
        std::string name;
        std::vector<Array> arrays;
        std::unique_ptr<io::OpenFiles<Opened>> open;
    };

    void add_npy(const NamedInput& input);
    void add_hdf5(const NamedInput& input, const std::optional<Elements>& elements);
    void add(const std::string& name, Array array, std::size_t most_open);
    const Array& largest() const;
    static Offer make_offer(Series& series, bool has_time_axis, bool is_constant);
    void find_times();
    static std::shared_ptr<const Opened> open(const Series& series, const Array& array);

    std::vector<Series> series_;  ///< By offer.
    std::vector<Offer> offers_;
    std::int64_t snapshot_count_ = 1;
    std::vector<double> times_;
};

}  // namespace trajfield::fields
