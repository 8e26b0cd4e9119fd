#include "lib/io/trajectory/dcd.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numbers>
#include <type_traits>
#include <utility>

#include "kernels/runtime/error.hpp"
#include "lib/io/trajectory/byte_source.hpp"
#include "lib/io/trajectory/dcd_layout.hpp"
#include "lib/run/byte_size.hpp"

namespace trajfield::io {
namespace {

/// Up to this size, copying whole frames costs less than the system calls that would pick them apart.
constexpr std::int64_t small_frame_bytes = 64 * KiB;

/// Likewise, a gap between small frames is read along with them.
constexpr std::int64_t small_gap_bytes = 8 * KiB;

/// The version that NAMD, OpenMM, LAMMPS and VMD write. Only CHARMM itself writes a higher one.
constexpr std::int32_t borrowed_version = 24;

/// `values` starts at the first of `atoms`.
template <bool swapped, class Real>
void gather(const std::byte* values, const AtomSet& atoms, Real* out) {
    const std::int64_t first = atoms.runs().front().begin;
    for (const Range run : atoms.runs()) {
        const std::byte* in = values + 4 * (run.begin - first);
        const std::int64_t count = run.size();
#pragma omp simd
        for (std::int64_t i = 0; i < count; ++i) out[i] = load<float>(in + 4 * i, swapped);
        out += count;
    }
}

/// A free atom among those wanted: its place in the records of later frames, and in the output.
struct FreeAtom {
    std::int32_t stored;
    std::int32_t place;
};

std::vector<FreeAtom> find_free_atoms(const DcdLayout& layout, const AtomSet& atoms) {
    std::vector<FreeAtom> found;
    const auto& free = layout.free_atoms;
    auto next = std::ranges::lower_bound(free, atoms.runs().front().begin);
    std::int64_t place = 0;
    for (const Range run : atoms.runs()) {
        for (; next != free.end() && *next < run.end; ++next) {
            if (*next < run.begin) continue;
            found.push_back(
                {static_cast<std::int32_t>(next - free.begin()), static_cast<std::int32_t>(place + *next - run.begin)});
        }
        place += run.size();
    }
    return found;
}

std::optional<Cell> decode_cell(const std::array<double, 6>& u, std::int32_t version) {
    // The rows of CHARMM's shape matrix are kept: rebuilding them from lengths and angles would turn the cell but not
    // the atoms.
    if (version > borrowed_version) return Cell{{{{u[0], u[1], u[3]}, {u[1], u[2], u[4]}, {u[3], u[4], u[5]}}}};
    if (u[0] == 0 && u[2] == 0 && u[5] == 0) return std::nullopt;
    std::array angles{u[4], u[3], u[1]};
    if (std::ranges::all_of(angles, [](double value) { return std::abs(value) <= 1; })) {
        for (double& angle : angles) angle = 90 - std::asin(angle) * 180 / std::numbers::pi;
    }
    return Cell::from_lengths_and_angles({u[0], u[2], u[5]}, angles);
}

std::string describe_dialect(const DcdLayout& layout) {
    std::string text = layout.version == 0                  ? "X-PLOR"
                       : layout.version == borrowed_version ? "version 24 (NAMD, OpenMM, LAMMPS, VMD)"
                                                            : fmt::format("CHARMM {}", layout.version);
    text += layout.markers.swapped == (std::endian::native == std::endian::little) ? ", big-endian" : ", little-endian";
    if (layout.markers.width == 8) text += ", 8-byte markers";
    if (layout.fixed_count > 0) text += fmt::format(", {} fixed atoms", layout.fixed_count);
    if (layout.axis_count == 4) text += ", fourth dimension";
    return text;
}

class DcdFile final : public TrajectoryFile {
public:
    explicit DcdFile(InputFile file) : file_(std::move(file)), layout_(DcdLayout::parse(file_)) {
        summary_.path = file_.path();
        summary_.format = "DCD";
        summary_.dialect = describe_dialect(layout_);
        summary_.frame_count = layout_.whole_frames(file_.size());
        summary_.atom_count = layout_.atom_count;
        summary_.block_atoms = has_small_frames() ? layout_.atom_count : 1;
        summary_.scratch_per_atom = has_small_frames() ? ceil_div(layout_.frame_bytes(0), layout_.atom_count) : 4;
        if (layout_.fixed_count > 0) {  // Frame 0 is read as well, and the free atoms are listed.
            summary_.scratch_per_atom = 2 * (summary_.scratch_per_atom + std::int64_t{sizeof(FreeAtom)});
        }
        warn_of_length();

        // If the header misdescribes the frames, their count is wrong too, so this cannot wait for the first read.
        if (summary_.frame_count == 0) return;
        Scratch scratch;
        ByteSource source(file_, scratch);
        check_markers(0, source);
    }

    const TrajectorySummary& summary() const override { return summary_; }

    void read(Steps frames, const AtomSet& atoms, Planes<float> out, Scratch& scratch) const override {
        read_piece(frames, atoms, out, scratch);
    }
    void read(Steps frames, const AtomSet& atoms, Planes<double> out, Scratch& scratch) const override {
        read_piece(frames, atoms, out, scratch);
    }

