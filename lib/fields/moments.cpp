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
        if (node.kind != Kind::statistic || node.number == static_cast<int>(Moment::weight)) continue;
        const bool is_mean = node.number == static_cast<int>(Moment::mean);
        means += is_mean ? 1 : 0;
        if (!std::ranges::binary_search(wanted, id)) continue;
        if (is_mean) {
            series_.push_back(
                {fmt::format("moments/{}", means - 1), {0, node.shape ? point_count(*node.shape) : 1}, id});
            if (node.operands.size() == 3) series_.back().weights = node.operands[2];
        } else {
            std::ranges::find(series_, node.operands[2], &Series::mean)->variance = id;
        }
    }
}

void Moments::give(const RecordSink& sink) const {
    for (const Series& series : series_) {
        if (weight_of(series) == 0) continue;
        for_each_piece(series.points, io::Store<double>::piece_values, [&](Range points) {
            std::vector values{static_cast<double>(weight_of(series)),
                               static_cast<double>(held_.number(series.mean).non_finite)};
            std::ranges::copy(held_.statistic(series.mean, points), std::back_inserter(values));
            for (const std::optional<Id> id : {series.variance, series.weights}) {
                if (id) std::ranges::copy(held_.statistic(*id, points), std::back_inserter(values));
            }
            sink({series.name, points, std::as_bytes(std::span(values))});
        });
    }
}

/// By the formulas of Chan, Golub and LeVeque (1979).
void Moments::add(const Record& record) {
    const auto series = std::ranges::find(series_, record.name, &Series::name);
    if (series == series_.end() || !series->points.contains(record.range) || record.range.empty()) record.refuse();
    const Range points = record.range;
    const std::int64_t arrays = 1 + (series->variance ? 1 : 0) + (series->weights ? 1 : 0);
    const auto values = record.values<double>(moments_header + points.size() * arrays, series->points);
    if (!(values[0] >= 1 && values[0] < 0x1p53 && values[1] >= 0 && values[1] < 0x1p62)) record.refuse();
    const std::int64_t non_finite =
        std::max(held_.number(series->mean).non_finite, static_cast<std::int64_t>(values[1]));
    // The new values' share at each point.
    std::vector shares(points.size(), values[0] / (values[0] + static_cast<double>(weight_of(*series))));
    if (const std::optional<Id> weights = series->weights) {
        std::vector<double> own = held_.statistic(*weights, points);
        const auto others = values.last(points.size());
        for (std::size_t i = 0; i < own.size(); ++i) {
            own[i] += others[i];
            shares[i] = others[i] > 0 ? others[i] / own[i] : 0;
        }
        held_.set_statistic(*weights, points, own, 0);
    }

    std::vector<double> means = held_.statistic(series->mean, points);
    const auto other_means = values.subspan(moments_header, points.size());
    if (const std::optional<Id> variance = series->variance) {
        std::vector<double> own = held_.statistic(*variance, points);
        const auto others = values.subspan(moments_header + points.size(), points.size());
        for (std::size_t i = 0; i < own.size(); ++i) {
            const double share = shares[i];
            const double gap = other_means[i] - means[i];
            own[i] = share == 1 ? others[i] : (1 - share) * (own[i] + share * gap * gap) + share * others[i];
        }
        held_.set_statistic(*variance, points, own, non_finite);
    }
    for (std::size_t i = 0; i < means.size(); ++i)
        means[i] = shares[i] == 1 ? other_means[i] : means[i] + shares[i] * (other_means[i] - means[i]);
    held_.set_statistic(series->mean, points, means, non_finite);

    if (points.end < series->points.end) return;
    series->added_weight += static_cast<std::int64_t>(values[0]);
    const std::int64_t before = std::exchange(most_added_, std::max(most_added_, series->added_weight));
    held_.set_seen_weight(held_.seen_weight() + most_added_ - before);
}

void Moments::check_complete() const {
    for (const Series& series : series_) {
        if (!series.points.empty() && weight_of(series) != held_.total_weight()) Record{series.name, {}, {}}.refuse();
    }
}

}  // namespace trajfield::fields
