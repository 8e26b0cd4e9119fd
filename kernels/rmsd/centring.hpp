#pragma once

#include <cstdint>

/// Centring and weighting. Readers do this on the host, while the coordinates are in their cache.
namespace trajfield::rmsd {

/// Of weighted values.
struct Moments {
    double weight = 0;
    double mean = 0;
    double squares = 0;  ///< Summed about the mean.

    double squares_about(double centre) const { return squares + weight * (mean - centre) * (mean - centre); }

    /// Takes in more values, without cancellation however far they lie from zero.
    void merge(const Moments& other) {
        if (other.weight == 0) return;
        const double joint_mean = mean + (other.mean - mean) * (other.weight / (weight + other.weight));
        *this = {weight + other.weight, joint_mean, squares_about(joint_mean) + other.squares_about(joint_mean)};
    }
};

/// One axis of some atoms of a frame.
struct WeightedAxis {
    double* values;
    const double* scales;  ///< The square roots of the weights, or null if all are 1.
    std::int64_t count;

    Moments moments() const;

    /// Replaces each value by its scaled distance from `centre`, and returns the sum of their squares.
    double centre_on(double centre) const;
};

}  // namespace trajfield::rmsd
