#include "lib/md/cluster/populations.hpp"

#include <algorithm>
#include <cmath>

namespace trajfield::cluster {

std::vector<Range> frames_by_file(const Frames& frames) {
    const md::Trajectory* trajectory = frames.trajectory();
    return trajectory != nullptr ? trajectory->chosen_by_file() : std::vector<Range>{{0, frames.count()}};
}

Populations populations_of(std::span<const std::int32_t> labels, std::int64_t count) {
    const std::int64_t frames = std::ssize(labels);
    const std::int64_t blocks = std::min<std::int64_t>(frames, 10);
    const auto shares_in = [count](std::span<const std::int32_t> some) {
        std::vector<double> shares(count);
        for (const std::int32_t label : some) {
            if (label >= 0) ++shares[label];
        }
        for (double& share : shares) share = some.empty() ? std::nan("") : share / static_cast<double>(some.size());
        return shares;
    };
    Populations result{shares_in(labels), std::vector<double>(count, blocks > 1 ? 0 : std::nan(""))};
    for (std::int64_t block = 0; block < blocks && blocks > 1; ++block) {
        const Range own{block * frames / blocks, (block + 1) * frames / blocks};
        const double weight = static_cast<double>(own.size()) / static_cast<double>(frames * (blocks - 1));
        const std::vector<double> shares = shares_in(labels.subspan(own.begin, own.size()));
        for (std::int64_t n = 0; n < count; ++n) result.errors[n] += weight * std::pow(shares[n] - result.shares[n], 2);
    }
    for (double& error : result.errors) error = std::sqrt(error);
    return result;
}

std::vector<std::int32_t> clusters_found(const std::vector<std::int32_t>& labels, std::int64_t count) {
    std::vector<bool> is_known(count);
    std::vector<std::int32_t> found;
    found.reserve(labels.size());
    std::int32_t known = 0;
    for (const std::int32_t label : labels) {
        if (label >= 0 && !is_known[label]) {
            is_known[label] = true;
            ++known;
        }
        found.push_back(known);
    }
    return found;
}

}  // namespace trajfield::cluster
