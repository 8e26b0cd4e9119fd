#pragma once

#include <cstdint>
#include <type_traits>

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

/// Calls `visit(octet, sum, row, column)` for each of a warp's patches of 16 x 8 pairs. For the l-th of a thread's
/// four, `sum(l, n)` is element n of the product, and the other two give the frames' terms, out of those of the tile.
template <class Visit>
__device__ __forceinline__ void for_each_patch(const Float16Sums& sums, Corner mine, const FrameTerms* row_terms,
                                               const FrameTerms* column_terms, Visit visit) {
    const FrameTerms rows[2] = {row_terms[mine.row + place_in_patch(0).row],
                                row_terms[mine.row + place_in_patch(2).row]};
    UNROLLED for (int octet = 0; octet < 4; ++octet) {
        const int left = mine.column + 8 * octet;
        const FrameTerms columns[2] = {column_terms[left + place_in_patch(0).column],
                                       column_terms[left + place_in_patch(1).column]};
        visit(
            octet, [&](int l, int n) { return sums[n / 3][4 * (3 * octet + n % 3) + l]; },
            [&](int l) { return rows[l / 2]; }, [&](int l) { return columns[l % 2]; });
    }
}

/// Solves and stores a warp's pairs.
__device__ __forceinline__ void finish_warp(const TileJob& job, const MixedSolver& solver, const Float16Sums& sums,
                                            Corner tile, int warp, const FrameTerms* row_terms,
                                            const FrameTerms* column_terms) {
    const Corner mine = warp_corner(warp);
    float rmsds[16];
    for_each_patch(sums, mine, row_terms, column_terms, [&](int octet, auto sum, auto row, auto column) {
        solver.solve<4>(sum, row, column, [&](int l, float rmsd) { rmsds[4 * octet + l] = rmsd; });
    });

    const int i = tile.row + mine.row + place_in_patch(0).row;
    const int j = tile.column + mine.column + place_in_patch(0).column;
    const auto down = [](int n) { return n % 4 / 2 * 8; };
    const auto across = [](int n) { return n / 4 * 8 + n % 2; };
    int doubts = 0;
    // Most threads have all their pairs in the block, and need not test each.
    if (job.block.holds(i + down(15), j) && job.block.holds(i, j + across(15))) {
        UNROLLED for (int n = 0; n < 16; ++n) doubts += rmsds[n] == in_doubt ? 1 : 0;
        if (const Target to = job.block.direct; to.data != nullptr) {
            float* first = to.data + i * to.stride + j;
            UNROLLED for (int n = 0; n < 16; ++n) first[down(n) * to.stride + across(n)] = rmsds[n];
        }
        if (const Target to = job.block.mirror; to.data != nullptr) {
            float* first = to.data + j * to.stride + i;
            UNROLLED for (int n = 0; n < 16; ++n) first[across(n) * to.stride + down(n)] = rmsds[n];
        }
    } else {
        UNROLLED for (int n = 0; n < 16; ++n) doubts += store_result(job.block, i + down(n), j + across(n), rmsds[n]);
    }
    DoubtList(job).add({tile.row, tile.column + mine.column}, doubts);
}

/// Judges them instead. Four threads have the 32 pairs of a row among them.
__device__ __forceinline__ void finish_warp(const TileJob& job, const CutoffSolver& solver, const Float16Sums& sums,
                                            Corner tile, int warp, const FrameTerms* row_terms,
                                            const FrameTerms* column_terms) {
    const Corner mine = warp_corner(warp);
    Verdicts rows[2] = {};
    for_each_patch(sums, mine, row_terms, column_terms, [&](int octet, auto sum, auto row, auto column) {
        UNROLLED for (int l = 0; l < 4; ++l) {
            const Verdicts own = solver.judge([&](int n) { return sum(l, n); }, row(l), column(l), 8 * octet + l % 2);
            rows[l / 2] = {rows[l / 2].near | own.near, rows[l / 2].unsure | own.unsure};
        }
    });
    const auto joined = [](std::uint32_t bits) {
        bits <<= place_in_patch(0).column;
        bits |= __shfl_xor_sync(cuda::whole_warp, bits, 1);
        return bits | __shfl_xor_sync(cuda::whole_warp, bits, 2);
    };
    UNROLLED for (Verdicts& row : rows) row = {joined(row.near), joined(row.unsure)};
    if (const int half = Warp::lane() % 4; half < 2) {
        job.cutoff.put(job.block, tile.row + mine.row + place_in_patch(2 * half).row, tile.column + mine.column,
                       half == 0 ? rows[0] : rows[1]);
    }
}

template <class Solver>
__device__ __forceinline__ bool is_skipped(const TileJob& job, const Solver&, Corner tile) {
    return std::is_same_v<Solver, CutoffSolver> && job.cutoff.rules_out(tile.row, tile.column);
}

template <class Solver>
void compute_hopper_tiles(Stream& stream, const TileJob& job, const Solver& solver);

}  // namespace trajfield::rmsd::gpu
