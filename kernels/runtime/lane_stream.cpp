#include "kernels/runtime/lane_stream.hpp"

#if TRAJFIELD_HAS_CUDA
#include <cuda_runtime_api.h>
#endif

#include "kernels/runtime/cuda_api.hpp"

namespace trajfield {

Stream lane_stream(const Stream& stream, ThreadPool& alone) {
    if (stream.gpu()) return stream.sibling();
    Stream lane = Stream::cpu(alone);
    lane.restrict_to(stream.isa());
    return lane;
}

void wait_spinning([[maybe_unused]] Stream& stream) {
#if TRAJFIELD_HAS_CUDA
    if (!stream.gpu()) return;
    cuda::check(cudaSetDevice(stream.gpu()->index), "start");
    cuda::check(cudaStreamSynchronize(stream.native()), "finish its work");
#endif
}

}  // namespace trajfield
