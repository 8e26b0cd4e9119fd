// Starts CUDA and does nothing: what no command on a GPU can undercut.

#include <cuda_runtime_api.h>

int main() {
    return cudaFree(nullptr) == cudaSuccess ? 0 : 1;
}
