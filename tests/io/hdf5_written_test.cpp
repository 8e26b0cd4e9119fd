#include <algorithm>
#include <cmath>

#include "lib/io/hdf5/written.hpp"
#include "tests/support/files.hpp"
#include "tests/support/hdf5_writer.hpp"

namespace trajfield::io::hdf5 {
namespace {

using testing::FieldsAre;

/// Steps and points of a dataset of 20 steps of 8 points.
struct WrittenBlock {
    Range steps;
    Range points{0, 8};
    double value = 1;
};

WrittenSteps steps_after(const std::vector<WrittenBlock>& blocks, const test::DatasetStyle& style,
                         bool is_unfinished = false, std::size_t axis = 0) {
    const test::TempDir dir;
    {
        const test::Hdf5Writer file(dir.path("a.h5"));
        const Handle dataset = file.dataset("p", {20, 8}, {}, style);
        for (const WrittenBlock& block : blocks) {
            const auto start = to_extents({block.steps.begin, block.points.begin});
            const auto count = to_extents({block.steps.size(), block.points.size()});
            const Handle space(H5Dget_space(dataset), "write");
            check(H5Sselect_hyperslab(space, H5S_SELECT_SET, start.data(), nullptr, count.data(), nullptr), "write");
            const std::vector values(count[0] * count[1], block.value);
            const Handle memory(H5Screate_simple(2, count.data(), nullptr), "write");
            check(H5Dwrite(dataset, H5T_NATIVE_DOUBLE, memory, space, H5P_DEFAULT, values.data()), "write");
        }
    }
    return written_steps(Dataset(File(dir.path("a.h5")), "p"), axis, is_unfinished);
}

TEST(Hdf5Written, FindsTheEndAndTheFirstHole) {
    const test::DatasetStyle style{.chunk = {1, 4}};
    EXPECT_THAT(steps_after({{{0, 20}}}, style), FieldsAre(20, std::nullopt, true));
    EXPECT_THAT(steps_after({{{0, 12}}}, style), FieldsAre(12, std::nullopt, true));
    EXPECT_THAT(steps_after({}, style), FieldsAre(0, std::nullopt, true));
    EXPECT_THAT(steps_after({}, {}), FieldsAre(0, std::nullopt, true));
    EXPECT_THAT(steps_after({{{0, 5}}, {{7, 9}}, {{11, 12}}}, style), FieldsAre(12, 5, false));
    EXPECT_THAT(steps_after({{{1, 20}}}, style), FieldsAre(20, 0, false));
    EXPECT_THAT(steps_after({{{0, 20}, {0, 4}}}, style, false, 1), FieldsAre(4, std::nullopt, true));
}

TEST(Hdf5Written, TellsASparseFieldFromAStepThatWasCutShort) {
    const test::DatasetStyle style{.chunk = {1, 4}};
    EXPECT_THAT(steps_after({{{0, 20}, {4, 8}}}, style), FieldsAre(20, std::nullopt, false));
    EXPECT_THAT(steps_after({{{0, 12}}, {{12, 20}, {0, 4}}}, style), FieldsAre(20, std::nullopt, false));
    EXPECT_THAT(steps_after({{{0, 12}}, {{12, 13}, {0, 4}}}, style), FieldsAre(12, std::nullopt, true));
}

TEST(Hdf5Written, LooksInsideSharedStorageOnlyIfTheWriterDidNotFinish) {
    const test::DatasetStyle style{.chunk = {8, 4}, .deflate = 1};
    for (std::int64_t count = 1; count <= 16; ++count) EXPECT_EQ(steps_after({{{0, count}}}, style).count, count);
    const std::vector<WrittenBlock> ends_in_zeros{{{0, 18}}, {{18, 20}, {0, 8}, 0}};
    EXPECT_EQ(steps_after(ends_in_zeros, style).count, 20);
    EXPECT_EQ(steps_after(ends_in_zeros, {}).count, 20);
    EXPECT_EQ(steps_after(ends_in_zeros, {}, true).count, 18);
    EXPECT_EQ(steps_after({{{0, 5}}, {{5, 9}, {0, 8}, 0}}, {.chunk = {1, 8}}).count, 9) << "zeros that were written";

    const auto fill_with_nan = [](hid_t creation) {
        const double nan = NAN;
        H5Pset_fill_value(creation, H5T_NATIVE_DOUBLE, &nan);
    };
    EXPECT_EQ(steps_after({{{0, 3}}, {{9, 13}}}, {.customise = fill_with_nan}).count, 13);
}

}  // namespace
}  // namespace trajfield::io::hdf5
