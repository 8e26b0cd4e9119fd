#include "kernels/runtime/foreign_memory.hpp"

#include <cstring>

#include "kernels/runtime/cuda_api.hpp"
#include "kernels/runtime/host_device.hpp"

namespace trajfield {

void copy_to_host(void* host, const void* source, std::int64_t bytes, [[maybe_unused]] CUstream_st* stream) {
    if constexpr (cuda_built) {
        if (cuda::copy_and_wait(host, source, bytes, stream)) return;
    }
    std::memcpy(host, source, static_cast<std::size_t>(bytes));
}

}  // namespace trajfield
