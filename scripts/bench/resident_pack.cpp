/// Times the packing and unpacking of a gauge field that is resident on the device, in every format and beside a plain
/// copy, and prints JSON. For an independent check it also gives the largest error that the host finds in a sample.

#include <fmt/format.h>

#include <random>

#include "kernels/gauge/pack.hpp"
#include "kernels/runtime/buffer.hpp"
#include "scripts/bench/resident.hpp"

namespace trajfield::gauge {
namespace {

Matrix<double> random_link(std::mt19937& random) {
    std::normal_distribution<double> normal;
    Matrix<double> m = matrix_of<double>([&](int, int) { return Complex<double>{normal(random), normal(random)}; });
    const auto normalise = [](Row<double>& row) {
        const double factor = 1 / std::sqrt(norm(row[0]) + norm(row[1]) + norm(row[2]));
        for (Complex<double>& entry : row) entry = factor * entry;
    };
    normalise(m[0]);
    m[1] = third_row(m[0], m[1]);
    normalise(m[1]);
    m[2] = third_row(m[0], m[1]);
    return m;
}

template <class Real>
class Resident {
public:
    Resident(Stream& stream, const Lattice& lattice)
        : stream_(stream),
          lattice_(lattice),
          links_(stream, lattice.volume() * directions),
          unpacked_(stream, links_.size()),
          packed_(stream, links_.bytes()),
          worst_(stream, 1),
          sample_(std::min<std::int64_t>(links_.size(), 100'003)) {
        std::mt19937 random(1);
        for (Matrix<Real>& link : sample_) link = converted<Real>(random_link(random));
        for_each_piece({0, links_.size()}, std::ssize(sample_), [&](Range piece) {
            stream.copy(links_.device() + piece.begin, sample_.data(), piece.size() * bytes_of<Matrix<Real>>);
        });
        const auto copy = [&] { stream.copy(unpacked_.device(), links_.device(), links_.bytes()); };
        copy_rate_ = 2 * static_cast<double>(links_.bytes()) / bench::median_seconds(stream, copy);
    }

    void time(PackFormat format) {
        format.lattice = lattice_;
        format.pairs = lattice_.volume() / 2;
        const PackedBlock block{{0, format.pairs}};
        const PackJob<Real> job(format, LinkForm::plain, block, block.pairs);
        const auto* links = reinterpret_cast<const Real*>(links_.device());
        const auto rate = [&](const std::function<void()>& work) {
            return static_cast<double>(links_.bytes() + block.bytes(format)) / bench::median_seconds(stream_, work);
        };
        const double unverified = rate([&] { pack(stream_, job, links, packed_.device(), nullptr); });
        stream_.fill(packed_.device(), 0xff, packed_.bytes());
        stream_.fill(unpacked_.device(), 0xff, unpacked_.bytes());
        const double packing = rate([&] {
            stream_.fill(worst_.device(), 0, worst_.bytes());
            pack(stream_, job, links, packed_.device(), worst_.device());
        });
        const double unpacking =
            rate([&] { unpack(stream_, job, packed_.device(), reinterpret_cast<Real*>(unpacked_.device())); });
        fmt::print(R"({}{{"device": "{}", "host_bits": {}, "bits": {}, "reconstruct": {}, "anisotropy": {}, )"
                   R"("copy": {}, "pack": {}, "unverified": {}, "unpack": {}, "error": {}, "sample_error": {}}})",
                   std::exchange(separator_, ",\n"), stream_.description(), 8 * sizeof(Real), 8 * format.number_bytes(),
                   format.reconstruct, format.anisotropy, copy_rate_, packing, unverified, unpacking,
                   std::min(error_of(worst_.to_vector(stream_)[0]), 9.0F), sample_error());
    }

private:
    /// Of the last slice and as many links before it as show the sample in all directions. 9 stands for anything wild.
    double sample_error() {
        std::vector<Matrix<Real>> last(
            std::min(links_.size(), directions * (lattice_.slice_volume() + std::ssize(sample_))));
        const std::int64_t first = links_.size() - std::ssize(last);
        stream_.copy(last.data(), unpacked_.device() + first, std::ssize(last) * bytes_of<Matrix<Real>>);
        stream_.synchronize();
        LargestDifference<double> error;
        for (std::size_t n = 0; n < last.size(); ++n) {
            const Matrix<Real> difference = last[n] - sample_[(first + n) % sample_.size()];
            for (int k = 0; k < 18; ++k) error.add(real_at(difference, k));
        }
        return error.value() < 9 ? error.value() : 9;
    }

    Stream& stream_;
    Lattice lattice_;
    Buffer<Matrix<Real>> links_;
    Buffer<Matrix<Real>> unpacked_;
    Buffer<std::byte> packed_;
    Buffer<LinkError> worst_;
    std::vector<Matrix<Real>> sample_;
    double copy_rate_ = 0;
    const char* separator_ = "";
};

template <class Real>
void time_formats(Stream& stream, const Lattice& lattice) {
    using enum PackPrecision;
    Resident<Real> resident(stream, lattice);
    for (const PackPrecision precision : {float64, float32, half, quarter}) {
        if (precision == float64 && sizeof(Real) < 8) continue;
        PackFormat format;
        format.precision = precision;
        for (const int reconstruct : {18, 13, 12, 9, 8}) {
            format.reconstruct = reconstruct;
            resident.time(format);
        }
        format.anisotropy = 2.5;
        format.antiperiodic = true;
        resident.time(format);
    }
}

void benchmark(Context& context, const std::vector<std::string>& arguments) {
    const int size = std::stoi(arguments[0]);
    const Lattice lattice{{size, size, size, 2 * size}};
    fmt::print("[");
    time_formats<double>(context.stream(), lattice);
    fmt::print(",\n");
    time_formats<float>(context.stream(), lattice);
    fmt::print("]\n");
}

}  // namespace
}  // namespace trajfield::gauge

int main(int argc, char** argv) {
    return trajfield::bench::run(argc, argv, 1, "EXTENT", trajfield::gauge::benchmark);
}
