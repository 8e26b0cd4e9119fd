#include "kernels/rmsd/fit_apart.hpp"
#include "kernels/rmsd/rows.hpp"
#include "kernels/rmsd/slab_sums.hpp"
#include "kernels/runtime/launch.cuh"

namespace trajfield::cuda {

template void for_each(Stream&, std::int64_t, const rmsd::FitPairsApart&);
template void for_each(Stream&, std::int64_t, const rmsd::SolveSummedPairs&);
template void for_each(Stream&, std::int64_t, const rmsd::SortNeighbors&);
template void for_each_team(Stream&, std::int64_t, const rmsd::MeasureDoubtedPairs&);
template void for_each_team(Stream&, std::int64_t, const rmsd::MeasureFrames&);
template void for_each_team(Stream&, std::int64_t, const rmsd::OfferNeighbors&);
template void for_each_team(Stream&, std::int64_t, const rmsd::PackRows&);

}  // namespace trajfield::cuda
