#include "kernels/pme/real_space.hpp"

#include <algorithm>
#include <vector>

namespace trajfield::pme {
namespace {

template <class Real>
std::int64_t scratch_bytes([[maybe_unused]] const Stream& stream, [[maybe_unused]] const Mesh& mesh, std::int64_t atoms,
                           std::int64_t frames) {
    if constexpr (cuda_built) {
        if (stream.gpu()) return gpu::scratch_bytes<Real>(mesh, atoms, frames);
    }
    return cpu::scratch_bytes<Real>(atoms, frames);
}

double largest_magnitude(std::span<const double> values) {
    const auto [least, most] = std::ranges::minmax(values);
    return std::max(-least, most);
}

}  // namespace

template <class Real>
RealSpace<Real>::RealSpace(Stream& stream, const Mesh& mesh, std::span<const double> charges, std::int64_t batch_frames)
    : stream_(stream),
      charges_(Buffer<Real>::from(stream, std::vector<Real>(charges.begin(), charges.end()))),
      scratch_(stream, scratch_bytes<Real>(stream, mesh, std::ssize(charges), batch_frames)),
      job_{mesh, {}, charges_.device(), largest_magnitude(charges), nullptr, scratch_.device()} {}

template <class Real>
std::int64_t RealSpace<Real>::bytes(const Stream& stream, const Mesh& mesh, std::int64_t atoms,
                                    std::int64_t batch_frames) {
    return atoms * bytes_of<Real> + scratch_bytes<Real>(stream, mesh, atoms, batch_frames);
}

template <class Real>
void RealSpace<Real>::spread(const Batch<Real>& batch, Real* grids) {
    job_.batch = batch;
    job_.grids = grids;
    if constexpr (cuda_built) {
        if (stream_.gpu()) return gpu::spread(stream_, job_);
    }
    cpu::spread(stream_, job_);
}

template <class Real>
void RealSpace<Real>::gather(Real* forces) {
    if constexpr (cuda_built) {
        if (stream_.gpu()) return gpu::gather(stream_, job_, forces);
    }
    cpu::gather(stream_, job_, forces);
}

template class RealSpace<float>;
template class RealSpace<double>;

std::int64_t usual_batch_frames(const Stream& stream, const Mesh& mesh, std::int64_t atoms, std::int64_t real_bytes) {
    const std::int64_t frame_bytes = (2 * mesh.nodes() + 12 * atoms) * real_bytes;
    // Enough to fill a GPU and hide its launches; on the CPU, a whole number of frames for each thread.
    if (stream.gpu()) return std::clamp<std::int64_t>((std::int64_t{192} << 20) / frame_bytes, 1, 1024);
    return stream.pool().size() * std::clamp<std::int64_t>((std::int64_t{1} << 20) / frame_bytes, 1, 64);
}

}  // namespace trajfield::pme
