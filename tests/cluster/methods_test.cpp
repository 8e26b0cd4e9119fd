// Here small jobs can be made to use low precision, several patches, and no list of pairs.

#include <algorithm>
#include <limits>
#include <numeric>

#include "lib/cluster/clusters.hpp"
#include "lib/cluster/frames.hpp"
#include "tests/rmsd/harness.hpp"

namespace trajfield::cluster {
namespace {

class ClusterMethods : public test::RmsdTest {
protected:
    static constexpr int count = 200;

    /// A quarter of the frames are copies of others, turned anew.
    void SetUp() override {
        RmsdTest::SetUp();
        if (IsSkipped() || HasFailure()) return;
        test::Modeller modeller(5);
        test::Ensemble frames = modeller.protein(count, 40);
        for (int n = 0; n < count / 4; ++n) frames[count - 1 - n] = modeller.tumbled(frames[modeller.integer(0, 20)]);
        matrix_ = expected_matrix(frames, frames);
        for (double& value : matrix_) value = on_grid(value);
        options_.rmsd = options_for(frames, rmsd::Precision::always_mixed);
        frames_.emplace(options_, context_.pool());
        // This leaves room for patches of 64 or 128 frames.
        Budget budget(1 << 20, 1400 << 10);
        distances_.emplace(frames_->inputs->rows(), io::Steps{0, count, 1}, options_.rmsd.precision, context_, budget);
        ASSERT_LT(distances_->patch_side(), count);
    }

    double at(int i, int j) const { return matrix_[std::min(i, j) * count + std::max(i, j)]; }

    /// One that a pair lies on.
    double cutoff_at(double share) const {
        std::vector<double> sorted = matrix_;
        std::ranges::sort(sorted);
        return sorted[static_cast<std::size_t>(share * count * count)];
    }

    Grouping plain_gromos(double cutoff, bool gmx_rule) const {
        Grouping centres(count, noise);
        const auto takes = [&](int i, int j) { return centres[j] == noise && at(i, j) < cutoff; };
        while (std::ranges::count(centres, noise) > 0) {
            std::vector<int> counts(count);
            for (int n = 0; n < count * count; ++n) {
                if (gmx_rule || centres[n / count] == noise) counts[n / count] += takes(n / count, n % count) ? 1 : 0;
            }
            const auto centre = static_cast<int>(std::ranges::max_element(counts) - counts.begin());
            for (int j = 0; j < count; ++j) centres[j] = takes(centre, j) ? centre : centres[j];
        }
        return centres;
    }

    Grouping plain_components(double cutoff) const {
        Grouping lowest = all_frames(count);
        for (Grouping before; before != lowest;) {
            before = lowest;
            for (int n = 0; n < count * count; ++n) {
                if (at(n / count, n % count) <= cutoff)
                    lowest[n / count] = std::min(lowest[n / count], lowest[n % count]);
            }
        }
        return lowest;
    }

    std::vector<double> matrix_;
    Options options_;
    Context context_{settings()};
    std::optional<Frames> frames_;
    std::optional<Distances> distances_;
};

TEST_P(ClusterMethods, GromosIsExactWithAndWithoutAList) {
    for (const double share : {0.02, 0.15, 0.6}) {
        for (const bool gmx_rule : {false, true}) {
            options_.cutoff_angstrom = cutoff_at(share);
            options_.gmx_rule = gmx_rule;
            const Grouping expected = plain_gromos(cutoff_at(share), gmx_rule);
            for (const std::int64_t most_edges : {1, 150, 20'000}) {
                options_.most_edges = most_edges;
                EXPECT_EQ(gromos(*distances_, options_, Budget(0, 0)), expected) << share << ", " << most_edges;
            }
        }
    }
}

TEST_P(ClusterMethods, LinkageAndMedoidsAreExact) {
    distances_->want_totals();
    for (const double share : {0.025, 0.04, 0.9}) {
        const Grouping expected = plain_components(cutoff_at(share));
        const Clusters clusters(expected);
        EXPECT_EQ(dbscan(*distances_, cutoff_at(share), 1), expected);
        EXPECT_EQ(single_linkage(*distances_, clusters.count()), expected);
        const std::vector<Medoid> medoids = find_medoids(*distances_, clusters);
        for (std::int64_t n = 0; n < clusters.count(); ++n) {
            const auto members = clusters.members(n);
            const auto sum_from = [&](int i) {
                return std::accumulate(members.begin(), members.end(), 0.0,
                                       [&](double sum, int j) { return sum + at(i, j); });
            };
            EXPECT_EQ(medoids[n].frame, std::ranges::min(members, {}, sum_from));
        }
    }
}

TEST_P(ClusterMethods, EveryValueLiesWithinItsMargin) {
    Stream& stream = distances_->stream();
    distances_->announce("", 0);
    distances_->set_columns(all_frames(count));
    const std::vector<float> moves = distances_->column_moves();
    EXPECT_GT(std::ranges::min(moves), 0);
    distances_->sweep(distances_->columns(), [&](const Patch& patch) {
        std::vector<float> values(std::int64_t{patch.rows.count} * patch.columns.count);
        stream.copy(values.data(), patch.values, std::ssize(values) * bytes_of<float>);
        stream.synchronize();
        for (int n = 0; n < std::ssize(values); ++n) {
            const int i = patch.rows.first + n / patch.columns.count;
            const int j = patch.columns.first + n % patch.columns.count;
            ASSERT_NEAR(values[n], at(i, j), moves[i] + moves[j] + patch.tolerance.at(values[n]) / 10);
        }
    });
}

ON_EVERY_BACKEND(ClusterMethods);

}  // namespace
}  // namespace trajfield::cluster
