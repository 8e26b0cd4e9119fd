#include <trajfield/dump.hpp>

#include "tests/support/files.hpp"
#include "tests/support/streams.hpp"

namespace trajfield {
namespace {

using test::error_of;
using test::read_file;
using testing::HasSubstr;

TEST(DumpLibrary, WritesOneValueALine) {
    const test::TempDir dir;
    std::vector<float> values(1'100'000);  // More than one piece.
    std::string reals, pairs;
    for (std::size_t i = 0; i < values.size(); ++i) {
        values[i] = static_cast<float>(i) / 300 - 9;
        const std::string text = std::to_string(values[i]);  // Defined as `%f`.
        reals += text + '\n';
        pairs += text + (i % 2 == 0 ? ' ' : '\n');
    }
    const auto path = dir.path("dump");
    const auto* complex = reinterpret_cast<const float2*>(values.data());
    writeComplexToDisk(complex, std::ssize(values) / 2, path.c_str(), nullptr);
    EXPECT_TRUE(read_file(path) == pairs);
    writeRealToDisk(values.data(), std::ssize(values), path.c_str(), nullptr);
    EXPECT_TRUE(read_file(path) == reals);
    writeHostComplexToDisk(complex, std::ssize(values) / 2, path.c_str());
    EXPECT_TRUE(read_file(path) == pairs);
    writeRealToDisk(nullptr, 0, path.c_str(), nullptr);
    EXPECT_EQ(read_file(path), "");
}

TEST(DumpLibrary, ThrowsOnFailure) {
    const float value = 1;
    const auto failure = [](const float* data, std::int64_t size, const char* path) {
        return error_of<std::runtime_error>([&] { writeRealToDisk(data, size, path, nullptr); });
    };
    EXPECT_THAT(failure(&value, 1, "/dev/full"), HasSubstr("No space left"));
    EXPECT_THAT(failure(&value, -1, "/dev/null"), HasSubstr("not a size"));
    EXPECT_THAT(failure(&value, 1, nullptr), HasSubstr("null pointer"));
    EXPECT_THAT(failure(nullptr, 1, "/dev/null"), HasSubstr("null pointer"));
    test::Pipe pipe;
    pipe.close_reader();
    EXPECT_THAT(failure(&value, 1, pipe.path().c_str()), HasSubstr("reader has gone"));
}

}  // namespace
}  // namespace trajfield
