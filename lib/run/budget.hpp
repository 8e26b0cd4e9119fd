#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>

namespace trajfield {

/// The bytes that a plan may still hand out. Where the device computes in host memory the two are one account, so a
/// plan is written once for both back ends.
class Budget {
public:
    Budget(std::int64_t host, std::optional<std::int64_t> device) : host_(host), device_(device) {}

    std::int64_t host() const { return host_; }
    std::int64_t device() const { return device_.value_or(host_); }

    /// For buffers that have both sides.
    std::int64_t mirrored() const { return std::min(host(), device()); }

    void take_host(std::int64_t bytes) { host_ -= bytes; }
    void take_device(std::int64_t bytes) { (device_ ? *device_ : host_) -= bytes; }

    void take_mirrored(std::int64_t bytes) {
        take_host(bytes);
        if (device_) take_device(bytes);
    }

    bool overdrawn() const { return mirrored() < 0; }

    /// The option that would help most.
    const char* tighter_option() const { return device() < host() ? "--device-memory" : "--memory"; }

private:
    std::int64_t host_;
    std::optional<std::int64_t> device_;
};

}  // namespace trajfield
