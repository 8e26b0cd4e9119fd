#pragma once

#include <cstdint>

#include "kernels/rmsd/tiles.hpp"
#include "kernels/runtime/launch.cuh"

/// What the GPU's tile kernels share. In all of them the matrix instructions multiply one axis of some frames by one
/// axis of others, nine times over, so that a thread ends up with whole covariances and solves them in its registers.
namespace trajfield::rmsd::gpu {

using cuda::Warp;

/// Eight warps work on a tile.
inline constexpr int tile_threads = 256;

/// Float64 covariances of half a tile fill a multiprocessor's registers, so that is the unit of refinement.
inline constexpr int half_tile_columns = tile_frames / 2;

/// The first row and column of a tile or a half tile.
struct Corner {
    int row;
    int column;
};

/// The order in which the tiles of a block are visited. Tiles that run at the same time form a squarish patch, and so
/// share their frames through the L2 cache. A triangle is folded into a rectangle, so that no block of threads idles.
class TileOrder {
public:
    HOST_DEVICE explicit TileOrder(const Block& block)
        : triangle_(block.triangle),
          side_(static_cast<int>(ceil_div(block.columns, tile_frames))),
          rows_(triangle_ ? (side_ + 1) / 2 : static_cast<int>(ceil_div(block.rows, tile_frames))),
          columns_(triangle_ ? side_ + 1 : side_) {}

    HOST_DEVICE int count() const { return rows_ * columns_; }

    /// Returns false for the few places that folding an odd triangle leaves empty.
    __device__ bool locate(int index, Corner& corner) const {
        constexpr int patch_rows = 12;
        const int top = index / (patch_rows * columns_) * patch_rows;
        const int height = min(patch_rows, rows_ - top);
        const int place = index - top * columns_;
        const int row = top + place % height;
        const int column = place / height;
        const bool folded = triangle_ && column <= row;
        corner = {tile_frames * (folded ? side_ - 1 - row : row),
                  tile_frames * (folded ? side_ - 1 - column : column - (triangle_ ? 1 : 0))};
        return !folded || 2 * row + 1 != side_;
    }

private:
    bool triangle_;
    int side_;
    int rows_;
    int columns_;
};

/// The half tiles that hold pairs marked `in_doubt`, in the job's scratch memory.
class DoubtList {
public:
    HOST_DEVICE explicit DoubtList(const TileJob& job)
        : words_(job.scratch),
          across_(static_cast<int>(2 * ceil_div(job.block.columns, tile_frames))),
          capacity_(static_cast<int>(ceil_div(job.block.rows, tile_frames)) * across_) {}

    void clear(Stream& stream) const { stream.fill(words_, 0, (1 + capacity_) * std::int64_t{sizeof *words_}); }

    /// Called by a whole warp, each lane with its own count.
    __device__ void add(Corner corner, int doubts) const {
        if (!__any_sync(cuda::whole_warp, doubts > 0)) return;
        doubts = Warp::total(doubts);
        if (Warp::leader() && fetch_add(words_[1 + id_of(corner)], doubts) == 0) {
            words_[1 + capacity_ + fetch_add(words_[0], 1)] = id_of(corner);
        }
    }

    __device__ int size() const { return static_cast<int>(words_[0]); }
    __device__ std::int64_t doubts_in(Corner corner) const { return words_[1 + id_of(corner)]; }

    __device__ Corner operator[](int index) const {
        const auto id = static_cast<int>(words_[1 + capacity_ + index]);
        return {id / across_ * tile_frames, id % across_ * half_tile_columns};
    }

private:
    __device__ int id_of(Corner corner) const {
        return corner.row / tile_frames * across_ + corner.column / half_tile_columns;
    }

    std::int64_t* words_;
    int across_;
    int capacity_;
};

/// Matrix instructions leave each thread four results of a 16 x 8 patch. This is the place of the l-th.
__device__ inline Corner place_in_patch(int l) {
    return {Warp::lane() / 4 + 8 * (l / 2), 2 * (Warp::lane() % 4) + l % 2};
}

/// Stores a result if the block holds its pair. Returns 1 if it was stored in doubt.
__device__ inline int store_result(const Block& block, int i, int j, float rmsd) {
    if (!block.holds(i, j)) return 0;
    block.put(i, j, rmsd);
    return rmsd == in_doubt ? 1 : 0;
}

/// The first pass of mixed precision.
void compute_float16_tiles(Stream& stream, const TileJob& job);

}  // namespace trajfield::rmsd::gpu
