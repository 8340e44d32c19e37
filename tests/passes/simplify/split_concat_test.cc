#include "tests/support/graphs.h"

namespace foldc {
namespace {

TEST(CancelSplitConcatTest, RejoinsASplitAmongOtherParts) {
  EXPECT_THAT(RunPass("cancel_split_concat", R"(
      g (float[4] x, float[1] z) => (float[5] y)
      { a, b = Split<num_outputs = 2>(x)   y = Concat<axis = -1>(z, a, b) })"),
              Becomes(R"(
      g (float[4] x, float[1] z) => (float[5] y)
      { y = Concat<axis = -1>(z, x) })"));
}

TEST(CancelSplitConcatTest, KeepsAnotherOrder) {
  EXPECT_THAT(RunPass("cancel_split_concat", R"(
      g (float[4] x) => (float[4] y)
      { a, b = Split<num_outputs = 2>(x)   y = Concat<axis = 0>(b, a) })"),
              IsUnchanged());
}

TEST(CancelSplitConcatTest, KeepsAnotherAxis) {
  EXPECT_THAT(RunPass("cancel_split_concat", R"(
      g (float[2,2] x) => (float[1,4] y)
      { a, b = Split<num_outputs = 2>(x)   y = Concat<axis = 1>(a, b) })"),
              IsUnchanged());
}

TEST(CancelSplitConcatTest, RejoinsAdjacentSlices) {
  EXPECT_THAT(RunPass("cancel_split_concat", R"(
      g (float[5] x, float[1] z) => (float[5] y)
      { a = Slice<starts = [1], ends = [3]>(x)   b = Slice<starts = [3], ends = [9]>(x)
        y = Concat<axis = 0>(a, b, z) })",
                      /*opset=*/9),
              Becomes(R"(
      g (float[5] x, float[1] z) => (float[5] y)
      { a = Slice<starts = [1], ends = [5], axes = [0]>(x)   y = Concat<axis = 0>(a, z) })"));
}

TEST(CancelConcatSplitTest, ReadsTheParts) {
  EXPECT_THAT(RunPass("cancel_concat_split", R"(
      g (float[1] p, float[3] q) => (float[3] y) <int64[2] s = {1, 3}>
      { c = Concat<axis = 0>(p, q)   a, b = Split(c, s)   y = Sub(a, b) })"),
              Becomes(R"(
      g (float[1] p, float[3] q) => (float[3] y)
      { y = Sub(p, q) })"));
}

TEST(CancelConcatSplitTest, KeepsOtherSizes) {
  EXPECT_THAT(RunPass("cancel_concat_split", R"(
      g (float[1] p, float[3] q) => (float[2] y)
      { c = Concat<axis = 0>(p, q)   a, b = Split<num_outputs = 2>(c)   y = Sub(a, b) })"),
              IsUnchangedBecause("cuts elsewhere"));
}

TEST(PickConcatPartTest, SlicesTheOnePart) {
  EXPECT_THAT(RunPass("pick_concat_part", R"(
      g (float[2] p, float[3] q) => (float[2] y)
      { c = Concat<axis = 0>(p, q)   y = Slice<starts = [-2], ends = [9]>(c) })",
                      /*opset=*/9),
              Becomes(R"(
      g (float[2] p, float[3] q) => (float[2] y)
      { y = Slice<starts = [1], ends = [3], axes = [0]>(q) })"));
}

TEST(PickConcatPartTest, GathersTheOnePart) {
  EXPECT_THAT(RunPass("pick_concat_part", R"(
      g (float[2,3] p, float[1,3] q) => (float[3] y) <int64 i = {-1}>
      { c = Concat<axis = 0>(p, q)   y = Gather(c, i) })",
                      /*opset=*/11),
              Becomes(R"(
      g (float[2,3] p, float[1,3] q) => (float[3] y)
      { y = Squeeze<axes = [0]>(q) })"));
}

TEST(PickConcatPartTest, KeepsASliceAcrossParts) {
  EXPECT_THAT(RunPass("pick_concat_part", R"(
      g (float[2] p, float[3] q) => (float[2] y)
      { c = Concat<axis = 0>(p, q)   y = Slice<starts = [1], ends = [3]>(c) })",
                      /*opset=*/9),
              IsUnchanged());
}

}  // namespace
}  // namespace foldc
