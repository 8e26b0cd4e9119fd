#pragma once

#include <cstddef>
#include <span>

#include "kernels/pme/spline.hpp"
#include "kernels/runtime/buffer.hpp"

/// The stage between atoms and grid. Both back ends give the same bits on every run: the CPU adds in a fixed order,
/// and the GPU in fixed point.
namespace trajfield::pme {

template <class Real>
struct AtomJob {
    Mesh mesh;
    Batch<Real> batch;
    const Real* charges;
    double largest_charge;
    Real* grids;
    std::byte* scratch;  ///< Where the atoms are kept sorted, from spreading to gathering.

    HOST_DEVICE Site<Real> site(std::int64_t frame, std::int64_t atom) const {
        return locate<Real>(mesh, batch.geometries[frame].fractional(batch.position(frame, atom)));
    }

    HOST_DEVICE Real* grid(std::int64_t frame) const { return grids + frame * mesh.grid_stride(); }

    HOST_DEVICE void store_force(Real* forces, std::int64_t frame, std::int64_t atom, Real charge,
                                 const Sample<Real>& potential) const {
        const Point gradient = potential.gradient(mesh, batch.geometries[frame]);
        Real* force = forces + 3 * (frame * batch.atoms + atom);
        UNROLLED for (int axis = 0; axis < 3; ++axis) force[axis] = static_cast<Real>(-charge * gradient[axis]);
    }
};

template <class Real>
class RealSpace {
public:
    RealSpace(Stream& stream, const Mesh& mesh, std::span<const double> charges, std::int64_t batch_frames);

    static std::int64_t bytes(const Stream& stream, const Mesh& mesh, std::int64_t atoms, std::int64_t batch_frames);

    const Real* charges() const { return charges_.device(); }

    /// Sets each frame's grid to its charges.
    void spread(const Batch<Real>& batch, Real* grids);

    /// The forces [frame][atom][axis] on the batch last spread, whose grids now hold the potential's coefficients.
    void gather(Real* forces);

private:
    Stream& stream_;
    Buffer<Real> charges_;
    Buffer<std::byte> scratch_;
    AtomJob<Real> job_;
};

/// How many frames to solve at once. On a GPU that depends on the job alone, as it may bear on the FFT's rounding.
std::int64_t usual_batch_frames(const Stream& stream, const Mesh& mesh, std::int64_t atoms, std::int64_t real_bytes);

namespace cpu {
template <class Real>
std::int64_t scratch_bytes(std::int64_t atoms, std::int64_t frames);
template <class Real>
void spread(Stream& stream, const AtomJob<Real>& job);
template <class Real>
void gather(Stream& stream, const AtomJob<Real>& job, Real* forces);
}  // namespace cpu

namespace gpu {
template <class Real>
std::int64_t scratch_bytes(const Mesh& mesh, std::int64_t atoms, std::int64_t frames);
template <class Real>
void spread(Stream& stream, const AtomJob<Real>& job);
template <class Real>
void gather(Stream& stream, const AtomJob<Real>& job, Real* forces);
}  // namespace gpu

}  // namespace trajfield::pme
