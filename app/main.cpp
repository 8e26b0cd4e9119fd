#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <new>

#include "app/command_line.hpp"
#include "kernels/runtime/error.hpp"
#include "kernels/runtime/interrupt.hpp"
#include "lib/io/output/output_file.hpp"

namespace trajfield::app {
namespace {

enum ExitCode { done = 0, failure = 1, bad_usage = 2 };

/// spdlog's own default is stdout, which is for data.
void log_to_stderr() {
    spdlog::set_default_logger(spdlog::stderr_logger_mt("trajfield"));
    spdlog::set_pattern("trajfield: %l: %v");
}

extern "C" void on_signal(int signal) {
    request_interrupt(signal);
    ::alarm(15);  // Ends a run that is stuck where it cannot notice.
}

void set_handler(int signal, void (*handler)(int)) {
    struct sigaction action{};
    action.sa_handler = handler;
    if (::sigaction(signal, &action, nullptr) != 0)
        throw Error("cannot handle signal {}: {}", signal, system_message());
}

/// A closed pipe and a size limit become errors of the write. A request to stop unwinds the run, which removes its
/// temporary files.
void handle_signals() {
    for (const int signal : {SIGPIPE, SIGXFSZ}) set_handler(signal, SIG_IGN);
    for (const int signal : {SIGHUP, SIGINT, SIGTERM, SIGUSR1, SIGXCPU}) {
        struct sigaction inherited{};
        const bool ignored = ::sigaction(signal, nullptr, &inherited) == 0 && inherited.sa_handler == SIG_IGN;
        if (!ignored) set_handler(signal, on_signal);  // nohup relies on this.
    }
}

void run(const std::vector<std::string>& words) {
    Request request = parse_command_line(words);
    if (!request.run) {
        io::OutputFile out("-");
        out.write(request.text);
        out.commit();
        return;
    }
    const int level = std::clamp(SPDLOG_LEVEL_INFO - request.verbosity, SPDLOG_LEVEL_DEBUG, SPDLOG_LEVEL_ERROR);
    spdlog::set_level(static_cast<spdlog::level::level_enum>(level));
    Context context(std::move(request.settings));
    request.run(context);
    if (request.timings) static_cast<void>(std::fputs(context.report().c_str(), stderr));
}

/// The one place where errors become messages and exit codes.
int run_and_report(int argc, char** argv) {
    log_to_stderr();
    try {
        handle_signals();
        run({argv + std::min(argc, 1), argv + argc});
        return done;
    } catch (const io::PipeClosed&) {
        return done;
    } catch (const Interrupted& stop) {
        // Dying of the signal tells a shell to stop its script too.
        set_handler(stop.signal(), SIG_DFL);
        static_cast<void>(std::raise(stop.signal()));
    } catch (const UsageError& error) {
        spdlog::error("{}", error.what());
        return bad_usage;
    } catch (const std::bad_alloc&) {
        spdlog::error("out of memory; lower --memory, or ask the batch system for more");
    } catch (const std::exception& error) {
        spdlog::error("{}", error.what());
    }
    return failure;
}

}  // namespace
}  // namespace trajfield::app

int main(int argc, char** argv) {
    try {
        return trajfield::app::run_and_report(argc, argv);
    } catch (...) {
        return trajfield::app::failure;  // The log itself has failed.
    }
}
