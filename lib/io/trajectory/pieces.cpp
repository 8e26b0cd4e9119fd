#include "lib/io/trajectory/pieces.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/runtime/error.hpp"
#include "kernels/runtime/interrupt.hpp"
#include "lib/io/finite.hpp"

namespace trajfield::io {
namespace {

/// A piece, with its scratch memory, should still be in the L2 cache when it is checked.
constexpr std::int64_t max_piece_atoms = 32768;

template <class Real>
void check_finite(Steps frames, const AtomSet& atoms, Planes<Real> piece, const std::string& input) {
    for (std::int64_t frame = 0; frame < frames.count; ++frame) {
        for (int axis = 0; axis < 3; ++axis) {
            const Real* values = piece.axis(frame, axis);
            if (all_finite(values, atoms.size())) continue;
            const Real* bad = std::find_if_not(values, values + atoms.size(), [](Real x) { return std::isfinite(x); });
            throw InputError(
                "frame {} of '{}' has {} = {} for atom {} (both counted from 0); coordinates must be finite, so leave "
                "the frame out with --first or --last",
                frames.at(frame), input, "xyz"[axis], std::isnan(*bad) ? "NaN" : "infinity", atoms.at(bad - values));
        }
    }
}

}  // namespace

PieceShape piece_shape(const TrajectorySummary& file, std::int64_t piece_bytes) {
    const std::int64_t room = std::min(max_piece_atoms, (piece_bytes - file.scratch_per_piece) / file.scratch_per_atom);
    const auto whole_blocks = [](std::int64_t count, std::int64_t block) {
        return std::max(round_down(count, block), block);
    };
    const std::int64_t atoms = std::min(file.atom_count, whole_blocks(room / file.block_frames, file.block_atoms));
    const std::int64_t frames = whole_blocks(room / atoms, file.block_frames);
    return {frames, atoms, frames * atoms * file.scratch_per_atom + file.scratch_per_piece};
}

std::vector<AtomWindow> cut_into_windows(const AtomSet& atoms, std::int64_t length) {
    std::vector<AtomWindow> windows;
    std::int64_t place = 0;
    std::int64_t window_end = 0;
    for (Range run : atoms.runs()) {
        while (!run.empty()) {
            if (run.begin >= window_end) {
                windows.push_back({{}, place});
                window_end = round_down(run.begin, length) + length;
            }
            const Range part{run.begin, std::min(run.end, window_end)};
            windows.back().atoms.append(part);
            place += part.size();
            run.begin = part.end;
        }
    }
    return windows;
}

template <class Real>
void read_pieces(const TrajectoryFile& file, const std::string& input, const Share& share, Range pieces,
                 Planes<Real> out) {
    Scratch scratch;
    const std::int64_t window_count = std::ssize(*share.windows);
    for (std::int64_t i = pieces.begin - share.pieces.begin; i < pieces.end - share.pieces.begin; ++i) {
        check_interrupt();
        const Range places = share.frames.block(i / window_count, share.piece_frames);
        const AtomWindow& window = (*share.windows)[static_cast<std::size_t>(i % window_count)];
        const Steps frames = share.frames.slice(places);
        const Planes<Real> piece{out.axis(share.place + places.begin, 0) + window.place, out.stride};
        file.read(frames, window.atoms, piece, scratch);
        check_finite(frames, window.atoms, piece, input);
    }
}

template <class Real>
void read_mended_pieces(const TrajectoryFile& file, const std::string& input, const Share& share, Range pieces,
                        const Mending& mending, Planes<Real> out) {
    Scratch scratch;
    Scratch whole_frames;
    const std::int64_t atom_count = mending.mender.atoms().size();
    for (std::int64_t i = pieces.begin - share.pieces.begin; i < pieces.end - share.pieces.begin; ++i) {
        const Range places = share.frames.block(i, share.piece_frames);
        const Steps frames = share.frames.slice(places);
        const Planes<double> all{whole_frames.get<double>(3 * frames.count * atom_count).data(), atom_count};
        for (const AtomWindow& window : *share.windows) {
            check_interrupt();
            const Planes<double> piece{all.data + window.place, all.stride};
            file.read(frames, window.atoms, piece, scratch);
            check_finite(frames, window.atoms, piece, input);
        }
        for (std::int64_t frame = 0; frame < frames.count; ++frame) {
            const Lattice lattice(mending.fixed_cell ? mending.fixed_cell : checked_cell(file, frames.at(frame)));
            mending.mender.mend({all.axis(frame, 0), all.stride}, lattice, whole_frames.next());
            for (int axis = 0; axis < 3; ++axis) {
                Real* const first = out.axis(share.place + places.begin + frame, axis);
                Real* next = first;
                for (const Range run : mending.places)
                    next = std::copy_n(all.axis(frame, axis) + run.begin, run.size(), next);
                if (all_finite(first, next - first)) continue;
                throw InputError("frame {} of '{}' has coordinates too large to be made whole", frames.at(frame),
                                 input);
            }
        }
    }
}

template void read_pieces(const TrajectoryFile&, const std::string&, const Share&, Range, Planes<float>);
template void read_pieces(const TrajectoryFile&, const std::string&, const Share&, Range, Planes<double>);
template void read_mended_pieces(const TrajectoryFile&, const std::string&, const Share&, Range, const Mending&,
                                 Planes<float>);
template void read_mended_pieces(const TrajectoryFile&, const std::string&, const Share&, Range, const Mending&,
                                 Planes<double>);

}  // namespace trajfield::io
