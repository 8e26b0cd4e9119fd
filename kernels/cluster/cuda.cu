#include "kernels/cluster/launch.hpp"
#include "kernels/runtime/launch.cuh"

namespace trajfield::cuda {

template void for_each(Stream&, std::int64_t, const cluster::BoundTiles&);
template void for_each(Stream&, std::int64_t, const cluster::CopyStored&);
template void for_each(Stream&, std::int64_t, const cluster::CountColumns&);
template void for_each(Stream&, std::int64_t, const cluster::CountRows&);
template void for_each(Stream&, std::int64_t, const cluster::FindExits&);
template void for_each(Stream&, std::int64_t, const cluster::JoinNear&);
template void for_each(Stream&, std::int64_t, const cluster::JudgeValues&);
template void for_each(Stream&, std::int64_t, const cluster::ListEdges&);
template void for_each(Stream&, std::int64_t, const cluster::SumColumns&);
template void for_each_team(Stream&, std::int64_t, const cluster::MeasurePairs&);
template void for_each_team(Stream&, std::int64_t, const cluster::SettleDoubts&);
template void for_each_team(Stream&, std::int64_t, const cluster::SumRows&);

}  // namespace trajfield::cuda
