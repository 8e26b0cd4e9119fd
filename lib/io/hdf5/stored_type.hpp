#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "lib/io/hdf5/handle.hpp"

namespace trajfield::io::hdf5 {

/// The type of a dataset or an attribute.
struct StoredType {
    /// Enumerations, such as h5py's booleans, count as integers, and a compound of two reals as complex.
    enum class Kind { signed_integer, unsigned_integer, real, complex, text, other };

    Kind kind = Kind::other;
    std::int64_t bytes = 0;
    bool plain = false;    ///< A number that C++ has too, in either byte order.
    bool swapped = false;  ///< Plain, and not in this machine's byte order.
    std::string name;      ///< As NumPy has it, where it can: "float32", "uint16 big-endian", "complex64", "string".

    static StoredType of(hid_t type);

    bool is_integer() const { return kind == Kind::signed_integer || kind == Kind::unsigned_integer; }
    bool is_number() const { return is_integer() || kind == Kind::real; }
};

/// The type that reads a stored complex `type` as `std::complex<double>`.
Handle complex_memory_type(hid_t type);

/// Converts `count` plain values, `stride` values apart, to float, double or int64. Integers saturate; NaN gives 0.
template <class T>
void convert(const StoredType& type, const std::byte* in, std::int64_t stride, std::int64_t count, T* out);

}  // namespace trajfield::io::hdf5
