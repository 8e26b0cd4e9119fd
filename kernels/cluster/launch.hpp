#pragma once

#include "kernels/cluster/values.hpp"
#include "kernels/cluster/verdicts.hpp"
#include "kernels/runtime/stream.hpp"

namespace trajfield::cluster {

/// Queues one of this directory's functors for `count` items, with a thread or a team for each as it needs.
template <class Functor>
void launch(Stream& stream, std::int64_t count, const Functor& functor);

}  // namespace trajfield::cluster
