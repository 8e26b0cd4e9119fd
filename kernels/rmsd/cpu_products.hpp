#pragma once

#include <algorithm>
#include <cstring>
#include <memory>

#include "kernels/rmsd/tiles.hpp"

/// Frames lie across the SIMD lanes: a pack of `width` frames is stored as [atom][axis][frame]. One frame against a
/// pack then gives nine vectors, the covariances of `width` pairs, which the solver takes as they are.
namespace trajfield::rmsd::cpu {

/// Two packs of this many atoms fit the first-level cache. Summing in such runs also keeps float32's error small.
inline constexpr std::int64_t run_atoms = 128;

template <class T>
using RowSums = T[9][tile_frames];

struct FloatPacks {
    float* values;
    std::int64_t stride;
    int width;

    Group round_and_store(Group group_values, std::int64_t frame, int axis, std::int64_t group) const {
        float* pack = values + round_down(frame, width) * 3 * stride;
        for (int n = 0; n < group_atoms; ++n) {
            const auto rounded = static_cast<float>(group_values[n]);
            pack[((group * group_atoms + n) * 3 + axis) * width + frame % width] = rounded;
            group_values[n] = rounded;
        }
        return group_values;
    }
};

/// Adds the covariances of two packs, over `atoms` atoms, to `sums` from `column` on.
template <int bytes, class T>
void multiply_packs(const T* a, const T* b, std::int64_t atoms, RowSums<T>* sums, std::int64_t column) {
    using Vector [[gnu::vector_size(bytes), gnu::aligned(sizeof(T)), gnu::may_alias]] = T;
    constexpr std::int64_t width = bytes / sizeof(T);
    constexpr int rows = bytes == 64 ? 2 : 1;  // What the registers hold.
    for (int row = 0; row < width; row += rows) {
        Vector products[rows][9] = {};
        for (std::int64_t k = 0; k < atoms; ++k) {
            const auto* y = reinterpret_cast<const Vector*>(b + 3 * width * k);
            const Vector columns[3] = {y[0], y[1], y[2]};
            UNROLLED for (int r = 0; r < rows; ++r) {
                UNROLLED for (int n = 0; n < 9; ++n) {
                    products[r][n] += a[(3 * k + n / 3) * width + row + r] * columns[n % 3];
                }
            }
        }
        UNROLLED for (int r = 0; r < rows; ++r) {
            UNROLLED for (int n = 0; n < 9; ++n) * reinterpret_cast<Vector*>(&sums[row + r][n][column]) +=
                products[r][n];
        }
    }
}

struct Tile {
    Range rows;
    Range columns;
};

/// The float64 covariances of a tile.
struct alignas(64) Float64Product {
    double first_packs[tile_frames * run_atoms * 3];
    double second_packs[tile_frames * run_atoms * 3];
    RowSums<double> sums[tile_frames];

    /// Allocating one for each tile would fragment the heap to several times this size.
    static Float64Product* of_this_thread() {
        thread_local const auto product = std::make_unique_for_overwrite<Float64Product>();
        return product.get();
    }

    template <int bytes>
    void compute(Coordinates first, Coordinates second, Tile tile, Range atoms) {
        constexpr int width = bytes / sizeof(double);
        std::memset(sums, 0, sizeof sums[0] * round_up(tile.rows.size(), width));
        for (std::int64_t r = 0; r < atoms.piece_count(run_atoms); ++r) {
            const Range run = atoms.piece(r, run_atoms);
            pack<width>(first, tile.rows, run, first_packs);
            pack<width>(second, tile.columns, run, second_packs);
            for (std::int64_t j = 0; j < tile.columns.size(); j += width) {
                for (std::int64_t i = 0; i < tile.rows.size(); i += width) {
                    multiply_packs<bytes>(first_packs + i * run_atoms * 3, second_packs + j * run_atoms * 3, run.size(),
                                          sums + i, j);
                }
            }
        }
    }

    template <int width>
    static void pack(Coordinates from, Range frames, Range atoms, double* to) {
        for (std::int64_t f = 0; f < frames.size(); f += width, to += width * run_atoms * 3) {
            const double* sources[width];
            for (int l = 0; l < width; ++l) {
                sources[l] = from[std::min(frames.begin + f + l, frames.end - 1)].values + atoms.begin;
            }
            for (int axis = 0; axis < 3; ++axis) {
                for (std::int64_t k = 0; k < atoms.size(); ++k) {
                    UNROLLED for (int l = 0; l < width; ++l) {
                        to[(3 * k + axis) * width + l] = sources[l][axis * from.stride + k];
                    }
                }
            }
        }
    }
};

/// Calls `take(i, sums)` with the products of residuals of each row of a tile, for as long as that returns true.
template <int bytes, class Take>
bool multiply_residuals(const TileJob& job, Tile tile, Take take) {
    constexpr int width = bytes / sizeof(float);
    const std::int64_t frame_values = job.shape.frame_values();
    const auto* first = reinterpret_cast<const float*>(job.first.residuals) + tile.rows.begin * frame_values;
    const auto* second = reinterpret_cast<const float*>(job.second.residuals) + tile.columns.begin * frame_values;
    for (std::int64_t top = 0; top < tile.rows.size(); top += width) {
        alignas(64) RowSums<float> sums[width] = {};
        for_each_piece({0, job.shape.stride()}, run_atoms, [&](Range run) {
            const std::int64_t skip = run.begin * 3 * width;
            for (std::int64_t j = 0; j < tile.columns.size(); j += width) {
                multiply_packs<bytes>(first + top * frame_values + skip, second + j * frame_values + skip, run.size(),
                                      sums, j);
            }
        });
        for (std::int64_t i = top; i < std::min(top + width, tile.rows.size()); ++i) {
            if (!take(i, sums[i - top])) return false;
        }
    }
    return true;
}

}  // namespace trajfield::rmsd::cpu
