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

}  // namespace trajfield
