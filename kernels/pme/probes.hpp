#pragma once

#include <numbers>
#include <span>

#include "kernels/pme/maps.hpp"

/// The whole Ewald sum at single points: the mesh, the screened charges nearby in all their images, and the background.
namespace trajfield::pme {

/// A charge nearer to a probe than this is the probe's own: its bare Coulomb term is left out, and its images are not.
inline constexpr double own_charge_angstrom = 1e-3;

/// Where the screened terms end, in units of 1 / alpha: erfc is then 1.5e-8 or 1.5e-12.
template <class Real>
inline constexpr double probe_reach = std::is_same_v<Real, float> ? 4 : 5;

/// A frame's atoms sorted into bins of its cell, as one array: where each bin starts, the end, and then the atoms.
struct Bins {
    std::array<int, 3> size;

    /// About half a cutoff wide.
    static Bins covering(const Geometry& geometry, double cutoff, std::int64_t atoms);

    constexpr std::int64_t count() const { return std::int64_t{size[0]} * size[1] * size[2]; }
    constexpr std::int64_t words(std::int64_t atoms) const { return count() + 1 + atoms; }

    /// On the host. It is stable, which fixes the order of every sum.
    template <class Real>
    void sort(const Batch<Real>& batch, std::int64_t frame, std::int32_t* out) const;
};

/// In kcal/mol/e and kcal/mol/e/Å, the field in the first frame's axes.
struct ProbeValue {
    double potential;
    Point field;
};

template <class Real>
struct Probe {
    Mesh mesh;
    double alpha;
    Batch<Real> batch;
    const Real* charges;
    double net_charge;
    const Real* grids;  ///< Of spline coefficients.
    Bins bins;
    const std::int32_t* sorted;  ///< [frame][word]
    const Point* positions;      ///< [frame][probe], each in its frame's own space.
    std::int64_t count;
    AppliedField applied;
    ProbeValue* values;

    template <class Team>
    HOST_DEVICE void operator()(Team team, std::int64_t item) const {
        const std::int64_t frame = item / count;
        const Geometry& geometry = batch.geometries[frame];
        const Point position = positions[item];
        const ProbeValue nearby = screened(team, frame, position);
        if (!team.leader()) return;
        const Sample<Real> smooth = sample_at(mesh, geometry, grids + frame * mesh.grid_stride(), position);
        const double background = -std::numbers::pi * net_charge / (geometry.volume * alpha * alpha);
        const Point point = rotate_back(geometry.rotation, position - geometry.translation);
        const Point field = coulomb_constant * nearby.field - smooth.gradient(mesh, geometry) + applied.field;
        values[item] = {smooth.value + coulomb_constant * (nearby.potential + background) +
                            applied.potential(point, geometry.rotation),
                        rotate_back(geometry.rotation, field)};
    }

    /// Bins are counted on past the cell's faces, so that a cell smaller than the cutoff gives all its images.
    template <class Team>
    HOST_DEVICE ProbeValue screened(Team team, std::int64_t frame, const Point& position) const {
        const Geometry& geometry = batch.geometries[frame];
        const double cutoff = probe_reach<Real> / alpha;
        Point here = geometry.fractional(position);
        int low[3];
        int extent[3];
        UNROLLED for (int axis = 0; axis < 3; ++axis) {
            here[axis] -= std::floor(here[axis]);
            const double reach = cutoff / geometry.height(axis);
            low[axis] = static_cast<int>(std::floor((here[axis] - reach) * bins.size[axis]));
            extent[axis] = static_cast<int>(std::floor((here[axis] + reach) * bins.size[axis])) - low[axis] + 1;
        }

        const std::int32_t* starts = sorted + frame * bins.words(batch.atoms);
        const std::int32_t* atoms = starts + bins.count() + 1;
        ProbeValue total{};
        for (int n = 0; n < extent[0] * extent[1] * extent[2]; ++n) {
            const int index[3] = {low[0] + n / extent[2] / extent[1], low[1] + n / extent[2] % extent[1],
                                  low[2] + n % extent[2]};
            Point middle;
            int bin = 0;
            UNROLLED for (int axis = 0; axis < 3; ++axis) {
                middle[axis] = (index[axis] + 0.5) / bins.size[axis];
                bin = bin * bins.size[axis] + (index[axis] % bins.size[axis] + bins.size[axis]) % bins.size[axis];
            }
            const auto sums = team.sum(starts[bin + 1] - starts[bin], [&](std::int64_t k) {
                const std::int32_t atom = atoms[starts[bin] + k];
                Point there = geometry.fractional(batch.position(frame, atom));
                UNROLLED for (int axis = 0; axis < 3; ++axis) there[axis] -= std::rint(there[axis] - middle[axis]);
                return pair_terms(combine(here - there, geometry.cell), charges[atom], cutoff);
            });
            total = {total.potential + sums[0], total.field + Point{sums[1], sums[2], sums[3]}};
        }
        return total;
    }

    HOST_DEVICE std::array<double, 4> pair_terms(const Point& apart, double charge, double cutoff) const {
        const double square = dot(apart, apart);
        const double peak = 2 * alpha * std::numbers::inv_sqrtpi;
        if (!(square < cutoff * cutoff)) return {};
        if (square < own_charge_angstrom * own_charge_angstrom) return {-charge * peak, 0, 0, 0};
        const double distance = std::sqrt(square);
        const double potential = charge * std::erfc(alpha * distance) / distance;
        const double push = (potential + charge * peak * std::exp(-alpha * alpha * square)) / square;
        return {potential, push * apart[0], push * apart[1], push * apart[2]};
    }
};

template <class Real>
void probe(Stream& stream, const Probe<Real>& job);

}  // namespace trajfield::pme
