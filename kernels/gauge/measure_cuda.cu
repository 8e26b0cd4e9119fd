#include "kernels/gauge/measure.hpp"
#include "kernels/runtime/launch.cuh"

namespace trajfield::cuda {

template void for_each(Stream&, std::int64_t, const gauge::MergeLines&);
template void for_each_team(Stream&, std::int64_t, const gauge::PlaceLines&);

}  // namespace trajfield::cuda

namespace trajfield::gauge::cuda_kernels {
namespace {

using cuda::warp_size;

/// A warp takes a line.
template <class Observable>
struct TallyLine {
    Observable observable;
    std::int64_t first_line;
    Tally* tallies;

    __device__ void operator()(cuda::Warp warp, std::int64_t i) const {
        const Lattice& lattice = observable.field.lattice;
        Site site = line_start(lattice, first_line + i);
        Tally total;
        for (site[0] = warp.lane(); site[0] < lattice.dims[0]; site[0] += warp_size) {
            observable.add(total, observable.template at<OneSite>(site), site);
        }
        UNROLLED for (int term = 0; term < Tally::term_count; ++term) {
            UNROLLED for (int step = warp_size / 2; step > 0; step /= 2) {
                total.merge(term, __shfl_xor_sync(cuda::whole_warp, total[term], step));
            }
        }
        if (warp.leader()) tallies[i] = total;
    }
};

/// A block takes 32 sites of a plane, with a warp for each direction, so that the warps share their loads. Blocks go
/// through a few planes at all times before the next few, which keeps the neighbours in time in the L2 cache.
__global__ void __launch_bounds__(directions* warp_size, 3)
    advance_links(const FlowStage stage, unsigned blocks_a_plane, unsigned planes_together) {
    const auto& dims = stage.from.lattice.dims;
    const unsigned in_plane = blockIdx.x % blocks_a_plane * warp_size + threadIdx.x % warp_size;
    const unsigned plane = blockIdx.x / blocks_a_plane;
    const unsigned row = plane / planes_together;
    const Site site{static_cast<int>(in_plane % dims[0]), static_cast<int>(in_plane / dims[0]),
                    static_cast<int>(row / dims[3] * planes_together + plane % planes_together),
                    static_cast<int>(row % dims[3])};
    if (site[1] >= dims[1] || site[2] >= dims[2]) return;
    stage.advance<OneSite>(site, static_cast<int>(threadIdx.x / warp_size));
}

}  // namespace

template <class Observable>
void tally_lines(Stream& stream, const Observable& observable, Range lines, Tally* tallies) {
    cuda::for_each_team(stream, lines.size(), TallyLine<Observable>{observable, lines.begin, tallies});
}

template void tally_lines(Stream&, const Plaquettes&, Range, Tally*);
template void tally_lines(Stream&, const LinkHealth&, Range, Tally*);
template void tally_lines(Stream&, const Clovers&, Range, Tally*);
template void tally_lines(Stream&, const PolyakovLines&, Range, Tally*);

void run_stage(Stream& stream, const FlowStage& stage) {
    const auto& dims = stage.from.lattice.dims;
    const std::int64_t blocks_a_plane = ceil_div(std::int64_t{dims[0]} * dims[1], warp_size);
    const int planes_together = std::min(dims[2], 4);
    // No field that fits a card comes near the limit of 2^30 blocks.
    const std::int64_t blocks = blocks_a_plane * round_up(dims[2], planes_together) * dims[3];
    cuda::launch(stream, {blocks, directions * warp_size}, advance_links, stage, static_cast<unsigned>(blocks_a_plane),
                 static_cast<unsigned>(planes_together));
}

}  // namespace trajfield::gauge::cuda_kernels
