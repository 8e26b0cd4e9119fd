#include "kernels/gauge/pack.hpp"

#include <complex>
#include <random>

#include "kernels/runtime/buffer.hpp"
#include "tests/support/backends.hpp"

namespace trajfield::gauge {
namespace {

template <class Real>
void expect_angles_within_an_ulp() {
    std::mt19937 random(1);
    std::normal_distribution<Real> normal;
    std::vector<Complex<Real>> points;
    for (const Real re : {-1.0, -0.0, 0.0, 1e-30, 0.5, 1.0}) {
        for (const Real im : {-1.0, -0.0, 0.0, 1e-30, 0.5, 1.0}) points.push_back({re, im});
    }
    while (points.size() < 100'000) points.push_back({normal(random), normal(random)});
    for (const auto& z : points) {
        const auto exact = static_cast<Real>(std::atan2(static_cast<long double>(z.im), z.re));
        ASSERT_EQ(std::nextafter(exact, argument(z)), argument(z)) << z.re << ' ' << z.im;
        const auto [re, im] = phase_factor(exact);
        ASSERT_LE(std::abs(std::complex<long double>(re, im) - std::polar<long double>(1, exact)),
                  std::numeric_limits<Real>::epsilon());
    }
}

TEST(Angles, AreWithinAnUlpOfTheLibrarys) {
    expect_angles_within_an_ulp<float>();
    expect_angles_within_an_ulp<double>();
}

/// Products of rotations in two planes, with phases whose sum is zero.
template <class Real>
std::vector<Real> special_unitary_reals(std::int64_t links) {
    std::mt19937 random(2);
    std::uniform_real_distribution<double> uniform(0.4, 1.1);
    std::vector<Real> reals;
    while (std::ssize(reals) < 18 * links) {
        const std::complex<double> p = std::polar(1.0, uniform(random));
        const std::complex<double> q = std::polar(1.0, uniform(random));
        const auto a = std::polar(1.0, 9 * uniform(random));
        const auto b = std::polar(1.0, 9 * uniform(random));
        const auto c = conj(a * b);
        for (const auto entry : {a * p.real(), a * p.imag() * q.real(), a * p.imag() * q.imag(),   //
                                 -b * p.imag(), b * p.real() * q.real(), b * p.real() * q.imag(),  //
                                 c * 0.0, -c * q.imag(), c * q.real()}) {
            reals.insert(reals.end(), {static_cast<Real>(entry.real()), static_cast<Real>(entry.imag())});
        }
    }
    return reals;
}

class Pack : public test::BackendTest {
protected:
    /// In two parts, the second ragged. The first link of the largest error must be the one that is reported.
    template <class Real>
    void expect_round_trip(const PackFormat& format, double tolerance) {
        SCOPED_TRACE(
            fmt::format("{} numbers of {} bytes from {}", format.reconstruct, format.number_bytes(), sizeof(Real)));
        Stream& stream = context_->stream();
        std::vector<Real> input = special_unitary_reals<Real>(8 * format.pairs);
        input.resize(format.pairs * format.pair_reals());
        const PackedBlock block{{0, format.pairs}};
        const auto links = Buffer<Real>::from(stream, input);
        const Buffer<Real> unpacked(stream, links.size());
        const Buffer<std::byte> packed(stream, block.bytes(format));
        const auto worst = Buffer<LinkError>::from(stream, std::array<LinkError, 1>{});
        stream.fill(unpacked.device(), 0xff, unpacked.bytes());
        for_each_piece(block.pairs, std::int64_t{3} * tile_pairs, [&](Range part) {
            const PackJob<Real> job(format, LinkForm::plain, block, part);
            const std::int64_t first = part.begin * format.pair_reals();
            pack(stream, job, links.device() + first, packed.device(), worst.device());
            unpack(stream, job, packed.device(), unpacked.device() + first);
        });

        const std::vector<Real> output = unpacked.to_vector(stream);
        std::vector<double> errors(input.size() / format.item_reals());
        for (std::size_t k = 0; k < input.size(); ++k) {
            ASSERT_NEAR(output[k], input[k], tolerance) << k;
            double& error = errors[k / format.item_reals()];
            error = std::max<double>(error, std::abs(output[k] - input[k]));
        }
        const LinkError reported = worst.to_vector(stream)[0];
        const double rounding = 2 * std::numeric_limits<Real>::epsilon() + 1e-7 * error_of(reported);
        EXPECT_NEAR(error_of(reported), std::ranges::max(errors), rounding);
        EXPECT_NEAR(error_of(reported), errors.at(link_of(reported)), rounding);
    }

    std::optional<Context> context_;
};

TEST_P(Pack, ReportsTheErrorThatUnpackingHas) {
    context_.emplace(settings());
    const Lattice lattice{{6, 2, 6, 4}};
    PackFormat format{.lattice = lattice, .pairs = lattice.volume() / 2, .anisotropy = 1.25, .antiperiodic = true};
    for (const int reconstruct : {18, 13, 12, 9, 8}) {
        format.reconstruct = reconstruct;
        const auto within = [&](double step) { return 4 * (format.has_angles() ? std::sqrt(step) : 4 * step); };
        for (const auto& [precision, step] : {std::pair{PackPrecision::float64, 2e-16},
                                              {PackPrecision::float32, 1e-7},
                                              {PackPrecision::half, 2e-5},
                                              {PackPrecision::quarter, 5e-3}}) {
            format.precision = precision;
            expect_round_trip<double>(format, within(step));
            if (precision != PackPrecision::float64) expect_round_trip<float>(format, within(step));
        }
    }
    for (const FieldKind kind : {FieldKind::momentum, FieldKind::staple}) {
        PackFormat other{.kind = kind, .lattice = {}, .pairs = 131};
        other.reconstruct = other.item_reals();
        expect_round_trip<double>(other, 0);
        other.precision = PackPrecision::float32;
        expect_round_trip<float>(other, 0);
    }
}

TEST(PackJob, CountsBeyond32Bits) {
    const Lattice lattice{{384, 384, 384, 768}};
    const PackFormat format{.lattice = lattice, .pairs = lattice.volume() / 2, .antiperiodic = true};
    EXPECT_EQ(format.parity_bytes(), lattice.volume() * 288);
    for (const Site& site : {Site{382, 383, 383, 767}, Site{2, 1, 0, 766}, Site{0, 0, 0, 767}, Site{4, 3, 1, 700}}) {
        const std::int64_t pair = lattice.index(site) / 2;
        const PackedBlock block{{pair, pair + 1}};
        const PackJob<double> job(format, LinkForm::plain, block, block.pairs);
        EXPECT_EQ(job.first_parity(pair), parity(site));
        EXPECT_EQ(job.factors(pair, time_direction).divisor, site[3] == 767 ? -1 : 1);
    }
}

ON_EVERY_BACKEND(Pack);

}  // namespace
}  // namespace trajfield::gauge
