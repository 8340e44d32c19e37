#include "codegen/schedule/placement.h"

#include <gmock/gmock.h>

#include <random>

namespace foldc {
namespace {

TEST(PlacementTest, AChainNeedsRoomForTwoNeighbours) {
  const std::vector<Lifetime> chain = {{1024, 0, 1}, {4096, 1, 2}, {512, 2, 3}, {2048, 3, 4}};
  EXPECT_THAT(PlaceBlocks(chain, 1 << 20).arena_bytes, ::testing::ElementsAre(1024 + 4096));
}

TEST(PlacementTest, OnlyABlockThatCrossesALoopsEdgeLastsThroughIt) {
  const auto around_loop = [](int first, int last) {
    Lifetime life{.first = first, .last = last};
    life.Outlast(3, 8);
    return std::pair(life.first, life.last);
  };
  EXPECT_EQ(around_loop(1, 4), std::pair(1, 8));
  EXPECT_EQ(around_loop(6, 9), std::pair(3, 9));
  EXPECT_EQ(around_loop(3, 5), std::pair(3, 5));
  EXPECT_EQ(around_loop(0, 2), std::pair(0, 2));
}

void ExpectApartAndWithinTheLimit(int count) {
  constexpr int64_t kLimit = 16384;
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): failures must repeat.
  std::vector<Lifetime> blocks;
  blocks.reserve(count);
  for (int first = 0; first < count; ++first) {
    blocks.push_back({.bytes = 1 + static_cast<int64_t>(random() % 9000),
                      .first = first,
                      .last = first + static_cast<int>(random() % 12)});
  }
  const Placement placement = PlaceBlocks(blocks, kLimit);
  EXPECT_THAT(placement.arena_bytes, ::testing::Each(::testing::Le(kLimit)));
  for (size_t i = 0; i < blocks.size(); ++i) {
    const Place& a = placement.places[i];
    ASSERT_EQ(a.offset % kAlignment, 0);
    ASSERT_LE(a.offset + blocks[i].bytes, placement.arena_bytes[a.arena]);
    for (size_t j = 0; j < i; ++j) {
      const Place& b = placement.places[j];
      const bool apart =
          a.offset + blocks[i].bytes <= b.offset || b.offset + blocks[j].bytes <= a.offset;
      ASSERT_TRUE(a.arena != b.arena || apart || blocks[j].last < blocks[i].first) << i << " " << j;
    }
  }
}

TEST(PlacementTest, LiveBlocksNeverOverlapAndArenasKeepTheirLimit) {
  ExpectApartAndWithinTheLimit(200);
  ExpectApartAndWithinTheLimit(1500);  // Too many to search.
}

}  // namespace
}  // namespace foldc