    std::optional<Cell> cell(std::int64_t frame) const override {
        if (!layout_.has_cell) return std::nullopt;
        Scratch scratch;
        ByteSource source(file_, scratch);
        const std::int64_t start = layout_.frame_offset(frame);
        const std::byte* record = source.fetch({start, start + layout_.record_start(frame, 0)});
        check_marker(frame, start, DcdLayout::cell_bytes, source);
        std::array<double, 6> values{};
        for (std::size_t i = 0; i < values.size(); ++i) {
            values[i] = load<double>(record + layout_.markers.width + 8 * i, layout_.markers.swapped);
        }
        return decode_cell(values, layout_.version);
    }

private:
    bool has_small_frames() const { return layout_.frame_bytes(0) <= small_frame_bytes; }

    Range bytes_of_frames(std::int64_t first, std::int64_t last) const {
        return {layout_.frame_offset(first), layout_.frame_offset(last + 1)};
    }

    void warn_of_length() {
        const std::int64_t frames = summary_.frame_count;
        if (const std::int64_t rest = file_.size() - layout_.frame_offset(frames); rest > 0) {
            summary_.warnings.push_back(
                fmt::format("'{}' is cut short: frame {} has only {} of its {} bytes; using the {} whole frames",
                            file_.path(), frames, rest, layout_.frame_bytes(frames), frames));
        } else if (layout_.header_frames != frames) {
            summary_.warnings.push_back(
                fmt::format("the header of '{}' says {} frames, but the file holds {}; using {}", file_.path(),
                            layout_.header_frames, frames, frames));
        }
    }

    void check_marker(std::int64_t frame, std::int64_t offset, std::int64_t expected, ByteSource& source) const {
        const std::int64_t found = layout_.markers.length(source.fetch({offset, offset + layout_.markers.width}));
        if (found == expected) return;
        throw InputError(
            "frame {} of '{}' is damaged: the record length at byte {} is {}, not {}; {}", frame, file_.path(), offset,
            found, expected,
            frame == 0 ? "the header does not describe the frames" : "leave the frame out with --first or --last");
    }

    void check_markers(std::int64_t frame, ByteSource& source) const {
        const std::int64_t width = layout_.markers.width;
        const std::int64_t end = layout_.frame_offset(frame + 1);
        std::int64_t offset = layout_.frame_offset(frame);
        const auto check_record = [&](std::int64_t length) {
            check_marker(frame, offset, length, source);
            offset += width + length;
            source.fetch({offset, std::min(offset + 2 * width, end)});  // With the marker that opens the next.
            check_marker(frame, offset, length, source);
            offset += width;
        };
        if (layout_.has_cell) check_record(DcdLayout::cell_bytes);
        for (int axis = 0; axis < layout_.axis_count; ++axis) check_record(4 * layout_.stored_atoms(frame));
    }

    /// One axis of a frame that holds every atom.
    template <class Real>
    void read_axis(std::int64_t frame, int axis, const AtomSet& atoms, ByteSource& source, Real* out) const {
        const Range bytes{layout_.value_offset(frame, axis, atoms.runs().front().begin),
                          layout_.value_offset(frame, axis, atoms.runs().back().end)};
        if (layout_.markers.swapped) {
            gather<true>(source.fetch(bytes), atoms, out);
        } else if (std::is_same_v<Real, float> && atoms.runs().size() == 1 && !source.holds(bytes)) {
            file_.read(bytes.begin, std::as_writable_bytes(std::span(out, static_cast<std::size_t>(atoms.size()))));
        } else {
            gather<false>(source.fetch(bytes), atoms, out);
        }
    }

    template <class Real>
    void read_free_axis(std::int64_t frame, int axis, const std::vector<FreeAtom>& atoms, ByteSource& source,
                        Real* out) const {
        if (atoms.empty()) return;
        const std::int64_t first = atoms.front().stored;
        const std::byte* values = source.fetch(
            {layout_.value_offset(frame, axis, first), layout_.value_offset(frame, axis, atoms.back().stored + 1)});
        for (const auto [stored, place] : atoms) {
            out[place] = load<float>(values + 4 * (stored - first), layout_.markers.swapped);
        }
    }

    template <class Real>
    void read_piece(Steps frames, const AtomSet& atoms, Planes<Real> out, Scratch& scratch) const {
        ByteSource source(file_, scratch);
        ByteSource first_frame(file_, scratch.next());
        const std::vector<FreeAtom> free_atoms = find_free_atoms(layout_, atoms);
        if (has_small_frames()) {
            if (frames.stride - 1 <= small_gap_bytes / layout_.frame_bytes(1)) {
                source.fetch(bytes_of_frames(frames.start, frames.last()));
            }
            if (layout_.fixed_count > 0) first_frame.fetch(bytes_of_frames(0, 0));
        }
        for (std::int64_t i = 0; i < frames.count; ++i) {
            const std::int64_t frame = frames.at(i);
            if (has_small_frames()) source.fetch(bytes_of_frames(frame, frame));
            check_markers(frame, source);
            for (int axis = 0; axis < 3; ++axis) {
                if (layout_.stored_atoms(frame) == layout_.atom_count) {
                    read_axis(frame, axis, atoms, source, out.axis(i, axis));
                } else {
                    read_axis(0, axis, atoms, first_frame, out.axis(i, axis));
                    read_free_axis(frame, axis, free_atoms, source, out.axis(i, axis));
                }
            }
        }
    }

    InputFile file_;
    DcdLayout layout_;
    TrajectorySummary summary_;
};

}  // namespace

bool is_dcd(std::string_view head) {
    return DcdMarkers::detect(head).has_value();
}

std::unique_ptr<TrajectoryFile> open_dcd(InputFile file) {
    return std::make_unique<DcdFile>(std::move(file));
}

}  // namespace trajfield::io
