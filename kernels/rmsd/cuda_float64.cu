#include <cuda_pipeline_primitives.h>

#include "kernels/rmsd/cuda_tiles.cuh"

/// Float64 on the GPU: half tiles on the float64 tensor cores, where there are any, and single pairs on warps.
namespace trajfield::rmsd::gpu {
namespace {

constexpr int step_atoms = 8;
constexpr int stages = 3;

/// A pair costs about 64 times as much alone as in a half tile, which has 2048.
constexpr int most_single_refinements = 32;

/// Eight atoms of a half tile's frames. Lane t of four takes atoms 2 t and 2 t + 1, in one load. The instructions expect
/// t and t + 4, but any order will do if both operands share it.
struct Step {
    double2 rows[3][tile_frames][step_atoms / 2];
    double2 columns[3][half_tile_columns][step_atoms / 2];
};

/// A warp's 16 x 16 pairs: [octet of columns][element of the covariance][place in the patch].
using Float64Sums = double[2][9][4];

__device__ Corner warp_corner() {
    const auto warp = static_cast<int>(threadIdx.x) / cuda::warp_size;
    return {16 * (warp % 4), 16 * (warp / 4)};
}

#if __CUDA_ARCH__ >= 800

/// Adds the product of 16 x 8 and 8 x 8 values to four sums a thread.
__device__ __forceinline__ void multiply(double (&s)[4], double2 top, double2 bottom, double2 b) {
#if __CUDA_ARCH__ >= 900
    asm("mma.sync.aligned.m16n8k8.row.col.f64.f64.f64.f64 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, "
        "{%0, %1, %2, %3};"
        : "+d"(s[0]), "+d"(s[1]), "+d"(s[2]), "+d"(s[3])
        : "d"(top.x), "d"(bottom.x), "d"(top.y), "d"(bottom.y), "d"(b.x), "d"(b.y));
#else
    const auto quarter = [](double& left, double& right, double x, double y) {
        asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};"
            : "+d"(left), "+d"(right)
            : "d"(x), "d"(y));
    };
    quarter(s[0], s[1], top.x, b.x);
    quarter(s[2], s[3], bottom.x, b.x);
    quarter(s[0], s[1], top.y, b.y);
    quarter(s[2], s[3], bottom.y, b.y);
#endif
}

__device__ __forceinline__ void multiply_step(Float64Sums& sums, const Step& step) {
    const int row = warp_corner().row + Warp::lane() / 4;
    const int column = warp_corner().column + Warp::lane() / 4;
    const int atoms = Warp::lane() % 4;
    UNROLLED for (int octet = 0; octet < 2; ++octet) {
        UNROLLED for (int n = 0; n < 9; ++n) {
            multiply(sums[octet][n], step.rows[n / 3][row][atoms], step.rows[n / 3][row + 8][atoms],
                     step.columns[n % 3][column + 8 * octet][atoms]);
        }
    }
}

#else

__device__ __forceinline__ void multiply_step(Float64Sums& sums, const Step& step) {
#pragma unroll 1
    for (int atoms = 0; atoms < step_atoms / 2; ++atoms) {
        UNROLLED for (int pair = 0; pair < 8; ++pair) {
            const Corner place = place_in_patch(pair % 4);
            UNROLLED for (int n = 0; n < 9; ++n) {
                const double2 x = step.rows[n / 3][warp_corner().row + place.row][atoms];
                const double2 y = step.columns[n % 3][warp_corner().column + 8 * (pair / 4) + place.column][atoms];
                double& sum = sums[pair / 4][n][pair % 4];
                sum = fma(x.y, y.y, fma(x.x, y.x, sum));
            }
        }
    }
}

#endif

