#include "lib/io/hdf5/inflate.hpp"

#ifdef TRAJFIELD_HAS_LIBDEFLATE
#include <libdeflate.h>
#else
#include <zlib.h>
#endif

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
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

#ifdef TRAJFIELD_HAS_LIBDEFLATE
std::uint32_t extend_adler32(std::uint32_t sum, std::span<const std::byte> bytes) {
    return libdeflate_adler32(sum, bytes.data(), bytes.size());
}
#else
/// zlib's own takes as long as reading the bytes. This sums groups of 16 rows of 16 bytes in 16-bit lanes, and leaves
/// zlib the rest. At most 64 KiB at a time, or the 32-bit lanes could overflow.
std::uint32_t extend_adler32(std::uint32_t sum, std::span<const std::byte> bytes) {
    using Short [[gnu::vector_size(16)]] = std::uint16_t;
    using Long [[gnu::vector_size(32)]] = std::uint32_t;
    const std::uint64_t groups = bytes.size() / 256;
    std::array<Long, 2> totals{};  // Of the low and the high byte of each lane.
    Long earlier{};                // Their sum before each group.
    Long by_row{};
    for (std::uint64_t group = 0; group < groups; ++group, bytes = bytes.subspan(256)) {
        std::array<Short, 2> sums{};
        std::array<Short, 2> running{};
        for (std::size_t row = 0; row < 16; ++row) {
            Short lanes;
            std::memcpy(&lanes, &bytes[16 * row], sizeof lanes);
            running[0] += sums[0] += lanes & 0xff;
            running[1] += sums[1] += lanes >> 8;
        }
        for (std::size_t half = 0; half < 2; ++half) {
            earlier += totals[half];
            totals[half] += __builtin_convertvector(sums[half], Long);
            by_row += __builtin_convertvector(running[half], Long);
        }
    }
    std::uint64_t low = sum & 0xffff;
    std::uint64_t high = (sum >> 16) + 256 * groups * low;
    for (std::uint64_t lane = 0; lane < 8; ++lane) {
        high += std::uint64_t{256} * earlier[lane] + std::uint64_t{16} * by_row[lane];
        for (std::uint64_t half = 0; half < 2; ++half) {
            low += totals[half][lane];
            high -= (2 * lane + (std::endian::native == std::endian::little ? half : 1 - half)) * totals[half][lane];
        }
    }
    sum = static_cast<std::uint32_t>(high % 65521 << 16 | low % 65521);
    return static_cast<std::uint32_t>(::adler32_z(sum, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()));
}
#endif

constexpr std::int64_t largest_block = 65535;

/// What stands before a stored block (RFC 1951), or the checksum after the last (RFC 1950).
struct Seam {
    static constexpr std::int64_t header_bytes = 5;
    static constexpr std::int64_t checksum_bytes = 4;
    std::array<std::uint8_t, header_bytes> bytes;

    std::int64_t length() const { return bytes[1] | bytes[2] << 8; }
    bool is_stored() const { return (bytes[0] & 6) == 0 && (length() ^ (bytes[3] | bytes[4] << 8)) == 0xffff; }
    bool is_last() const { return (bytes[0] & 1) != 0; }
    std::uint32_t checksum() const { return std::uint32_t{bytes[0]} << 24 | bytes[1] << 16 | bytes[2] << 8 | bytes[3]; }
};

}  // namespace

bool StoredStream::is_likely() const {
    // Tiny blocks would each cost a system call.
    return size > largest_block && in_file.size() > size + 10 && in_file.size() < size + size / 512;
}

bool StoredStream::read(const InputFile& file, std::int64_t offset, std::span<std::byte> out, Scratch& scratch) const {
    struct {
        std::uint8_t method;
        std::uint8_t flags;
        Seam seam;
    } head{};
    file.read(in_file.begin, std::as_writable_bytes(std::span(&head, 1)));
    if ((head.method & 0x8f) != 8 || (head.flags & 0x20) != 0 || (head.method << 8 | head.flags) % 31 != 0)
        return false;

    const Range wanted{offset, offset + std::ssize(out)};
    Seam& seam = head.seam;
    std::uint32_t sum = 1;
    Range block;
    std::int64_t position = in_file.begin + 2 + Seam::header_bytes;
    for (bool last = false; !last;) {
        last = seam.is_last();
        block = {block.end, block.end + seam.length()};
        // Each read takes the next seam along, and the block after that covers it up.
        const std::int64_t count = block.size() + (last ? Seam::checksum_bytes : Seam::header_bytes);
        if (!seam.is_stored() || block.end > size || position + count > in_file.end) return false;
        const bool lands = wanted.contains({block.begin, block.begin + count});
        const auto bytes =
            lands ? out.subspan(block.begin - offset, count) : scratch.get(largest_block + 5).first(count);
        file.read(position, bytes);
        position += count;
        sum = extend_adler32(sum, bytes.first(block.size()));
        std::memcpy(seam.bytes.data(), &bytes[block.size()], count - block.size());
        const Range shared{std::max(block.begin, wanted.begin), std::min(block.end, wanted.end)};
        if (!lands && !shared.empty()) {
            std::memcpy(&out[shared.begin - offset], &bytes[shared.begin - block.begin], shared.size());
        }
    }
    return block.end == size && seam.checksum() == sum;
}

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
