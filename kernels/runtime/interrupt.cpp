#include "kernels/runtime/interrupt.hpp"

#include <atomic>
#include <csignal>

namespace trajfield {
namespace {
std::atomic<int> pending_signal{0};
std::atomic<int> deferrals{0};
}  // namespace

void request_interrupt(int signal) noexcept {
    pending_signal.store(signal, std::memory_order_relaxed);
}

void check_interrupt() {
    const int signal = pending_signal.load(std::memory_order_relaxed);
    if (signal != 0 && !(is_resumable_stop(signal) && deferrals > 0)) throw Interrupted(signal);
}

bool is_resumable_stop(int signal) noexcept {
    return signal == SIGTERM || signal == SIGUSR1;
}

DeferredStop::DeferredStop() {
    ++deferrals;
}

DeferredStop::~DeferredStop() {
    --deferrals;
}

bool DeferredStop::requested() {
    return is_resumable_stop(pending_signal.load(std::memory_order_relaxed));
}

}  // namespace trajfield
