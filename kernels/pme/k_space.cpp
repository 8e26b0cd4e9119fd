#include "kernels/pme/k_space.hpp"

#include <complex>
#include <vector>

#include "kernels/pme/spline.hpp"
#include "kernels/runtime/for_each.hpp"

namespace trajfield::pme {
namespace {

/// The spectrum, along one axis, of a unit charge on node 0. Dividing by it undoes the splines' blur, and their shift
/// of order / 2 - 1 nodes.
std::complex<double> blur(int order, int size, int index) {
    return with_order(order, [&](auto n) {
        const Spline<double, n> spline(0);
        std::complex<double> sum;
        for (int j = 0; j < n; ++j)
            sum += std::polar(spline.weight[j], -2 * std::numbers::pi * (index * j % size) / size);
        return sum;
    });
}

/// Odd orders lose the shortest wave altogether.
bool is_lost(int order, int size, int index) {
    return order % 2 == 1 && 2 * index == size;
}

template <class T, class Entry>
std::vector<T> tabulate(const Mesh& mesh, Entry entry) {
    std::vector<T> table;
    for (const int size : mesh.size) {
        for (int index = 0; index < size; ++index) table.push_back(entry(size, index));
    }
    return table;
}

/// A lost wave takes its neighbours' value, as in OpenMM and GROMACS.
template <class Real>
std::vector<Real> moduli(const Mesh& mesh) {
    return tabulate<Real>(mesh, [&](int size, int index) {
        const int usable = is_lost(mesh.order, size, index) ? index - 1 : index;
        return static_cast<Real>(1 / std::norm(blur(mesh.order, size, usable)));
    });
}

template <class Real>
std::vector<Complex<Real>> unspread(const Mesh& mesh, NodeValues node_values) {
    return tabulate<Complex<Real>>(mesh, [&](int size, int index) {
        if (is_lost(mesh.order, size, index)) return Complex<Real>{};
        const std::complex<double> wave = blur(mesh.order, size, index);
        const std::complex<double> factor = (node_values == NodeValues::potential ? 1 : 1 / std::abs(wave)) / wave;
        return Complex<Real>{static_cast<Real>(factor.real()), static_cast<Real>(factor.imag())};
    });
}

std::int64_t partial_sum_count(const Mesh& mesh, std::int64_t frames) {
    return frames * Spectra<float>{mesh, 0, nullptr, 0, nullptr}.stretches();
}

}  // namespace

template <class Real>
KSpace<Real>::KSpace(Stream& stream, const Mesh& mesh, double alpha, NodeValues node_values, std::int64_t batch_frames)
    : stream_(stream),
      mesh_(mesh),
      alpha_(alpha),
      moduli_(Buffer<Real>::from(stream, moduli<Real>(mesh))),
      unspread_(Buffer<Complex<Real>>::from(stream, unspread<Real>(mesh, node_values))),
      partial_sums_(stream, partial_sum_count(mesh, batch_frames)) {}

template <class Real>
std::int64_t KSpace<Real>::bytes(const Mesh& mesh, std::int64_t batch_frames) {
    return 3 * bytes_of<Real> * (mesh.size[0] + mesh.size[1] + mesh.size[2]) +
           partial_sum_count(mesh, batch_frames) * bytes_of<Sums>;
}

template <class Real>
void KSpace<Real>::solve(const Batch<Real>& batch, Complex<Real>* spectra, bool virial, bool store, Sums* sums) {
    const Spectra<Real> all = of(batch, spectra);
    const std::int64_t items = batch.frames * all.stretches();
    if (virial) {
        for_each_team(stream_, items, Solve<Real, 7>{all, by_axis(moduli_), store, partial_sums_.device()});
    } else {
        for_each_team(stream_, items, Solve<Real, 1>{all, by_axis(moduli_), store, partial_sums_.device()});
    }
    for_each_team(stream_, batch.frames, AddPartialSums{partial_sums_.device(), all.stretches(), sums});
}

template <class Real>
void KSpace<Real>::node_spectra(const Batch<Real>& batch, Complex<Real>* spectra, Complex<Real>* out) {
    const Spectra<Real> all = of(batch, spectra);
    for_each_team(stream_, batch.frames * all.stretches(), NodeSpectra<Real>{all, by_axis(unspread_), out});
}

template <class Real>
void KSpace<Real>::add_spectra(const Batch<Real>& batch, Complex<Real>* spectra, Complex<double>* sums) {
    for_each_team(stream_, ceil_div(mesh_.modes(), AddSpectra<Real>::stretch_modes),
                  AddSpectra<Real>{of(batch, spectra), sums});
}

template <class Real>
void KSpace<Real>::mean_spectrum(const Complex<double>* sums, std::int64_t frames, Complex<Real>* out) {
    for_each(stream_, mesh_.modes(),
             MeanSpectrum<Real>{mesh_, by_axis(unspread_), sums, 1 / static_cast<double>(frames), out});
}

template class KSpace<float>;
template class KSpace<double>;

}  // namespace trajfield::pme
