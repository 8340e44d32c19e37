#include "tests/support/graphs.h"

namespace foldc {
namespace {

TEST(MergePadsTest, AddsTheAmounts) {
  EXPECT_THAT(RunPass("merge_pads", R"(
      g (float[2] x) => (float[6] y) <int64[2] p = {1, 0}, int64[2] q = {1, 2}>
      { a = Pad(x, p)   y = Pad(a, q) })"),
              Becomes(R"(
      g (float[2] x) => (float[6] y) <int64[2] p = {2, 2}>
      { y = Pad(x, p) })"));
}

TEST(MergePadsTest, KeepsDifferentValues) {
  EXPECT_THAT(RunPass("merge_pads", R"(
      g (float[2] x) => (float[6] y) <int64[2] p = {1, 1}, float v = {3}>
      { a = Pad(x, p, v)   y = Pad(a, p) })"),
              IsUnchanged());
}

TEST(MergePadsTest, KeepsACrop) {
  EXPECT_THAT(RunPass("merge_pads", R"(
      g (float[3] x) => (float[3] y) <int64[2] p = {-1, 0}, int64[2] q = {1, 0}>
      { a = Pad(x, p)   y = Pad(a, q) })"),
              IsUnchanged());
}

TEST(FusePadIntoConvTest, AddsToItsOwnPads) {
  EXPECT_THAT(RunPass("fuse_pad_into_conv", R"(
      g (float[N,1,4] x, float[1,1,2] w) => (float[N,1,7] y) <int64[6] p = {0, 0, 1, 0, 0, 2}>
      { a = Pad(x, p)   y = Conv<pads = [1, 0]>(a, w) })"),
              Becomes(R"(
      g (float[N,1,4] x, float[1,1,2] w) => (float[N,1,7] y)
      { y = Conv<pads = [2, 2]>(x, w) })"));
}

TEST(FusePadIntoConvTest, ResolvesAutoPad) {
  EXPECT_THAT(RunPass("fuse_pad_into_conv", R"(
      g (float[1,1,4] x, float[1,1,2] w) => (float[1,1,5] y) <int64[6] p = {0, 0, 1, 0, 0, 0}>
      { a = Pad(x, p)   y = Conv<auto_pad = "SAME_UPPER">(a, w) })"),
              Becomes(R"(
      g (float[1,1,4] x, float[1,1,2] w) => (float[1,1,5] y)
      { y = Conv<pads = [1, 1]>(x, w) })"));
}

TEST(FusePadIntoConvTest, KeepsAReflection) {
  EXPECT_THAT(RunPass("fuse_pad_into_conv", R"(
      g (float[1,1,4] x, float[1,1,2] w) => (float[1,1,4] y) <int64[6] p = {0, 0, 1, 0, 0, 0}>
      { a = Pad<mode = "reflect">(x, p)   y = Conv(a, w) })"),
              IsUnchangedBecause("only pad with zeros"));
}

TEST(FusePadIntoConvTest, KeepsPaddedChannels) {
  EXPECT_THAT(RunPass("fuse_pad_into_conv", R"(
      g (float[1,1,4] x, float[1,2,2] w) => (float[1,1,3] y) <int64[6] p = {0, 1, 0, 0, 0, 0}>
      { a = Pad(x, p)   y = Conv(a, w) })"),
              IsUnchangedBecause("batch or channels"));
}

TEST(FusePadIntoPoolTest, CountsThePaddingInAnAverage) {
  EXPECT_THAT(RunPass("fuse_pad_into_pool", R"(
      g (float[1,1,4] x) => (float[1,1,4] y) <int64[6] p = {0, 0, 1, 0, 0, 0}>
      { a = Pad(x, p)   y = AveragePool<kernel_shape = [2]>(a) })"),
              Becomes(R"(
      g (float[1,1,4] x) => (float[1,1,4] y)
      { y = AveragePool<kernel_shape = [2], pads = [1, 0], count_include_pad = 1>(x) })"));
}

TEST(FusePadIntoPoolTest, KeepsAnAverageThatLeavesItsOwnPadsOut) {
  EXPECT_THAT(RunPass("fuse_pad_into_pool", R"(
      g (float[1,1,4] x) => (float[1,1,4] y) <int64[6] p = {0, 0, 1, 0, 0, 0}>
      { a = Pad(x, p)   y = AveragePool<kernel_shape = [3], pads = [0, 1]>(a) })"),
              IsUnchangedBecause("counts differently"));
}

TEST(FusePadIntoPoolTest, MovesZerosAfterARelu) {
  EXPECT_THAT(RunPass("fuse_pad_into_pool", R"(
      g (float[1,1,4] x) => (float[1,1,4] y) <int64[6] p = {0, 0, 1, 0, 0, 0}>
      { r = Relu(x)   a = Pad(r, p)   y = MaxPool<kernel_shape = [2]>(a) })"),
              Becomes(R"(
      g (float[1,1,4] x) => (float[1,1,4] y)
      { r = Relu(x)   y = MaxPool<kernel_shape = [2], pads = [1, 0]>(r) })"));
}

TEST(FusePadIntoPoolTest, KeepsZerosThatMayWin) {
  EXPECT_THAT(RunPass("fuse_pad_into_pool", R"(
      g (float[1,1,4] x) => (float[1,1,4] y) <int64[6] p = {0, 0, 1, 0, 0, 0}>
      { a = Pad(x, p)   y = MaxPool<kernel_shape = [2]>(a) })"),
              IsUnchangedBecause("may win"));
}

TEST(FusePadIntoPoolTest, KeepsPaddingAsWideAsTheWindow) {
  EXPECT_THAT(RunPass("fuse_pad_into_pool", R"(
      g (float[1,1,4] x) => (float[1,1,5] y) <int64[6] p = {0, 0, 2, 0, 0, 0}>
      { a = Pad(x, p)   y = AveragePool<kernel_shape = [2]>(a) })"),
              IsUnchangedBecause("nothing but padding"));
}

}  // namespace
}  // namespace foldc
