#include "lib/fields/inputs/time_weights.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <filesystem>
#include <functional>
#include <numeric>
#include <set>
#include <span>

#include "kernels/runtime/error.hpp"

namespace trajfield::fields {
namespace {

using Weights = std::vector<std::int64_t>;

template <class T>
std::vector<double> gaps_between(const std::vector<T>& values) {
    std::vector<double> gaps;
    for (std::size_t n = 1; n < values.size(); ++n) gaps.push_back(static_cast<double>(values[n] - values[n - 1]));
    return gaps;
}

double median_of(std::vector<double> values) {
    std::ranges::sort(values);
    return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

template <class T>
bool rises(const std::vector<T>& values) {
    return std::ranges::adjacent_find(values, std::greater_equal()) == values.end();
}

/// Allows 5 %, because the time step may adapt to the flow. `b` is positive.
bool are_proportional(std::span<const double> a, std::span<const double> b) {
    const double ratio = a[0] / b[0];
    return std::ranges::equal(a, b, [&](double x, double y) { return std::abs(x / y - ratio) <= 0.05 * ratio; });
}

/// Scales by a power of two, which keeps simple ratios exact.
Weights as_whole_numbers(const std::vector<double>& shares) {
    const double total = std::accumulate(shares.begin(), shares.end(), 0.0);
    Weights weights;
    for (const double share : shares) weights.push_back(std::llround(std::ldexp(share, 51 - std::ilogb(total))));
    return weights;
}

/// The prefixes of Nek5000's `avg_all` and of nekRS's `tavg`.
bool is_named_as_average(const std::string& path) {
    const std::string name = std::filesystem::path(path).filename();
    return std::ranges::any_of(std::array{"avg", "rms", "rm2", "tavg", "ust"},
                               [&](const char* prefix) { return name.starts_with(prefix); });
}

/// In an average file, the header's time is the length of the window that was averaged.
bool holds_averages(const Timeline& timeline) {
    const auto& [count, times, steps, first_file] = timeline;
    const auto [least, most] = std::ranges::minmax(times);
    if (steps.empty() || least < 0 || most == 0 || (least == 0 && rises(times))) return false;
    const std::vector<double> step_gaps = gaps_between(steps);
    if (!is_named_as_average(first_file)) {
        // Under any name, a time that does not rise but follows the steps since the last file is no clock.
        return count > 2 && least > 0 && !rises(times) && std::ranges::min(step_gaps) > 1 &&
               times[1] <= 1.05 * times[0] && are_proportional(std::span(times).subspan(1), step_gaps);
    }
    const std::vector<double> gaps = gaps_between(times);
    const bool is_like_clock = count > 2 && rises(times) && times.back() > 1.05 * times.front() &&
                               are_proportional(gaps, rises(steps) ? step_gaps : std::vector(gaps.size(), 1.0));
    if (!is_like_clock) return true;
    throw InputError(
        "'{}' is named like an average file, but the times rise as a clock's do, from {} to {}; give --time-weights "
        "header if each is the length of a window of its own, or equal if these are snapshots. If each file averages "
        "from the start of the run, use the last alone",
        first_file, times.front(), times.back());
}

Weights weigh_by_header(const std::vector<double>& times) {
    if (times.empty() || std::ranges::min(times) < 0 || std::ranges::max(times) == 0) {
        throw InputError(
            "--time-weights header takes each snapshot's time for the length of its window, but {}; give auto or equal",
            times.empty() ? "the inputs have no times" : "those are negative or all 0");
    }
    return std::ranges::min(times) == std::ranges::max(times) ? Weights(times.size(), 1) : as_whole_numbers(times);
}

/// Whether the steps differ by no more than the rounding of the times, which a header has to 13 digits.
bool are_even(const std::vector<double>& sorted_times, const std::vector<double>& gaps, double median) {
    const auto is_single = [](double time) { return std::abs(time) < 1e38 && time == static_cast<float>(time); };
    const double largest = std::max(-sorted_times.front(), sorted_times.back());
    const double rounding = largest * (std::ranges::all_of(sorted_times, is_single) ? 0x1p-22 : 2e-12);
    return std::ranges::all_of(gaps,
                               [&](double gap) { return std::abs(gap - median) <= std::min(rounding, median / 100); });
}

Weights weigh_by_clock(const std::vector<double>& times) {
    const std::int64_t count = std::ssize(times);
    Weights weights = first_of_each_time(times, count);
    const std::set<double> distinct(times.begin(), times.end());
    const std::vector<double> sorted(distinct.begin(), distinct.end());
    if (const std::int64_t repeats = count - std::ssize(sorted); repeats > 0) {
        const auto first = std::ranges::find(weights, 0) - weights.begin();
        if (2 * repeats >= count) {
            throw InputError(
                "{} of the {} snapshots repeat an earlier time, as snapshot {} does {}, which is too many for the "
                "overlap of a restart; give --time-weights equal to count them all alike, or header if the times are "
                "the lengths of windows, or leave the repeats out",
                repeats, count, first, times[first]);
        }
        spdlog::warn("snapshot {} repeats the time {}{}; time statistics take only the first snapshot of each time",
                     first, times[first], repeats > 1 ? fmt::format(", and {} more repeat theirs", repeats - 1) : "");
    }
    std::vector<double> gaps = gaps_between(sorted);
    const double median = median_of(gaps);
    if (are_even(sorted, gaps, median)) return weights;
    spdlog::info(
        "the steps in time are uneven, from {:.6g} to {:.6g}, so each snapshot weighs as the time nearest to it",
        std::ranges::min(gaps), std::ranges::max(gaps));
    gaps.insert(gaps.begin(), median);
    gaps.push_back(median);
    std::vector<double> shares(count);
    for (std::int64_t n = 0; n < count; ++n) {
        const auto place = std::ranges::lower_bound(sorted, times[n]) - sorted.begin();
        if (weights[n] > 0) shares[n] = (gaps[place] + gaps[place + 1]) / 2;
    }
    return as_whole_numbers(shares);
}

}  // namespace

Weights weigh_snapshots(const Timeline& timeline, TimeWeighting weighting) {
    const std::vector<double>& times = timeline.times;
    if (weighting == TimeWeighting::equal || timeline.count == 1) return Weights(timeline.count, 1);
    const auto bad = std::ranges::find_if(times, [](double time) { return !(std::abs(time) < 1e290); });
    if (bad != times.end()) {
        throw InputError("snapshot {} has the time {}, so it cannot be weighed; give --time-weights equal",
                         bad - times.begin(), *bad);
    }
    if (weighting == TimeWeighting::header) return weigh_by_header(times);
    if (times.empty()) return Weights(timeline.count, 1);
    if (holds_averages(timeline)) {
        spdlog::info("'{}' and the rest are averages, so each weighs as the length of its window, which is its time",
                     timeline.first_file);
        return weigh_by_header(times);
    }
    if (std::ranges::min(times) < std::ranges::max(times)) return weigh_by_clock(times);
    spdlog::info("all snapshots have the time {}, so they weigh the same", times.front());
    return Weights(timeline.count, 1);
}

Weights first_of_each_time(const std::vector<double>& times, std::int64_t count) {
    Weights weights(count, 1);
    std::set<double> seen;
    for (std::size_t n = 0; n < times.size(); ++n)
        weights[n] = std::isnan(times[n]) || seen.insert(times[n]).second ? 1 : 0;
    return weights;
}

std::size_t first_unpaired(const std::vector<double>& times, const std::vector<double>& other) {
    const auto tells_nothing = [](const std::vector<double>& it) {
        return std::ranges::min(it) == std::ranges::max(it);
    };
    if (tells_nothing(times) || tells_nothing(other)) return times.size();
    // Runs whose step adapts write at slightly different times.
    std::vector<double> gaps = gaps_between(times);
    std::erase_if(gaps, [](double gap) { return !(gap > 0); });
    const double slack = gaps.empty() ? 0 : median_of(gaps) / 10;
    const auto agree = [&](double a, double b) { return !(std::abs(a - b) > std::max(slack, 1e-6 * std::abs(a))); };
    return std::ranges::mismatch(times, other, agree).in1 - times.begin();
}

}  // namespace trajfield::fields
