#include "kernels/runtime/foreign_memory.hpp"
#include "lib/include/trajfield/dump.hpp"
#include "tests/run/relay.hpp"
#include "tests/support/backends.hpp"
#include "tests/support/files.hpp"

namespace trajfield::test {
namespace {

class Staging : public BackendTest {};

TEST_P(Staging, KeepsTheOrderWhicheverStageIsSlow) {
    Context context(settings());
    for (const int readers : {0, 1, 5}) expect_order_whichever_stage_is_slow(context.stream(), readers);
}

TEST_P(Staging, AnErrorInAnyStageReachesTheCaller) {
    Context context(settings());
    for (const int readers : {0, 1, 5}) expect_error_of_any_stage(context.stream(), readers);
}

TEST_P(Staging, LargePinnedMemoryCarriesItsValuesBothWays) {
    Context context(settings());
    Stream& stream = context.stream();
    for (const std::int64_t count : {524'288, 5'000'001, 524'289}) {
        auto buffer = Buffer<std::int32_t>::mirrored(stream, count);
        auto other = Buffer<std::int32_t>::mirrored(stream, count);
        std::iota(buffer.host(), buffer.host() + count, 7);
        buffer.upload(stream, count);
        stream.copy(other.device(), buffer.device(), buffer.bytes());
        other.download(stream, count);
        stream.synchronize();
        EXPECT_TRUE(std::equal(other.host(), other.host() + count, buffer.host())) << count;
    }
}

TEST_P(Staging, TheDumpFunctionsTakeDeviceMemoryInTheStreamsOrder) {
    Context context(settings());
    Stream& stream = context.stream();
    const std::vector<float> values{1.5F, -0.25F, 1e-7F, 12345.678F};
    const auto source = Buffer<float>::from(stream, values);
    const Buffer<float> device(stream, 4);
    stream.copy(device.device(), source.device(), source.bytes());
    const TempDir directory;
    writeRealToDisk(device.device(), 4, directory.path("real").c_str(), stream.native());
    writeComplexToDisk(reinterpret_cast<float2*>(device.device()), 2, directory.path("complex").c_str(),
                       stream.native());
    EXPECT_EQ(read_file(directory.path("real")), "1.500000\n-0.250000\n0.000000\n12345.677734\n");
    EXPECT_EQ(read_file(directory.path("complex")), "1.500000 -0.250000\n0.000000 12345.677734\n");
}

ON_EVERY_BACKEND(Staging);

}  // namespace
}  // namespace trajfield::test