/// Sums a half tile's covariances over `atoms`, which may run on into the padding. Frames past the block's edge repeat
/// its last. `stage_steps` is 1 or 2, and does not change the result.
__device__ __forceinline__ void multiply_half_tile(Float64Sums& sums, Coordinates first, Coordinates second,
                                                   const Block& block, Corner corner, Range atoms, int stage_steps) {
    extern __shared__ Step ring[];
    const auto frame = static_cast<int>(threadIdx.x) / 4;
    const auto part = static_cast<int>(threadIdx.x) % 4;
    const auto start = [&](Coordinates from, std::int64_t wanted, std::int64_t count) {
        return from[wanted < count ? wanted : count - 1].values + atoms.begin + 2 * part;
    };
    const double* row = start(first, corner.row + frame, block.rows);
    const double* column = start(second, corner.column + frame, block.columns);
    const auto stage_count = static_cast<int>(ceil_div(atoms.size(), std::int64_t{step_atoms} * stage_steps));

    const auto fetch = [&](int stage) {
        for (int n = 0; stage < stage_count && n < stage_steps; ++n) {
            Step& to = ring[stage % stages * stage_steps + n];
            UNROLLED for (int axis = 0; axis < 3; ++axis) {
                __pipeline_memcpy_async(&to.rows[axis][frame][part], row + axis * first.stride, 16);
                if (frame < half_tile_columns) {
                    __pipeline_memcpy_async(&to.columns[axis][frame][part], column + axis * second.stride, 16);
                }
            }
            row += step_atoms;
            column += step_atoms;
        }
        __pipeline_commit();
    };

    __syncthreads();  // The ring may still be in use for the last half tile.
    for (int stage = 0; stage < stages - 1; ++stage) fetch(stage);
    for (int stage = 0; stage < stage_count; ++stage) {
        __pipeline_wait_prior(stages - 2);
        __syncthreads();
        // Multiplying first keeps the tensor cores busy while the next copies are issued.
        multiply_step(sums, ring[stage % stages * stage_steps]);
        fetch(stage + stages - 1);
        if (stage_steps == 2) multiply_step(sums, ring[stage % stages * stage_steps + 1]);
    }
}

/// The n-th half tile of a block, if it has pairs.
__device__ bool locate_half_tile(const Block& block, int index, Corner& corner) {
    if (!TileOrder(block).locate(index / 2, corner)) return false;
    corner.column += index % 2 * half_tile_columns;
    return corner.column < block.columns;
}

/// Computes every half tile, or after the float16 pass those with many doubts.
__global__ void __launch_bounds__(tile_threads, 1) float64_tiles(TileJob job, int stage_steps) {
    const DoubtList doubt_list(job);
    const Float64Solver solver(job.shape);
    const int count = job.mixed() ? doubt_list.size() : 2 * TileOrder(job.block).count();
    for (auto index = static_cast<int>(blockIdx.x); index < count; index += static_cast<int>(gridDim.x)) {
        Corner corner;
        if (job.mixed()) {
            corner = doubt_list[index];
            if (doubt_list.doubts_in(corner) <= most_single_refinements) continue;
        } else if (!locate_half_tile(job.block, index, corner)) {
            continue;
        }

        Float64Sums sums = {};
        multiply_half_tile(sums, job.first.coordinates, job.second.coordinates, job.block, corner, {0, job.shape.atoms},
                           stage_steps);

        int doubts = 0;
        int pairs = 0;
        UNROLLED for (int octet = 0; octet < 2; ++octet) {
            const auto row = [&](int l) { return corner.row + warp_corner().row + place_in_patch(l).row; };
            const auto column = [&](int l) {
                return corner.column + warp_corner().column + 8 * octet + place_in_patch(l).column;
            };
            double mean_squares[4];
            UNROLLED for (int l = 0; l < 4; ++l) {
                mean_squares[l] = job.first.mean_squares[min(row(l), static_cast<int>(job.block.rows) - 1)] +
                                  job.second.mean_squares[min(column(l), static_cast<int>(job.block.columns) - 1)];
                pairs += job.block.holds(row(l), column(l)) ? 1 : 0;
            }
            solver.solve<4>([&](int l, int n) { return sums[octet][n][l]; }, [&](int l) { return mean_squares[l]; },
                            [&](int l, float rmsd) { doubts += store_result(job.block, row(l), column(l), rmsd); });
        }
        doubt_list.add(corner, doubts);
        if (job.mixed()) {
            pairs = Warp::total(pairs);
            if (Warp::leader()) fetch_add(job.refinements->in_tiles, pairs);
        }
    }
}

