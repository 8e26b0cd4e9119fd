#pragma once

#include <exception>

namespace trajfield {

/// Unwinds a run that a signal has stopped, so that its temporary files go with it.
class Interrupted : public std::exception {
public:
    explicit Interrupted(int signal) : signal_(signal) {}
    int signal() const { return signal_; }
    const char* what() const noexcept override { return "stopped by a signal"; }

private:
    int signal_;
};

/// Asks the run to stop; 0 withdraws the request. Safe in a signal handler.
void request_interrupt(int signal) noexcept;

/// Throws `Interrupted` once a stop has been requested. Long loops and waits call it several times a second.
void check_interrupt();

/// Whether a checkpoint answers this signal.
bool is_resumable_stop(int signal) noexcept;

/// While one lives, `check_interrupt` lets those signals pass, so that the run can reach a point where it can be saved.
class DeferredStop {
public:
    DeferredStop();
    ~DeferredStop();
    DeferredStop(const DeferredStop&) = delete;
    DeferredStop& operator=(const DeferredStop&) = delete;

    static bool requested();
};

}  // namespace trajfield
