add_library(trajfield_kernels STATIC
  rmsd/centring.cpp
  rmsd/cpu.cpp
  rmsd/pairwise.cpp
  rmsd/rows.cpp
  rmsd/slab_sums.cpp
  runtime/foreign_memory.cpp
  runtime/gpu.cpp
  runtime/interrupt.cpp
  runtime/stream.cpp
  runtime/thread_pool.cpp)
target_include_directories(trajfield_kernels PUBLIC "${PROJECT_SOURCE_DIR}")
target_link_libraries(trajfield_kernels PUBLIC fmt::fmt Threads::Threads)

# Only the kernels know whether CUDA is built. All other code compiles to the same objects with and without it.
target_compile_definitions(trajfield_kernels PRIVATE TRAJFIELD_HAS_CUDA=$<BOOL:${TRAJFIELD_HAS_CUDA}>)
target_compile_options(trajfield_kernels PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:-ffp-contract=fast>")

set(gpu_build "none")
if(TRAJFIELD_HAS_CUDA)
  target_sources(trajfield_kernels PRIVATE
    rmsd/cuda.cu
    rmsd/cuda_float16.cu
    rmsd/cuda_float64.cu
    rmsd/cuda_hopper.cu
    runtime/cuda.cu
    runtime/cuda_api.cpp)
  target_link_libraries(trajfield_kernels PRIVATE CUDA::cudart_static)
  list(JOIN CMAKE_CUDA_ARCHITECTURES " " cards)
  set(gpu_build "CUDA ${CUDAToolkit_VERSION} for ${cards}")
endif()
set_property(SOURCE runtime/gpu.cpp PROPERTY COMPILE_DEFINITIONS TRAJFIELD_GPU_BUILD="${gpu_build}")
