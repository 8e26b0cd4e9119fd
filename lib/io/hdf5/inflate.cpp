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
#include <utility>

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

}  // namespace

bool StoredStream::is_likely() const {
    // Tiny blocks would each cost a system call.
    return left_ > largest_block && unread_.size() > left_ + 10 && unread_.size() < left_ + left_ / 512;
}

bool StoredStream::take(std::span<std::uint8_t> bytes) {
    if (std::ssize(bytes) > unread_.size()) return false;
    file_->read(unread_.begin, std::as_writable_bytes(bytes));
    unread_.begin += std::ssize(bytes);
    return true;
}

bool StoredStream::open_block() {
    if (!std::exchange(has_begun_, true)) {
        std::array<std::uint8_t, 2> head{};  // RFC 1950.
        if (!take(head) || (head[0] & 0x8f) != 8 || (head[1] & 0x20) != 0 || (head[0] << 8 | head[1]) % 31 != 0)
            return false;
    }
    Seam seam = next_seam_.value_or(Seam{});
    if (in_last_block_ || (!std::exchange(next_seam_, std::nullopt) && !take(seam))) return false;
    in_last_block_ = (seam[0] & 1) != 0;
    left_in_block_ = seam[1] | seam[2] << 8;
    return (seam[0] & 6) == 0 && (left_in_block_ ^ (seam[3] | seam[4] << 8)) == 0xffff &&
           left_in_block_ <= std::min(left_, unread_.size());
}

bool StoredStream::read(std::span<std::byte> out) {
    while (!out.empty()) {
        if (left_in_block_ == 0 && !open_block()) return false;
        const std::int64_t count = std::min(left_in_block_, std::ssize(out));
        // If there is room, the read takes the next seam along, and the block after that covers it up.
        const std::int64_t with_seam = count + std::int64_t{sizeof(Seam)};
        const bool takes_seam = !in_last_block_ && with_seam <= std::ssize(out);
        if (!take({reinterpret_cast<std::uint8_t*>(out.data()),
                   static_cast<std::size_t>(takes_seam ? with_seam : count)}))
            return false;
        if (takes_seam) std::memcpy(next_seam_.emplace().data(), &out[count], sizeof(Seam));
        sum_ = extend_adler32(sum_, out.first(count));
        left_in_block_ -= count;
        left_ -= count;
        out = out.subspan(count);
    }
    return true;
}

bool StoredStream::skip(std::int64_t count, Scratch& scratch) {
    for (; count > 0; count -= 4 * largest_block) {
        if (!read(scratch.get(std::min(count, 4 * largest_block)))) return false;
    }
    return true;
}

bool StoredStream::finish(Scratch& scratch) {
    if (!skip(left_, scratch)) return false;
    while (!in_last_block_) {
        if (!open_block()) return false;
    }
    std::array<std::uint8_t, 4> sum{};
    return take(sum) && sum_ == (std::uint32_t{sum[0]} << 24 | sum[1] << 16 | sum[2] << 8 | sum[3]);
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
