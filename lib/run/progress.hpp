#pragma once

#include <cstdint>
#include <string>

#include "lib/run/timings.hpp"

namespace trajfield {

/// The share done, the rate and the time left, on stderr. A short job shows nothing.
class Progress {
public:
    enum class Style { silent, bar, lines };

    Progress(Style style, std::string activity, double total, std::string unit);
    ~Progress();
    Progress(const Progress&) = delete;
    Progress& operator=(const Progress&) = delete;

    void advance(double amount);

    /// Only this share of the total is still to do here; the rest is done elsewhere, or was done before.
    void keep_share(double share) { total_ *= share; }

    /// "42 %, 1.20 Gpairs/s, 1:05 left"
    std::string status(double elapsed_seconds) const;

    const std::string& unit() const { return unit_; }

private:
    Style style_;
    std::string activity_;
    std::string unit_;
    double total_;
    double done_ = 0;
    Stopwatch watch_;
    double next_report_seconds_;
    bool drawn_ = false;
};

}  // namespace trajfield
