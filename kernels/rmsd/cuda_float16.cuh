#pragma once

#include <cstdint>

#include "kernels/rmsd/cuda_tiles.cuh"

/// The float16 residuals, and what follows their product.
///
/// They are stored as the tensor cores read them: [tile][step of 16 atoms][octet of frames][axis][half of the step]
/// [frame][atom]. The last two make a contiguous 8 x 8 matrix, free of bank conflicts, and any run of steps of a tile
/// is one plain copy.
namespace trajfield::rmsd::gpu {

inline constexpr int matrix_bytes = 128;
inline constexpr int axis_bytes = 2 * matrix_bytes;
inline constexpr int octet_bytes = 3 * axis_bytes;
inline constexpr int step_bytes = tile_frames / 8 * octet_bytes;

__device__ inline const std::byte* tile_residuals(const Frames& frames, int first_frame) {
    return frames.residuals + first_frame * frames.coordinates.stride * 6;
}

__device__ inline std::uint32_t shared_address(const void* pointer) {
    return static_cast<std::uint32_t>(__cvta_generic_to_shared(pointer));
}

/// A warp's 16 x 32 pairs. For axis a of the rows, and octet o and axis b of the columns, a thread's four sums start at
/// `[a][4 * (3 * o + b)]`.
using Float16Sums = float[3][48];

/// Warps 0 to 3 take the left half of a tile, and the others the right.
__device__ inline Corner warp_corner(int warp) {
    return {16 * (warp % 4), half_tile_columns * (warp / 4)};
}

/// Solves and stores a warp's pairs. The terms are those of the tile.
__device__ __forceinline__ void finish_warp(const TileJob& job, const MixedSolver& solver, const Float16Sums& sums,
                                            Corner tile, int warp, const FrameTerms* row_terms,
                                            const FrameTerms* column_terms) {
    const Corner mine = warp_corner(warp);
    const FrameTerms rows[2] = {row_terms[mine.row + place_in_patch(0).row],
                                row_terms[mine.row + place_in_patch(2).row]};
    int doubts = 0;
    UNROLLED for (int octet = 0; octet < 4; ++octet) {
        const int left = mine.column + 8 * octet;
        const FrameTerms columns[2] = {column_terms[left + place_in_patch(0).column],
                                       column_terms[left + place_in_patch(1).column]};
        solver.solve<4>([&](int l, int n) { return sums[n / 3][4 * (3 * octet + n % 3) + l]; },
                        [&](int l) { return rows[l / 2]; }, [&](int l) { return columns[l % 2]; },
                        [&](int l, float rmsd) {
                            const Corner place = place_in_patch(l);
                            doubts += store_result(job.block, tile.row + mine.row + place.row,
                                                   tile.column + left + place.column, rmsd);
                        });
    }
    DoubtList(job).add({tile.row, tile.column + mine.column}, doubts);
}

void compute_hopper_tiles(Stream& stream, const TileJob& job, const MixedSolver& solver);

}  // namespace trajfield::rmsd::gpu
