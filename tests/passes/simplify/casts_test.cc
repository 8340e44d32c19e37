#include "tests/support/graphs.h"

namespace foldc {
namespace {

TEST(RemoveNoopCastTest, RemovesTheSameTypeAndSpellsOutCastLike) {
  EXPECT_THAT(RunPass("remove_noop_cast", R"(
      g (float[2] x, int32 like) => (int32[2] y)
      { a = Cast<to = 1>(x)   y = CastLike(a, like) })"),
              Becomes(R"(
      g (float[2] x, int32 like) => (int32[2] y)
      { y = Cast<to = 6>(x) })"));
}

TEST(MergeCastsTest, CancelsALosslessRoundTrip) {
  EXPECT_THAT(RunPass("merge_casts remove_noop_cast", R"(
      g (float16[2] x) => (float16[2] y)
      { a = Cast<to = 1>(x)   b = Cast<to = 10>(a)   y = Neg(b) })"),
              Becomes(R"(
      g (float16[2] x) => (float16[2] y)
      { y = Neg(x) })"));
}

TEST(MergeCastsTest, SkipsAnIntegerThatKeepsTheLowBits) {
  EXPECT_THAT(RunPass("merge_casts", R"(
      g (int64[2] x) => (uint8[2] y)
      { a = Cast<to = 6>(x)   y = Cast<to = 2>(a) })"),
              Becomes(R"(
      g (int64[2] x) => (uint8[2] y)
      { y = Cast<to = 2>(x) })"));
}

TEST(MergeCastsTest, KeepsTruncation) {
  EXPECT_THAT(RunPass("merge_casts", R"(
      g (float[2] x) => (float[2] y)
      { a = Cast<to = 6>(x)   y = Cast<to = 1>(a) })"),
              IsUnchangedBecause("may change values"));
}

TEST(MergeCastsTest, KeepsALossOfSign) {
  EXPECT_THAT(RunPass("merge_casts", R"(
      g (int8[2] x) => (int64[2] y)
      { a = Cast<to = 12>(x)   y = Cast<to = 7>(a) })"),
              IsUnchangedBecause("may change values"));
}

TEST(MergeCastsTest, KeepsALossOfRange) {
  EXPECT_THAT(RunPass("merge_casts", R"(
      g (bfloat16[2] x) => (float[2] y)
      { a = Cast<to = 10>(x)   y = Cast<to = 1>(a) })"),
              IsUnchangedBecause("may change values"));
}

TEST(MergeCastsTest, KeepsALossOfDigits) {
  EXPECT_THAT(RunPass("merge_casts", R"(
      g (int32[2] x) => (int32[2] y)
      { a = Cast<to = 1>(x)   y = Cast<to = 6>(a) })"),
              IsUnchangedBecause("may change values"));
}

}  // namespace
}  // namespace foldc
