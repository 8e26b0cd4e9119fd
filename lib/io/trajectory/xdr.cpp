#include "lib/io/trajectory/xdr.hpp"

#include "kernels/runtime/error.hpp"
#include "kernels/runtime/interrupt.hpp"
#include "lib/io/trajectory/byte_source.hpp"
#include "lib/run/byte_size.hpp"

namespace trajfield::io::xdr {
namespace {

/// `values` starts at the first of `atoms`.
template <class Stored, class Real>
void spread_over_axes(const std::byte* values, double factor, const AtomSet& atoms, Planes<Real> out) {
    constexpr std::int64_t width = sizeof(Stored);
    std::int64_t place = 0;
    for (const Range run : atoms.runs()) {
        const std::byte* in = values + 3 * width * (run.begin - atoms.runs().front().begin);
        for (std::int64_t i = 0; i < run.size(); ++i, ++place) {
            for (int axis = 0; axis < 3; ++axis) {
                out.axis(0, axis)[place] = static_cast<Real>(factor * number<Stored>(in + width * (3 * i + axis)));
            }
        }
    }
}

template <std::size_t count>
std::array<double, count> read_few(const InputFile& file, Reals reals) {
    std::array<std::byte, 8 * count> bytes{};
    file.read(reals.offset, std::span(bytes).first(count * reals.width));
    std::array<double, count> values{};
    for (std::size_t i = 0; i < count; ++i) values[i] = reals.value(bytes.data() + i * reals.width);
    return values;
}

}  // namespace

template <class Real>
void read_atoms(const InputFile& file, Reals reals, const AtomSet& atoms, Planes<Real> out, Scratch& scratch) {
    const Range span{atoms.runs().front().begin, atoms.runs().back().end};
    const auto bytes = scratch.get(3 * reals.width * span.size());
    file.read(reals.offset + 3 * reals.width * span.begin, bytes);
    if (reals.width == 4) {
        spread_over_axes<float>(bytes.data(), reals.factor, atoms, out);
    } else {
        spread_over_axes<double>(bytes.data(), reals.factor, atoms, out);
    }
}

template void read_atoms(const InputFile&, Reals, const AtomSet&, Planes<float>, Scratch&);
template void read_atoms(const InputFile&, Reals, const AtomSet&, Planes<double>, Scratch&);

std::array<double, 3> read_triple(const InputFile& file, Reals reals) {
    return read_few<3>(file, reals);
}

Cell read_box(const InputFile& file, Reals reals) {
    return std::bit_cast<Cell>(read_few<9>(file, reals));
}

void index_frames(const InputFile& file, std::int64_t header_bytes, TrajectorySummary& summary,
                  const std::function<FrameExtent(std::span<const std::byte>)>& measure,
                  const std::function<void(Range)>& accept) {
    Scratch scratch;
    ByteSource source(file, scratch);
    std::int64_t ahead = 0;
    for (std::int64_t offset = 0; offset < file.size();) {
        check_interrupt();
        const std::int64_t left = file.size() - offset;
        const std::int64_t count = std::min(header_bytes, left);
        const FrameExtent extent =
            measure({source.fetch({offset, offset + count}, ahead), static_cast<std::size_t>(count)});
        if (!extent.fault.empty()) {
            summary.damage = fmt::format("frame {} of '{}' is damaged at byte {}: {}", summary.frame_count, file.path(),
                                         offset, extent.fault);
            if (summary.frame_count == 0) throw InputError("{}", summary.damage);
            summary.warnings.push_back(summary.damage + "; no later frame can be found");
            return;
        }
        if (extent.bytes > left) {
            summary.warn_of_cut();
            break;
        }
        accept({offset, offset + extent.bytes});
        offset += extent.bytes;
        // Copying small frames costs less than a system call for each header.
        ahead = extent.bytes <= 4 * KiB ? 128 * KiB : 0;
    }
    if (summary.atom_count == 0) throw InputError("'{}' is cut short within the header of frame 0", file.path());
}

}  // namespace trajfield::io::xdr
