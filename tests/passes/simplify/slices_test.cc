#include "tests/support/graphs.h"

namespace foldc {
namespace {

TEST(MergeSlicesTest, JoinsDifferentAxes) {
  EXPECT_THAT(RunPass("merge_slices", R"(
      g (float[N,5] x) => (float[M,2] y)
      { a = Slice<starts = [1], ends = [-1], axes = [0]>(x)
        y = Slice<starts = [1], ends = [3], axes = [1]>(a) })",
                      /*opset=*/9),
              Becomes(R"(
      g (float[N,5] x) => (float[M,2] y)
      { y = Slice<starts = [1, 1], ends = [-1, 3], axes = [0, 1]>(x) })"));
}

TEST(MergeSlicesTest, ComposesAReversalWithAStride) {
  EXPECT_THAT(RunPass("merge_slices", R"(
      g (float[5] x) => (float[3] y)
      <int64[1] m = {-1}, int64[1] far = {-9}, int64[1] o = {0}, int64[1] n = {9},
       int64[1] two = {2}>
      { a = Slice(x, m, far, o, m)   y = Slice(a, o, n, o, two) })"),
              Becomes(R"(
      g (float[5] x) => (float[3] y)
      <int64[1] s = {4}, int64[1] e = {-9223372036854775808}, int64[1] o = {0},
       int64[1] t = {-2}>
      { y = Slice(x, s, e, o, t) })"));
}

TEST(MergeSlicesTest, KeepsCutsFromTheEndOfADynamicAxis) {
  EXPECT_THAT(RunPass("merge_slices", R"(
      g (float[N] x) => (float[M] y) <int64[1] s = {1}, int64[1] e = {-1}>
      { a = Slice(x, s, e)   y = Slice(a, s, e) })"),
              IsUnchangedBecause("unknown size"));
}

TEST(MergeSlicesIntoSplitTest, SplitsInFrontOfTheFirstReader) {
  EXPECT_THAT(RunPass("merge_slices_into_split", R"(
      g (float[5] x) => (float[3] y, float[2] z)
      { a = Slice<starts = [2], ends = [9]>(x)   y = Relu(a)
        z = Slice<starts = [0], ends = [2]>(x) })",
                      /*opset=*/9),
              Becomes(R"(
      g (float[5] x) => (float[3] y, float[2] z)
      { z, a = Split<axis = 0, split = [2, 3]>(x)   y = Relu(a) })"));
}

TEST(MergeSlicesIntoSplitTest, KeepsOverlappingSlices) {
  EXPECT_THAT(RunPass("merge_slices_into_split", R"(
      g (float[5] x) => (float[3] y, float[3] z)
      { y = Slice<starts = [2], ends = [5]>(x)   z = Slice<starts = [0], ends = [3]>(x) })",
                      /*opset=*/9),
              IsUnchanged());
}

}  // namespace
}  // namespace foldc
