#include "kernels/pme/probes.hpp"

#include <algorithm>
#include <numeric>

#include "kernels/runtime/for_each.hpp"

namespace trajfield::pme {

Bins Bins::covering(const Geometry& geometry, double cutoff, std::int64_t atoms) {
    // Two or more along each axis leave no doubt which image of an atom lies in a bin.
    const double most = std::max(2.0, std::cbrt(static_cast<double>(atoms) / 8));
    Bins bins{};
    for (int axis = 0; axis < 3; ++axis) {
        bins.size[axis] = static_cast<int>(std::clamp(2 * geometry.height(axis) / cutoff, 2.0, most));
    }
    return bins;
}

template <class Real>
void Bins::sort(const Batch<Real>& batch, std::int64_t frame, std::int32_t* out) const {
    const Mesh coarse{{size}, 0};
    const auto bin_of = [&](std::int64_t atom) {
        const auto site = locate<float>(coarse, batch.geometries[frame].fractional(batch.position(frame, atom)));
        return (site.node[0] * size[1] + site.node[1]) * size[2] + site.node[2];
    };
    std::int32_t* atoms = out + count() + 1;
    std::fill(out, atoms, 0);
    for (std::int64_t atom = 0; atom < batch.atoms; ++atom) ++out[bin_of(atom)];
    std::partial_sum(out, atoms, out);
    for (std::int64_t atom = batch.atoms - 1; atom >= 0; --atom)
        atoms[--out[bin_of(atom)]] = static_cast<std::int32_t>(atom);
}

template <class Real>
void probe(Stream& stream, const Probe<Real>& job) {
    for_each_team(stream, job.batch.frames * job.count, job);
}

template void Bins::sort(const Batch<float>&, std::int64_t, std::int32_t*) const;
template void Bins::sort(const Batch<double>&, std::int64_t, std::int32_t*) const;
template void probe(Stream&, const Probe<float>&);
template void probe(Stream&, const Probe<double>&);

}  // namespace trajfield::pme
