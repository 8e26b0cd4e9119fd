#pragma once

#include <cstdint>
#include <memory>

#include "kernels/runtime/fft.hpp"

namespace trajfield {

/// Batched one-dimensional transforms, in place, with the signs and scale of `Fft`. They are complex even for real
/// data, because cuFFT transforms some real lines in pairs, and one line's NaN or rounding then leaks into the other.
class LineFft {
public:
    virtual ~LineFft() = default;

    /// The lines follow one another without gaps, in a buffer that holds a whole batch. A GPU transforms all of that.
    virtual void forward(Complex<double>* lines, std::int64_t count) = 0;
    virtual void inverse(Complex<double>* lines, std::int64_t count) = 0;
};

std::unique_ptr<LineFft> make_line_fft(Stream& stream, std::int64_t length, std::int64_t batch);

namespace detail {
std::unique_ptr<LineFft> make_fftw_lines(Stream& stream, std::int64_t length);
std::unique_ptr<LineFft> make_cufft_lines(Stream& stream, std::int64_t length, std::int64_t batch);
}  // namespace detail

}  // namespace trajfield
