add_library(trajfield_kernels STATIC
  runtime/interrupt.cpp
  runtime/thread_pool.cpp)
target_include_directories(trajfield_kernels PUBLIC "${PROJECT_SOURCE_DIR}")
target_link_libraries(trajfield_kernels PUBLIC fmt::fmt Threads::Threads)
