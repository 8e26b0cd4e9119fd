#include "lib/run/progress.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <utility>

namespace trajfield {
namespace {

constexpr const char* clear_line = "\r\x1b[K";

std::string format_duration(double seconds) {
    const auto whole = static_cast<std::int64_t>(std::ceil(seconds));
    if (whole < 3600) return fmt::format("{}:{:02}", whole / 60, whole % 60);
    return fmt::format("{}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60);
}

/// A terminal that has gone away is no reason to stop the work.
void draw(const std::string& text) {
    static_cast<void>(std::fputs(text.c_str(), stderr));
}

}  // namespace

Progress::Progress(Style style, std::string activity, double total, std::string unit)
    : style_(style),
      activity_(std::move(activity)),
      unit_(std::move(unit)),
      total_(total),
      next_report_seconds_(style == Style::bar ? 0.5 : 10) {}

Progress::~Progress() {
    if (drawn_) static_cast<void>(std::fputs(clear_line, stderr));
}

std::string Progress::status(double elapsed_seconds) const {
    const double rate = done_ / elapsed_seconds;
    const double total = std::max(total_, done_);  // It may have been an estimate.
    return fmt::format("{:.0f} %, {}{}/s, {} left", std::floor(100 * done_ / total), format_rate(rate), unit_,
                       format_duration((total - done_) / rate));
}

void Progress::advance(double amount) {
    done_ = std::min(total_, done_ + amount);
    const double elapsed = watch_.seconds();
    if (style_ == Style::silent || elapsed < next_report_seconds_ || done_ <= 0) return;
    if (style_ == Style::lines) {
        spdlog::info("{}: {}", activity_, status(elapsed));
        // Ever rarer, so that the log of a long job stays short.
        next_report_seconds_ = elapsed + std::clamp(elapsed / 2, 10.0, 600.0);
        return;
    }
    constexpr int width = 24;
    const std::string filled(static_cast<std::size_t>(width * done_ / total_), '#');
    draw(fmt::format("{}{} [{:<{}}] {}", clear_line, activity_, filled, width, status(elapsed)));
    drawn_ = true;
    next_report_seconds_ = elapsed + 0.2;
}

}  // namespace trajfield
