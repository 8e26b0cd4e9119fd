#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "kernels/fields/element_shape.hpp"
#include "lib/io/input_file.hpp"

/// Nek5000's field files, which NekRS and Neko write too: a line of text, a number that shows the byte order, the
/// elements' ids, blocks of values, and in 3-D the least and greatest value of each element.
namespace trajfield::io::nek {

/// The kinds of block, in the order that files have them. Scalar n, from 1, is `first_scalar + n - 1`.
namespace block {
inline constexpr int mesh = 0, velocity = 1, pressure = 2, temperature = 3, first_scalar = 4;
}

inline constexpr int max_scalars = 99;

struct Header {
    static constexpr std::int64_t ids_offset = 136;

    std::int64_t word_bytes = 0;
    fields::ElementShape shape;
    std::int64_t elements = 0;  ///< In this file.
    std::int64_t total_elements = 0;
    double time = 0;
    std::int64_t step = 0;
    std::int64_t file_number = 0;  ///< From 0, among the files of one snapshot.
    std::int64_t file_count = 1;
    std::vector<int> blocks;       ///< Rising.
    bool swapped = false;          ///< Not in this machine's byte order.
    bool pressure_is_raw = false;  ///< On the PnPn-2 solver's own grid, as in some restart files.

    bool has(int kind) const;

    /// The mesh and the velocity have a component for each dimension, interleaved element by element.
    int components(int kind) const { return kind <= block::velocity ? shape.dimensions : 1; }

    /// Of one component of one element.
    std::int64_t element_bytes() const { return shape.point_count() * word_bytes; }

    /// Where a block starts, and where its extremes do.
    std::int64_t offset(int kind) const;
    std::int64_t extremes_offset(int kind) const;

    std::int64_t data_end() const { return offset(block::first_scalar + max_scalars); }

    /// With the extremes, which some writers leave out.
    std::int64_t full_size() const;

    /// "XUPS02"
    std::string code() const;

private:
    std::int64_t components_before(int kind) const;
};

/// "x", "u", "p", "t" or "s1".
std::string variable_name(int kind, int component);

/// True also for the older format, which `read_header` refuses by name.
bool is_field_file(const InputFile& file);

/// Throws `InputError` if the header is damaged or promises more than the file holds.
Header read_header(const InputFile& file);

/// All that comes before the ids, in this machine's byte order.
std::string format_header(const Header& header);

}  // namespace trajfield::io::nek
