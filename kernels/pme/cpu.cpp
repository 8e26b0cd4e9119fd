#include <algorithm>
#include <numeric>
#include <vector>

#include "kernels/pme/real_space.hpp"
#include "kernels/runtime/for_each.hpp"

namespace trajfield::pme::cpu {
namespace {

template <int order, class Real>
void add_charge(const Mesh& mesh, Real* grid, const Site<Real>& site, Real charge) {
    constexpr int lanes = order == 4 ? 4 : 8;
    const Spline<Real, order> x(site.offset[0]);
    const Spline<Real, order> y(site.offset[1]);
    const Spline<Real, order, lanes> z(site.offset[2]);
    const Wrapped<order> planes(site.node[0], mesh.size[0], mesh.size[1] * mesh.size[2]);
    const Wrapped<order> rows(site.node[1], mesh.size[1], mesh.size[2]);
    const auto for_each_row = [&](auto add) {
        for (int i = 0; i < order; ++i) {
            UNROLLED for (int j = 0; j < order; ++j) {
                add(grid + planes.at[i] + rows.at[j], charge * x.weight[i] * y.weight[j]);
            }
        }
    };
    if (site.node[2] + lanes <= mesh.size[2]) {  // Most rows do not wrap, and are one vector.
        for_each_row([&](Real* row, Real share) {
            Real* first = row + site.node[2];
            EVERY_LANE for (int l = 0; l < lanes; ++l) first[l] += share * z.weight[l];
        });
    } else {
        const Wrapped<order> nodes(site.node[2], mesh.size[2]);
        for_each_row([&](Real* row, Real share) {
            UNROLLED for (int l = 0; l < order; ++l) row[nodes.at[l]] += share * z.weight[l];
        });
    }
}

template <class Real>
struct SortedAtom {
    Site<Real> site;
    Real charge;
    std::int32_t index;
};

template <class Real>
std::span<SortedAtom<Real>> sorted_atoms(const AtomJob<Real>& job, std::int64_t frame) {
    return {reinterpret_cast<SortedAtom<Real>*>(job.scratch) + frame * job.batch.atoms,
            static_cast<std::size_t>(job.batch.atoms)};
}

/// By their first plane of the grid, and otherwise in their own order. Solvent comes in no spatial order, and a whole
/// grid is larger than a core's cache.
template <class Real>
void sort_atoms(const AtomJob<Real>& job, std::int64_t frame) {
    std::vector<std::int32_t> starts(job.mesh.size[0] + 1);
    std::vector<std::int16_t> planes(job.batch.atoms);
    for (std::int64_t atom = 0; atom < job.batch.atoms; ++atom) {
        planes[atom] = static_cast<std::int16_t>(job.site(frame, atom).node[0]);
        ++starts[planes[atom] + 1];
    }
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    const auto sorted = sorted_atoms(job, frame);
    for (std::int32_t atom = 0; atom < job.batch.atoms; ++atom) {
        sorted[starts[planes[atom]]++] = {job.site(frame, atom), job.charges[atom], atom};
    }
}

}  // namespace

template <class Real>
std::int64_t scratch_bytes(std::int64_t atoms, std::int64_t frames) {
    return frames * atoms * (bytes_of<SortedAtom<Real>> + bytes_of<std::int16_t>);
}

template <class Real>
void spread(Stream& stream, const AtomJob<Real>& job) {
    for_each_on_cpu(stream, job.batch.frames, [job](std::int64_t frame) { sort_atoms(job, frame); });
    with_order(job.mesh.order, [&](auto order) {
        for_each_on_cpu(stream, job.batch.frames, [job](std::int64_t frame) {
            std::fill_n(job.grid(frame), job.mesh.nodes(), Real{0});
            for (const SortedAtom<Real>& atom : sorted_atoms(job, frame)) {
                add_charge<decltype(order)::value>(job.mesh, job.grid(frame), atom.site, atom.charge);
            }
        });
    });
}

template <class Real>
void gather(Stream& stream, const AtomJob<Real>& job, Real* forces) {
    with_order(job.mesh.order, [&](auto order) {
        for_each_on_cpu(stream, job.batch.frames, [job, forces](std::int64_t frame) {
            for (const SortedAtom<Real>& atom : sorted_atoms(job, frame)) {
                job.store_force(forces, frame, atom.index, atom.charge,
                                interpolate_grid<decltype(order)::value>(job.mesh, job.grid(frame), atom.site));
            }
        });
    });
}

template std::int64_t scratch_bytes<float>(std::int64_t, std::int64_t);
template std::int64_t scratch_bytes<double>(std::int64_t, std::int64_t);
template void spread(Stream&, const AtomJob<float>&);
template void spread(Stream&, const AtomJob<double>&);
template void gather(Stream&, const AtomJob<float>&, float*);
template void gather(Stream&, const AtomJob<double>&, double*);

}  // namespace trajfield::pme::cpu
