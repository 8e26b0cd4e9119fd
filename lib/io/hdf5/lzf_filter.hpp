#pragma once

#include <cstddef>
#include <span>

/// LZF, which h5py offers but the HDF5 library does not know.
namespace trajfield::io::hdf5 {

inline constexpr int lzf_filter_id = 32000;

/// False if `in` is damaged, or does not fill `out` exactly.
[[nodiscard]] bool expand_lzf(std::span<const std::byte> in, std::span<std::byte> out);

/// Teaches the library to decode it, for the datasets that go through `H5Dread`.
void register_lzf();

}  // namespace trajfield::io::hdf5
