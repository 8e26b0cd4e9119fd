#include "lib/io/output/number_text.hpp"

#include <bit>
#include <cmath>
#include <cstdio>
#include <limits>
#include <random>
#include <sstream>

#include "tests/support/files.hpp"

namespace trajfield::io {
namespace {

/// With the least memory, so that there are many pieces and rounds.
std::string text_of(NumberStyle style, const std::function<void(NumberWriter&)>& write) {
    const test::TempDir dir;
    ThreadPool pool(3);
    OutputFile file(dir.path("text"));
    NumberWriter writer(file, pool, style, 400'000);
    write(writer);
    file.commit();
    return test::read_file(dir.path("text"));
}

std::string text_of(NumberStyle style, Numbers values) {
    return text_of(style, [&](NumberWriter& writer) { writer.write(values); });
}

/// Special values, any bit pattern, ordinary values, and halves of the last decimal with their neighbours.
template <class T, class Bits>
std::vector<T> awkward_values(int decimals) {
    using Limits = std::numeric_limits<T>;
    std::vector<T> values{0, 1, Limits::max(), Limits::denorm_min(), Limits::infinity(), Limits::quiet_NaN(), T(1e18)};
    std::mt19937_64 random(1);
    for (int i = 0; i < 2000; ++i) {
        values.push_back(std::bit_cast<T>(static_cast<Bits>(random())));
        values.push_back(std::ldexp(static_cast<T>(random()), -static_cast<int>(random() % 100)));
        values.push_back(static_cast<T>(i) / 1024);
        const auto half = static_cast<T>(i % 3 + (i - 999.5) / std::pow(10.0, decimals));
        values.insert(values.end(), {half, std::nextafter(half, T{-9999}), std::nextafter(half, T{9999})});
    }
    for (const T value : std::vector(values)) values.push_back(-value);
    return values;
}

template <class T, class Bits>
void expect_same_as_printf() {
    for (const int decimals : {0, 1, 3, 4, 6, 9, 10, 17}) {
        const auto values = awkward_values<T, Bits>(decimals);
        std::istringstream lines(text_of({decimals}, std::span(values)));
        std::string line;
        for (const T value : values) {
            std::array<char, 400> expected{};
            std::snprintf(expected.data(), expected.size(), "%.*f", decimals, static_cast<double>(value));
            std::getline(lines, line);
            ASSERT_EQ(line, expected.data());
        }
        EXPECT_FALSE(std::getline(lines, line));
    }
}

TEST(NumberText, FixedDecimalsAreThoseOfPrintf) {
    expect_same_as_printf<float, std::uint32_t>();
    expect_same_as_printf<double, std::uint64_t>();
}

TEST(NumberText, ShortestTextReadsBack) {
    const std::vector<float> few{0.1F, -0.0F, 1e-30F, 3, INFINITY};
    EXPECT_EQ(text_of({shortest_decimals, 5}, std::span(few)), "0.1 -0 1e-30 3 inf\n");
    const auto values = awkward_values<double, std::uint64_t>(6);
    std::istringstream lines(text_of({}, std::span(values)));
    for (const double value : values) {
        std::string line;
        std::getline(lines, line);
        const double read = std::strtod(line.c_str(), nullptr);
        ASSERT_TRUE(read == value || (std::isnan(read) && std::isnan(value))) << line;
    }
}

TEST(NumberText, IntegersKeepEveryDigit) {
    const std::vector<std::int64_t> lowest{INT64_MIN, 0};
    const std::vector<std::uint64_t> highest{UINT64_MAX};
    EXPECT_EQ(text_of({dump_decimals}, std::span(lowest)), "-9223372036854775808\n0\n");
    EXPECT_EQ(text_of({dump_decimals}, std::span(highest)), "18446744073709551615\n");
}

TEST(NumberText, LinesDoNotDependOnHowValuesArrive) {
    for (const std::int64_t width : {1, 7, 30'000}) {
        const std::int64_t rows = 90'000 / width;
        std::vector<std::int32_t> labels, body, all;
        std::string expected;
        for (std::int32_t i = 0; i < rows * (width + 1); ++i) {
            (i % (width + 1) == 0 ? labels : body).push_back(i);
            all.push_back(i);
            expected += std::to_string(i) + (i % (width + 1) == width ? '\n' : ',');
        }
        const NumberStyle style{2, width + 1, ','};
        const auto in_pieces = [&](NumberWriter& writer) {
            const std::span<const std::int32_t> values(all);
            for (const auto piece : {values.first(5), values.first(0), values.subspan(5)}) writer.write(piece);
        };
        const std::array blocks{Columns{std::span<const std::int32_t>(labels), 1},
                                Columns{std::span<const std::int32_t>(body), width}};
        EXPECT_TRUE(text_of(style, in_pieces) == expected);
        EXPECT_TRUE(text_of(style, [&](NumberWriter& writer) { writer.write_rows(blocks, rows); }) == expected);
    }
}

}  // namespace
}  // namespace trajfield::io
