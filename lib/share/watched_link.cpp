#include "lib/share/watched_link.hpp"

#include <spdlog/sinks/sink.h>
#include <spdlog/spdlog.h>

#include <chrono>
#include <cstdlib>
#include <set>

#include "kernels/runtime/interrupt.hpp"
#include "lib/base/warnings.hpp"
#include "lib/run/timings.hpp"
#include "lib/share/record_stream.hpp"

namespace trajfield {
namespace {

using Queue = Transport::Queue;
using std::chrono::microseconds;

/// Stands for a signal's number when it is another rank that stops this one.
constexpr int stop_by_another_rank = -1;

/// How long a rank has to notice that the run is over. One that is stuck is then ended by force.
constexpr double ending_seconds = 30;

Transport::Bytes notice_of(const std::exception_ptr& failure) {
    const auto notice = [](std::string_view kind, std::string_view text = {}, int signal = 0) {
        return encode_record(text_record(kind, text, {0, signal}), false);
    };
    try {
        if (failure) std::rethrow_exception(failure);
        return notice("done");
    } catch (const Interrupted& stop) {
        return notice("signal", {}, stop.signal());
    } catch (const UsageError& error) {
        return notice("usage", error.what());
    } catch (const BudgetError& error) {
        return notice("budget", error.what());
    } catch (const std::bad_alloc&) {
        return notice("memory");
    } catch (const std::exception& error) {
        return notice("error", error.what());
    }
}

std::exception_ptr failure_in(const Record& notice, int rank) {
    if (notice.name == "signal") return std::make_exception_ptr(Interrupted(static_cast<int>(notice.range.end)));
    if (notice.name == "usage") return std::make_exception_ptr(UsageError("{}", text_of(notice)));
    if (notice.name == "budget") return std::make_exception_ptr(BudgetError("rank {}: {}", rank, text_of(notice)));
    if (notice.name == "memory") return std::make_exception_ptr(std::bad_alloc());
    return std::make_exception_ptr(Error("rank {}: {}", rank, text_of(notice)));
}

bool is_stop_by_another_rank(const std::exception_ptr& failure) {
    const Transport::Bytes notice = notice_of(failure);
    return decode_record(notice).range.end == stop_by_another_rank;
}

}  // namespace

WatchedLink::WatchedLink(std::unique_ptr<Transport> transport, std::int64_t most_pending_bytes)
    : transport_(std::move(transport)), place_(transport_->place()), most_pending_bytes_(most_pending_bytes) {
    share_log();
    watcher_ = std::thread([this] { watch(); });
}

/// All ranks read the same headers, and so have the same warnings; but each may meet a fault in its own frames.
void WatchedLink::share_log() {
    log_ = spdlog::default_logger();
    std::vector<spdlog::sink_ptr>& sinks = log_->sinks();
    const auto print_once = [sink = sinks.front(), said = std::set<std::string>()](const auto& line,
                                                                                   const std::string& text) mutable {
        if (line.level < spdlog::level::warn || said.insert(text).second) sink->log(line);
    };
    const auto pass_on = [this](const auto& line, const std::string& text) {
        if (line.level >= spdlog::level::warn)
            notify(0, encode_record(text_record("log", text, {0, line.level}), false));
    };
    sinks = {make_log_sink(place_.index == 0 ? LogReceiver(print_once) : pass_on)};
}

WatchedLink::~WatchedLink() {
    closing_ = true;
    watcher_.join();
    if (place_.index > 0) log_->sinks().clear();
    try {
        for (const Stopwatch watch; watch.seconds() < ending_seconds; std::this_thread::sleep_for(microseconds(200))) {
            if (transport_->close()) return;
        }
    } catch (const std::exception& error) {
        spdlog::debug("{}", error.what());
    }
    transport_->abort(EXIT_FAILURE);
}

void WatchedLink::notify(int to, const Bytes& notice) {
    const std::lock_guard lock(mutex_);
    transport_->post(to, Queue::notices, notice);
}

void WatchedLink::stop(const std::exception_ptr& failure) {
    const std::lock_guard lock(mutex_);
    if (!failure_) failure_ = failure;
    stopped_ = true;
    request_interrupt(stop_by_another_rank);
}

void WatchedLink::hear(int from, const Bytes& notice) {
    const Record record = decode_record(notice);
    if (record.name == "log")
        return log_->log(static_cast<spdlog::level::level_enum>(record.range.end), "{}", text_of(record));
    if (record.name != "done") stop(record.name == "end" ? nullptr : failure_in(record, from));
    ++ended_ranks_;
}

void WatchedLink::watch() {
    const Range others = place_.index == 0 ? Range{1, place_.count} : Range{0, 1};
    try {
        while (!closing_) {
            bool busy = false;
            for (int other = static_cast<int>(others.begin); other < others.end; ++other) {
                std::unique_lock lock(mutex_);
                const std::optional<Bytes> notice = transport_->poll(other, Queue::notices);
                // A network may need its sender's help to move a large message.
                busy = busy || notice || transport_->pending_bytes() > 0;
                lock.unlock();
                if (notice) hear(other, *notice);
            }
            std::this_thread::sleep_for(microseconds(busy ? 500 : 10'000));
        }
    } catch (...) {
        stop(std::current_exception());
    }
}

/// Answers mostly come at once; a long wait leaves the core to others.
template <class Ready>
void WatchedLink::wait_until(Ready ready) {
    for (const Stopwatch watch;;) {
        check_interrupt();
        if (stopped_) throw Interrupted(stop_by_another_rank);
        if (const std::lock_guard lock(mutex_); ready()) return;
        const auto pause = microseconds(static_cast<int>(std::min(watch.seconds() / 16, 1e-3) * 1e6));
        pause < microseconds(20) ? std::this_thread::yield() : std::this_thread::sleep_for(pause);
    }
}

void WatchedLink::send(int to, Bytes message) {
    const std::int64_t bytes = std::ssize(message);
    wait_until([&] {
        if (const std::int64_t pending = transport_->pending_bytes();
            pending > 0 && pending + bytes > most_pending_bytes_)
            return false;
        transport_->post(to, Queue::data, std::move(message));
        return true;
    });
    sent_bytes_ += bytes;
}

Ranks::Bytes WatchedLink::receive(int from) {
    std::optional<Bytes> message;
    wait_until([&] { return (message = transport_->poll(from, Queue::data)).has_value(); });
    return std::move(message).value_or(Bytes());
}

std::exception_ptr WatchedLink::finish(const std::exception_ptr& failure) {
    const auto wait_while = [](auto waiting) {
        while (waiting()) std::this_thread::sleep_for(microseconds(200));
    };
    const bool is_own = failure && !is_stop_by_another_rank(failure);
    if (place_.index > 0) {
        if (is_own || !failure) notify(0, notice_of(failure));
        wait_while([&] { return !stopped_; });
        return nullptr;
    }
    if (!failure) wait_while([&] { return !stopped_ && ended_ranks_ < place_.count - 1; });
    std::unique_lock lock(mutex_);
    std::exception_ptr reported = is_own ? failure : failure_;
    lock.unlock();
    for (int rank = 1; rank < place_.count; ++rank) notify(rank, encode_record({"end", {}, {}}, false));
    return reported;
}

}  // namespace trajfield
