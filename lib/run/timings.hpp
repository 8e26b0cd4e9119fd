#pragma once

#include <chrono>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

namespace trajfield {

class Stopwatch {
public:
    double seconds() const { return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count(); }

private:
    std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

/// "2.40 G", to go before a unit.
std::string format_rate(double per_second);

/// How long each stage of a run was busy, and how much it got through. Any thread may add to it.
class Timings {
public:
    void add(std::string_view stage, double seconds, double amount = 0, std::string_view unit = "");

    /// A line for each stage, in order of first appearance, and one for the whole run so far.
    std::string report() const;

private:
    struct Stage {
        std::string name;
        std::string unit;
        double seconds = 0;
        double amount = 0;
    };

    Stopwatch total_;
    mutable std::mutex mutex_;
    std::vector<Stage> stages_;
};

}  // namespace trajfield
