// Starts CUDA as the command does, and does nothing: what no command on a GPU can undercut.

#include <cuda_runtime_api.h>

#include <cstdlib>

int main() {
    if (::setenv("CUDA_DEVICE_MAX_CONNECTIONS", "1", 0) != 0) return 1;
    return cudaFree(nullptr) == cudaSuccess ? 0 : 1;
}
