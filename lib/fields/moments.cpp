#include "lib/fields/moments.hpp"

#include <algorithm>

namespace trajfield::fields {
namespace {

constexpr std::int64_t moments_header = 2;

}  // namespace

Moments::Moments(const Graph& graph, const std::vector<Id>& roots, Held& held) : held_(held) {
    const std::vector<Id> wanted = graph.reach(roots);
    int means = 0;
    for (Id id = 0; id < graph.size(); ++id) {
        const Node& node = graph[id];
        if (node.kind != Kind::statistic) continue;
        const bool is_mean = node.operands.size() == 2;
        means += is_mean ? 1 : 0;
        if (!std::ranges::binary_search(wanted, id)) continue;
        if (is_mean) {
            series_.push_back(
                {fmt::format("moments/{}", means - 1), {0, node.shape ? point_count(*node.shape) : 1}, id});
        } else {
            std::ranges::find(series_, node.operands[2], &Series::mean)->variance = id;
        }
    }
}

void Moments::give(const RecordSink& sink) const {
    for (const Series& series : series_) {
        if (count_of(series) == 0) continue;
        for_each_piece(series.points, io::Store<double>::piece_values, [&](Range points) {
            std::vector values{static_cast<double>(count_of(series)),
                               static_cast<double>(held_.number(series.mean).non_finite)};
            std::ranges::copy(held_.statistic(series.mean, points), std::back_inserter(values));
            if (series.variance)
                std::ranges::copy(held_.statistic(*series.variance, points), std::back_inserter(values));
            sink({series.name, points, std::as_bytes(std::span(values))});
        });
    }
}

/// By the formulas of Chan, Golub and LeVeque (1979).
void Moments::add(const Record& record) {
    const auto series = std::ranges::find(series_, record.name, &Series::name);
    if (series == series_.end() || !series->points.contains(record.range) || record.range.empty()) record.refuse();
    const Range points = record.range;
    const auto values =
        record.values<double>(moments_header + points.size() * (series->variance ? 2 : 1), series->points);
    if (!(values[0] >= 1 && values[0] < 0x1p53 && values[1] >= 0 && values[1] < 0x1p62)) record.refuse();
    const std::int64_t non_finite =
        std::max(held_.number(series->mean).non_finite, static_cast<std::int64_t>(values[1]));
    const bool is_first = count_of(*series) == 0;
    const double share = values[0] / (values[0] + static_cast<double>(count_of(*series)));

    std::vector<double> means = held_.statistic(series->mean, points);
    const auto other_means = values.subspan(moments_header, points.size());
    if (const std::optional<Id> variance = series->variance) {
        std::vector<double> own = held_.statistic(*variance, points);
        const auto others = values.last(points.size());
        for (std::size_t i = 0; i < own.size(); ++i) {
            const double gap = other_means[i] - means[i];
            own[i] = is_first ? others[i] : (1 - share) * (own[i] + share * gap * gap) + share * others[i];
        }
        held_.set_statistic(*variance, points, own, non_finite);
    }
    for (std::size_t i = 0; i < means.size(); ++i)
        means[i] = is_first ? other_means[i] : means[i] + share * (other_means[i] - means[i]);
    held_.set_statistic(series->mean, points, means, non_finite);

    if (points.end < series->points.end) return;
    series->added_count += static_cast<std::int64_t>(values[0]);
    const std::int64_t before = std::exchange(most_added_, std::max(most_added_, series->added_count));
    held_.set_seen_count(held_.seen_count() + most_added_ - before);
}

void Moments::check_complete() const {
    for (const Series& series : series_) {
        if (!series.points.empty() && count_of(series) != held_.distinct_count()) Record{series.name, {}, {}}.refuse();
    }
}

}  // namespace trajfield::fields
