#pragma once

#include <spdlog/logger.h>

#include <atomic>
#include <exception>
#include <mutex>
#include <thread>

#include "lib/share/ranks.hpp"
#include "lib/share/transport.hpp"

namespace trajfield {

/// Makes many processes fail as one. A thread watches for notices: the first rank hears of the others' warnings and of
/// how each has ended, and they hear when it is time to end. A failure interrupts the run as a signal would.
class Ranks::Link {
public:
    Link(std::unique_ptr<Transport> transport, std::int64_t most_pending_bytes);
    ~Link();
    Link(const Link&) = delete;
    Link& operator=(const Link&) = delete;

    Transport::Place place() const { return place_; }
    std::int64_t sent_bytes() const { return sent_bytes_; }

    void send(int to, Bytes message);
    Bytes receive(int from);
    std::exception_ptr finish(const std::exception_ptr& failure);

private:
    void share_log();
    void notify(int to, const Bytes& notice);
    void watch();
    void hear(int from, const Bytes& notice);
    void stop(const std::exception_ptr& failure);

    template <class Ready>
    void wait_until(Ready ready);

    std::mutex mutex_;  ///< For the transport, and `failure_`.
    std::unique_ptr<Transport> transport_;
    Transport::Place place_;
    std::int64_t most_pending_bytes_;
    std::int64_t sent_bytes_ = 0;
    /// For the watcher: a pipeline may swap the default one to collect warnings.
    std::shared_ptr<spdlog::logger> log_;

    std::exception_ptr failure_;  ///< The first that another rank has had.
    std::atomic<bool> stopped_ = false;
    std::atomic<int> ended_ranks_ = 0;
    std::atomic<bool> closing_ = false;
    std::thread watcher_;
};

}  // namespace trajfield
