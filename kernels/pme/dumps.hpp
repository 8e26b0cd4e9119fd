#pragma once

#include "kernels/pme/mesh.hpp"

/// Reordering into NAMD's layouts, in which the first axis is the fastest, and the one that a spectrum halves.
namespace trajfield::pme {

constexpr std::int64_t namd_modes(const Mesh& mesh) {
    return std::int64_t{mesh.size[0] / 2 + 1} * mesh.size[1] * mesh.size[2];
}

/// Value n of `out` is value `first + n` in NAMD's order, times `scale`.
template <class Real>
struct NamdGrid {
    Mesh mesh;
    const Real* grid;
    Real scale;
    std::int64_t first;
    Real* out;

    HOST_DEVICE void operator()(std::int64_t n) const {
        const std::int64_t i = (first + n) % mesh.size[0];
        const std::int64_t row = (first + n) / mesh.size[0];
        out[n] = scale * grid[(i * mesh.size[1] + row % mesh.size[1]) * mesh.size[2] + row / mesh.size[1]];
    }
};

template <class Real>
struct NamdSpectrum {
    Mesh mesh;
    const Complex<Real>* spectrum;
    Real scale;
    std::int64_t first;
    Complex<Real>* out;

    HOST_DEVICE void operator()(std::int64_t n) const {
        const std::int64_t row = (first + n) / (mesh.size[0] / 2 + 1);
        std::int64_t index[3] = {(first + n) % (mesh.size[0] / 2 + 1), row % mesh.size[1], row / mesh.size[1]};
        const bool opposite = index[2] >= mesh.half();  // We hold its conjugate.
        UNROLLED for (int axis = 0; axis < 3; ++axis) {
            if (opposite) index[axis] = (mesh.size[axis] - index[axis]) % mesh.size[axis];
        }
        const Complex<Real> value = scale * spectrum[(index[0] * mesh.size[1] + index[1]) * mesh.half() + index[2]];
        out[n] = {value.re, opposite ? -value.im : value.im};
    }
};

template <class Functor>
void reorder(Stream& stream, std::int64_t count, const Functor& functor);

}  // namespace trajfield::pme
