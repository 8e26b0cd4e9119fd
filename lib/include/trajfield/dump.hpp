#pragma once

#include <cstdint>

// CUDA's own names, so that this header serves with or without CUDA's: `cudaStream_t` is `CUstream_st*`.
struct float2;
struct CUstream_st;

// These write what NAMD's functions of the same names do: one value a line, and no header. The file appears whole or
// not at all; "-" is standard output. Any failure throws `std::runtime_error`.

/// Writes `size` lines of `%f`, once the work queued on `stream` is done. `d_data` may be device or host memory.
[[gnu::visibility("default")]] void writeRealToDisk(const float* d_data, std::int64_t size, const char* filename,
                                                    CUstream_st* stream);

/// The same with `%f %f`: the real and the imaginary part.
[[gnu::visibility("default")]] void writeComplexToDisk(const float2* d_data, std::int64_t size, const char* filename,
                                                       CUstream_st* stream);

/// The same from host memory, without starting CUDA.
[[gnu::visibility("default")]] void writeHostComplexToDisk(const float2* h_data, std::int64_t size,
                                                           const char* filename);