/// Settles what is still in doubt. A warp takes one row of a listed half tile.
__global__ void __launch_bounds__(cuda::for_each_threads) single_pairs(TileJob job) {
    const DoubtList doubt_list(job);
    const std::int64_t rows = std::int64_t{doubt_list.size()} * tile_frames;
    std::int64_t refined = 0;
    for (std::int64_t item = cuda::thread_index() / cuda::warp_size; item < rows;
         item += cuda::thread_count() / cuda::warp_size) {
        const Corner corner = doubt_list[static_cast<int>(item / tile_frames)];
        const std::int64_t i = corner.row + item % tile_frames;
        const std::int64_t my_column = corner.column + Warp::lane();
        const bool doubted = job.block.holds(i, my_column) && job.block.get(i, my_column) == in_doubt;
        for (unsigned lanes = __ballot_sync(cuda::whole_warp, doubted); lanes != 0; lanes &= lanes - 1) {
            const std::int64_t j = corner.column + __ffs(static_cast<int>(lanes)) - 1;
            const float rmsd = job.refine(Warp{}, i, j);
            if (j == my_column) job.block.put(i, j, rmsd);
            ++refined;
        }
    }
    if (refined > 0 && Warp::leader()) fetch_add(job.refinements->singly, refined);
}

__global__ void __launch_bounds__(tile_threads, 1) slab_tiles(SlabJob job, int stage_steps) {
    const int half_tiles = 2 * TileOrder(job.block).count();
    const int lane = static_cast<int>(blockIdx.x) / half_tiles;
    Corner corner;
    if (!locate_half_tile(job.block, static_cast<int>(blockIdx.x) % half_tiles, corner)) return;
    if (job.atoms_of(lane).empty()) return;

    Float64Sums sums = {};
    multiply_half_tile(sums, job.first, job.second, job.block, corner, job.atoms_of(lane), stage_steps);
    UNROLLED for (int pair = 0; pair < 8; ++pair) {
        const int i = corner.row + warp_corner().row + place_in_patch(pair % 4).row;
        const int j = corner.column + warp_corner().column + 8 * (pair / 4) + place_in_patch(pair % 4).column;
        if (!job.block.holds(i, j)) continue;
        UNROLLED for (int n = 0; n < 9; ++n) job.sum(lane, n, i, j) += sums[pair / 4][n][pair % 4];
    }
}

template <class Job>
void launch_half_tiles(Stream& stream, std::int64_t blocks, void (*kernel)(Job, int), const Job& job) {
    constexpr std::int64_t ring_bytes = stages * sizeof(Step);
    const int stage_steps = stream.isa() == Isa::hopper ? 2 : 1;  // Turing has shared memory for one only.
    cuda::launch(stream, {blocks, tile_threads, stage_steps * ring_bytes}, kernel, job, stage_steps);
}

}  // namespace

void compute_tiles(Stream& stream, const TileJob& job) {
    const std::int64_t multiprocessors = stream.gpu()->multiprocessors;
    DoubtList(job).clear(stream);
    if (job.mixed()) compute_float16_tiles(stream, job);
    launch_half_tiles(stream, multiprocessors, float64_tiles, job);
    cuda::launch(stream, {8 * multiprocessors, cuda::for_each_threads}, single_pairs, job);
}

void add_slab(Stream& stream, const SlabJob& job) {
    launch_half_tiles(stream, job.lanes * 2 * TileOrder(job.block).count(), slab_tiles, job);
}

}  // namespace trajfield::rmsd::gpu
