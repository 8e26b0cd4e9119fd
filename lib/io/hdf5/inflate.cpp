#include "lib/io/hdf5/inflate.hpp"

#ifdef TRAJFIELD_HAS_LIBDEFLATE
#include <libdeflate.h>
#else
#include <zlib.h>
#endif

#include <memory>
#include <new>

namespace trajfield::io::hdf5 {
namespace {

template <std::size_t width>
void interleave(const unsigned char* __restrict in, unsigned char* __restrict out, std::size_t count) {
    for (std::size_t i = 0; i < count; ++i) {
        for (std::size_t byte = 0; byte < width; ++byte) out[i * width + byte] = in[byte * count + i];
    }
}

}  // namespace

#ifdef TRAJFIELD_HAS_LIBDEFLATE
bool inflate(std::span<const std::byte> in, std::span<std::byte> out) {
    const std::unique_ptr<libdeflate_decompressor, decltype(&libdeflate_free_decompressor)> state(
        libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
    if (!state) throw std::bad_alloc();
    return libdeflate_zlib_decompress(state.get(), in.data(), in.size(), out.data(), out.size(), nullptr) ==
           LIBDEFLATE_SUCCESS;
}
#else
bool inflate(std::span<const std::byte> in, std::span<std::byte> out) {
    uLongf size = out.size();
    const int status =
        ::uncompress(reinterpret_cast<Bytef*>(out.data()), &size, reinterpret_cast<const Bytef*>(in.data()), in.size());
    if (status == Z_MEM_ERROR) throw std::bad_alloc();
    return status == Z_OK && size == out.size();
}
#endif

void unshuffle(std::span<const std::byte> in, std::span<std::byte> out, std::int64_t value_bytes) {
    const auto* from = reinterpret_cast<const unsigned char*>(in.data());
    auto* to = reinterpret_cast<unsigned char*>(out.data());
    if (value_bytes == 8) {
        interleave<8>(from, to, out.size() / 8);
    } else if (value_bytes == 4) {
        interleave<4>(from, to, out.size() / 4);
    } else if (value_bytes == 2) {
        interleave<2>(from, to, out.size() / 2);
    } else {
        interleave<1>(from, to, out.size());
    }
}

}  // namespace trajfield::io::hdf5
