#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "lib/io/trajectory/format.hpp"
#include "lib/io/trajectory/mender.hpp"

/// How `Trajectory` cuts a read into pieces, and what a thread does with each.
namespace trajfield::io {

/// The frames and atoms of a file that one piece spans.
struct PieceShape {
    std::int64_t frames;
    std::int64_t atoms;
    std::int64_t scratch_bytes;
};

PieceShape piece_shape(const TrajectorySummary& file, std::int64_t piece_bytes);

/// The wanted atoms that fall into one piece, and the place of the first among all those wanted.
struct AtomWindow {
    AtomSet atoms;
    std::int64_t place;
};

std::vector<AtomWindow> cut_into_windows(const AtomSet& atoms, std::int64_t length);

/// One file's share of a read, as pieces: blocks of frames, each cut into windows of atoms.
struct Share {
    std::size_t file;
    Steps frames;        ///< Counted within the file.
    std::int64_t place;  ///< Of the first of them in the output.
    std::int64_t piece_frames;
    const std::vector<AtomWindow>* windows;
    Range pieces;  ///< Counted over all shares.
};

template <class Real>
void read_pieces(const TrajectoryFile& file, const std::string& input, const Share& share, Range pieces,
                 Planes<Real> out);

/// With this, the windows of a share hold the mender's atoms, and a piece is a block of frames with all its windows.
struct Mending {
    const Mender& mender;
    std::vector<Range> places;  ///< Of the wanted atoms among the mender's.
    std::optional<Cell> fixed_cell;
};

template <class Real>
void read_mended_pieces(const TrajectoryFile& file, const std::string& input, const Share& share, Range pieces,
                        const Mending& mending, Planes<Real> out);

}  // namespace trajfield::io
