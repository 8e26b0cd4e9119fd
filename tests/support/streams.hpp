#pragma once

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <string>

#include "kernels/runtime/error.hpp"

namespace trajfield::test {

/// Ignores a signal, as the command does, while it lives.
class IgnoredSignal {
public:
    explicit IgnoredSignal(int signal) : signal_(signal), handler_(std::signal(signal, SIG_IGN)) {}
    ~IgnoredSignal() { std::signal(signal_, handler_); }

private:
    int signal_;
    void (*handler_)(int);
};

/// Stands in for a full disk: no file can grow past `bytes` while it lives.
class FileSizeLimit {
public:
    explicit FileSizeLimit(rlim_t bytes) {
        if (::getrlimit(RLIMIT_FSIZE, &before_) != 0) throw Error("getrlimit: {}", system_message());
        const rlimit limit{bytes, before_.rlim_max};
        if (::setrlimit(RLIMIT_FSIZE, &limit) != 0) throw Error("setrlimit: {}", system_message());
    }
    ~FileSizeLimit() { ::setrlimit(RLIMIT_FSIZE, &before_); }

private:
    IgnoredSignal ignored_{SIGXFSZ};
    rlimit before_{};
};

/// A pipe such as a shell hands over for `>(command)`.
class Pipe {
public:
    Pipe() {
        if (::pipe(ends_.data()) != 0) throw Error("pipe: {}", system_message());
    }
    ~Pipe() {
        for (const int end : ends_) {
            if (end >= 0) ::close(end);
        }
    }

    std::string path() const { return fmt::format("/dev/fd/{}", ends_[1]); }
    void close_reader() { ::close(std::exchange(ends_[0], -1)); }

private:
    IgnoredSignal ignored_{SIGPIPE};
    std::array<int, 2> ends_{};
};

}  // namespace trajfield::test
