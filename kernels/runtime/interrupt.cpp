#include "kernels/runtime/interrupt.hpp"

#include <atomic>

namespace trajfield {
namespace {
std::atomic<int> pending_signal{0};
}

void request_interrupt(int signal) noexcept {
    pending_signal.store(signal, std::memory_order_relaxed);
}

void check_interrupt() {
    if (const int signal = pending_signal.load(std::memory_order_relaxed)) throw Interrupted(signal);
}

}  // namespace trajfield
