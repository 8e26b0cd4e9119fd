#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "kernels/runtime/stream.hpp"

/// Kernels that are compiled while the program runs. All of this throws in a build without CUDA.
namespace trajfield {

/// For `Context::start_device`. Throws if NVRTC is not installed.
void load_nvrtc();

/// Machine code for a card (90 for 9.0), or PTX if NVRTC does not know that card. Needs no GPU. Products and sums are
/// not fused, so that they round as they are written.
std::string compile_cuda(const std::string& source, int compute_capability);

/// A kernel of one argument, loaded on a stream's device.
class CudaFunction {
public:
    CudaFunction(const Stream& stream, const std::string& image, const char* name);

    /// Queues it, on any stream of that device and from any thread.
    void launch(Stream& stream, std::int64_t blocks, int threads, void* argument) const;

private:
    std::shared_ptr<void> module_;
    void* function_ = nullptr;
};

}  // namespace trajfield
