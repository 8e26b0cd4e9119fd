#pragma once

#include <array>
#include <cstdint>
#include <memory>

#include "kernels/runtime/host_device.hpp"
#include "kernels/runtime/range.hpp"
#include "kernels/runtime/stream.hpp"

namespace trajfield {

template <class Real>
struct alignas(2 * sizeof(Real)) Complex {
    Real re;
    Real im;

    friend HOST_DEVICE Complex operator*(Real a, Complex b) { return {a * b.re, a * b.im}; }
    friend HOST_DEVICE Complex operator*(Complex a, Complex b) {
        return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
    }
};

/// A real grid, last axis fastest, and its spectrum, of which that axis keeps the modes from 0 to half its size.
struct FftShape {
    std::array<int, 3> size;

    constexpr int half() const { return size[2] / 2 + 1; }
    constexpr std::int64_t nodes() const { return std::int64_t{size[0]} * size[1] * size[2]; }
    constexpr std::int64_t modes() const { return std::int64_t{size[0]} * size[1] * half(); }

    /// From one grid of a batch to the next: each is aligned alike.
    constexpr std::int64_t grid_stride() const { return round_up(nodes(), 16); }
    constexpr std::int64_t spectrum_stride() const { return round_up(modes(), 8); }
};

/// Batched three-dimensional transforms: cuFFT on a GPU and FFTW on the CPU. The forward one has exp(-i ...), and
/// neither is normalised. Pointers are the starts of buffers that hold a whole batch, of which a GPU may transform more
/// than `count`. A grid's bits do not depend on its place in the batch.
template <class Real>
class Fft {
public:
    virtual ~Fft() = default;

    virtual void forward(Real* grids, Complex<Real>* spectra, std::int64_t count) = 0;

    /// Destroys the spectra.
    virtual void inverse(Complex<Real>* spectra, Real* grids, std::int64_t count) = 0;

    /// The device memory that the first transform will allocate.
    virtual std::int64_t scratch_bytes() const = 0;
};

template <class Real>
std::unique_ptr<Fft<Real>> make_fft(Stream& stream, FftShape shape, std::int64_t batch);

/// Loads cuFFT, or throws with the way out.
void load_gpu_fft();

namespace detail {
template <class Real>
std::unique_ptr<Fft<Real>> make_fftw(Stream& stream, FftShape shape);
template <class Real>
std::unique_ptr<Fft<Real>> make_cufft(Stream& stream, FftShape shape, std::int64_t batch);
void load_cufft();
}  // namespace detail

}  // namespace trajfield
