#include "kernels/sensors/line_filter.hpp"

#include <cmath>
#include <numbers>

#include "kernels/runtime/for_each.hpp"

namespace trajfield::sensors {
namespace {

/// A fixed number, since cuFFT's rounding may depend on it. The batch stays in the last-level cache.
std::int64_t batch_lines(std::int64_t length) {
    return ceil_div(std::int64_t{1} << 19, round_up(length, 16));
}

/// `factor` takes a mode's angle for each cell.
template <class Factor>
Response response_of(std::int64_t length, Factor factor) {
    Response response(length / 2 + 1);
    for (std::int64_t mode = 0; mode < std::ssize(response); ++mode) {
        const auto nodes = static_cast<double>(length);
        response[mode] = (1 / nodes) * factor(2 * std::numbers::pi * static_cast<double>(mode) / nodes);
    }
    // The highest mode of an even line stands for both signs, so only the real part of its factor acts.
    if (length % 2 == 0) response.back().im = 0;
    return response;
}

}  // namespace

Response shift_response(std::int64_t length, double cells) {
    return response_of(length,
                       [=](double angle) { return Complex<double>{std::cos(angle * cells), std::sin(angle * cells)}; });
}

Response derivative_response(std::int64_t length, double spacing) {
    return response_of(length, [=](double angle) { return Complex<double>{0, angle / spacing}; });
}

std::int64_t LineFilter::bytes_for(std::int64_t length) {
    return 4 * bytes_of<double> * (batch_lines(length) + 1) * round_up(length + 2, 16);
}

LineFilter::LineFilter(Stream& stream, std::int64_t length, const Response& response)
    : stream_(stream),
      shape_{{1, 1, static_cast<int>(length)}},
      batch_lines_(batch_lines(length)),
      values_(stream, batch_lines_ * shape_.grid_stride()),
      spectra_(stream, batch_lines_ * shape_.spectrum_stride()),
      response_(Buffer<Complex<double>>::from(stream, response)),
      fft_(make_fft<double>(stream, shape_, batch_lines_)) {
    stream.fill(values_.device(), 0, values_.bytes());
    stream.fill(spectra_.device(), 0, spectra_.bytes());
}

LineBatch LineFilter::filter(const Lines& lines, Range batch, const float* in) {
    const LineBatch loaded{lines, batch.begin, shape_.nodes(), shape_.grid_stride(), values_.device()};
    for_each_team(stream_, batch.size(), LoadLines{loaded, in});
    fft_->forward(values_.device(), spectra_.device(), batch.size());
    for_each_team(stream_, batch.size(),
                  ApplyResponse{spectra_.device(), response_.device(), shape_.modes(), shape_.spectrum_stride()});
    fft_->inverse(spectra_.device(), values_.device(), batch.size());
    return loaded;
}

void LineFilter::apply(const Lines& lines, std::int64_t count, const float* in, float* out) {
    for_each_piece({0, count}, batch_lines_, [&](Range batch) {
        for_each_team(stream_, batch.size(), StoreLines{filter(lines, batch, in), out});
    });
}

void LineFilter::mean_products(const Lines& lines, std::int64_t count, const float* in, const float* other,
                               float* out) {
    for_each_piece({0, count}, batch_lines_, [&](Range batch) {
        for_each_team(stream_, batch.size(), MeanProducts{filter(lines, batch, in), other, out});
    });
}

}  // namespace trajfield::sensors
