#include "kernels/pme/dumps.hpp"
#include "kernels/pme/influence.hpp"
#include "kernels/pme/probes.hpp"
#include "kernels/runtime/launch.cuh"

namespace trajfield::cuda {

template void for_each_team(Stream&, std::int64_t, const pme::AddPartialSums&);

#define INSTANTIATE(Real)                                                              \
    template void for_each(Stream&, std::int64_t, const pme::AddGrids<Real>&);         \
    template void for_each(Stream&, std::int64_t, const pme::AddResampled<Real>&);     \
    template void for_each(Stream&, std::int64_t, const pme::CopyMeans<Real>&);        \
    template void for_each(Stream&, std::int64_t, const pme::MeanSpectrum<Real>&);     \
    template void for_each(Stream&, std::int64_t, const pme::NamdGrid<Real>&);         \
    template void for_each(Stream&, std::int64_t, const pme::NamdSpectrum<Real>&);     \
    template void for_each_team(Stream&, std::int64_t, const pme::AddSpectra<Real>&);  \
    template void for_each_team(Stream&, std::int64_t, const pme::NodeSpectra<Real>&); \
    template void for_each_team(Stream&, std::int64_t, const pme::Probe<Real>&);       \
    template void for_each_team(Stream&, std::int64_t, const pme::Solve<Real, 1>&);    \
    template void for_each_team(Stream&, std::int64_t, const pme::Solve<Real, 7>&)

INSTANTIATE(float);
INSTANTIATE(double);

}  // namespace trajfield::cuda
