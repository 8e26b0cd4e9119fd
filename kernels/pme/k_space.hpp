#pragma once

#include "kernels/pme/influence.hpp"
#include "kernels/runtime/buffer.hpp"

namespace trajfield::pme {

/// What a map holds at its nodes.
enum class NodeValues {
    potential,
    coefficients,  ///< Of its splines, as PMEpot gives: the splines' blur is undone twice.
};

/// The stage between the two transforms.
template <class Real>
class KSpace {
public:
    KSpace(Stream& stream, const Mesh& mesh, double alpha, NodeValues node_values, std::int64_t batch_frames);

    static std::int64_t bytes(const Mesh& mesh, std::int64_t batch_frames);

    /// Each frame's `sums`, whose virial is zero unless asked for. With `store`, the spectra then belong to the
    /// potential's spline coefficients.
    void solve(const Batch<Real>& batch, Complex<Real>* spectra, bool virial, bool store, Sums* sums);

    /// These take the charges' spectra. `out` may be the same buffer.
    void node_spectra(const Batch<Real>& batch, Complex<Real>* spectra, Complex<Real>* out);
    void add_spectra(const Batch<Real>& batch, Complex<Real>* spectra, Complex<double>* sums);

    void mean_spectrum(const Complex<double>* sums, std::int64_t frames, Complex<Real>* out);

private:
    template <class T>
    AxisTables<T> by_axis(const Buffer<T>& table) const {
        return {{table.device(), table.device() + mesh_.size[0], table.device() + mesh_.size[0] + mesh_.size[1]}};
    }

    Spectra<Real> of(const Batch<Real>& batch, Complex<Real>* values) const {
        return {mesh_, alpha_, batch.geometries, batch.frames, values};
    }

    Stream& stream_;
    Mesh mesh_;
    double alpha_;
    Buffer<Real> moduli_;
    Buffer<Complex<Real>> unspread_;
    Buffer<Sums> partial_sums_;
};

}  // namespace trajfield::pme
