#include <random>

#include "runtime/plan/block_layout.h"
#include "tests/runtime/free_plans.h"

namespace foldc::runtime {
namespace {

using Op = Size::Kind;

int64_t Result(Op op, int64_t a, int64_t b = 0) {
  const Signature signature{.sizes = {{Op::kNumber, a}, {Op::kNumber, b}, {op, 0, 1}}};
  SizeTable table(signature);
  table.Evaluate({});
  return table[2];
}

TEST(SizeTableTest, RoundsDownAndSaturates) {
  EXPECT_EQ(Result(Op::kDivide, -7, 2), -4);
  EXPECT_EQ(Result(Op::kDivide, 7, -2), -4);
  EXPECT_EQ(Result(Op::kDivide, -8, -2), 4);
  EXPECT_EQ(Result(Op::kDivide, 7, 0), 0);
  EXPECT_EQ(Result(Op::kDivide, INT64_MIN, -1), INT64_MAX);
  EXPECT_EQ(Result(Op::kMultiply, int64_t{1} << 32, int64_t{1} << 32), INT64_MAX);
  EXPECT_EQ(Result(Op::kMultiply, int64_t{1} << 32, -(int64_t{1} << 31)), -INT64_MAX);
  EXPECT_EQ(Result(Op::kMultiply, INT64_MAX, 0), 0);
  EXPECT_EQ(Result(Op::kAdd, INT64_MAX - 1, 5), INT64_MAX);
  EXPECT_EQ(Result(Op::kAdd, -INT64_MAX + 1, -5), -INT64_MAX);
  EXPECT_EQ(Result(Op::kDivide, INT64_MAX, int64_t{1} << 62), INT64_MAX);
}

TEST(SizeTableTest, DividesByItsReciprocal) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 20000; ++trial) {
    const uint32_t divisor = trial < 100 ? trial : random() >> (1 + trial % 31);
    const auto reciprocal = static_cast<uint32_t>(Result(Op::kReciprocal, divisor));
    const int64_t shift = Result(Op::kShift, divisor);
    for (const uint32_t n : {0U, divisor, (divisor - 1) & INT32_MAX, uint32_t{INT32_MAX},
                             static_cast<uint32_t>(random() >> 1)}) {
      const auto high = static_cast<uint32_t>(uint64_t{n} * reciprocal >> 32);
      ASSERT_EQ((high + n) >> shift, divisor == 0 ? 0 : n / divisor) << n << " / " << divisor;
    }
  }
}

TEST(SizeTableTest, FollowsLateSizes) {
  const Signature signature{.sizes = {{Op::kLate}, {Op::kLate}, {Op::kAdd, 0, 1}}};
  SizeTable table(signature);
  table.Evaluate({});
  table.SetLate({{1, 4}, {0, 3}});
  EXPECT_EQ(table[2], 7);
  table.SetLate({{0, 5}, {1, kUnknownSize}});
  EXPECT_EQ(table[2], kUnknownSize);
  table.SetLate({{1, 1}});
  EXPECT_EQ(table[2], 6);
  EXPECT_TRUE(table.ForgetLate());
  EXPECT_EQ(table[0], kUnknownSize);
}

TEST(BlockLayoutTest, PutsEachBlockJustAboveThoseThatShareAStep) {
  std::mt19937 random(2);
  Signature signature;
  std::vector<Block> blocks;
  for (SizeId index = 0; index < 300; ++index) {
    signature.sizes.push_back({Op::kNumber, static_cast<int64_t>(random() % 3000) - 500});
    const auto first = static_cast<uint32_t>(random() % 100);
    blocks.push_back({static_cast<uint32_t>(random() % 2), index, first,
                      first + static_cast<uint32_t>(random() % 9)});
  }
  SizeTable sizes(signature);
  sizes.Evaluate({});
  const BlockLayout layout = BlockLayout(blocks, 2).Grown(sizes, Growth::kAhead);
  EXPECT_TRUE(layout.Holds(sizes));
  for (size_t upper = 0; upper < blocks.size(); ++upper) {
    const Block& block = blocks[upper];
    uint64_t top = 0;
    for (size_t lower = 0; lower < upper; ++lower) {
      if (blocks[lower].allocation != block.allocation ||
          blocks[lower].last_step < block.first_step ||
          blocks[lower].first_step > block.last_step) {
        continue;
      }
      top = std::max(top, layout.offset(lower) + layout.capacity(lower));
    }
    EXPECT_EQ(layout.offset(upper), top);
    EXPECT_EQ(layout.capacity(upper), (std::max<int64_t>(sizes[block.bytes], 0) + 255) / 256 * 256);
    EXPECT_GE(layout.extent(block.allocation), top + layout.capacity(upper));
  }
}

}  // namespace
}  // namespace foldc::runtime
