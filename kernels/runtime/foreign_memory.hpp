#pragma once

#include <cstdint>

struct CUstream_st;

namespace trajfield {

/// Copies from memory that another program owns, on the device or on the host, once the work queued on its CUDA stream
/// is done. Without a GPU the source can only be host memory.
void copy_to_host(void* host, const void* source, std::int64_t bytes, CUstream_st* stream);

}  // namespace trajfield
