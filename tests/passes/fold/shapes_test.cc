#include "tests/support/graphs.h"

namespace foldc {
namespace {

TEST(FoldShapesTest, FoldsTheKnownPartOfAShape) {
  EXPECT_THAT(RunPass("fold_shapes", R"(g (float[n,6] x) => (int64 y, bool z)
      <int64 zero = {0}, int64 one = {1}, int64 minus = {-1}>
      { s = Shape(x)   y = Gather(s, one)   b = Gather(s, zero)   z = Equal(b, minus) })"),
              Becomes("g (float[n,6] x) => (int64 y, bool z) <int64 y = {6}, bool z = {0}> {}"));
}

TEST(FoldShapesTest, DoesNotGuessThatASizeIsPositive) {
  EXPECT_THAT(RunPass("fold_shapes", R"(g (float[n] x) => (bool y) <int64 zero = {0}>
      { s = Size(x)   y = Greater(s, zero) })"),
              IsUnchangedBecause("--input-shape"));
}

TEST(FoldShapesTest, DoesNotFollowANarrowCast) {
  EXPECT_THAT(RunPass("fold_shapes", R"(g (float[n,300] x) => (int64 y) <int64 one = {1}>
      { s = Shape(x)   b = Cast<to = 2>(s)   w = Cast<to = 7>(b)   y = Gather(w, one) })"),
              IsUnchanged());
}

TEST(ShareShapesTest, ReadsASizeOnce) {
  EXPECT_THAT(RunPass("share_shapes", R"(g (float[n] x) => (int64[1] a, int64[1] b)
      { a = Shape(x)   r = Relu(x)   b = Shape(r) })"),
              Becomes("g (float[n] x) => (int64[1] a, int64[1] a) { a = Shape(x) }"));
  EXPECT_THAT(RunPass("share_shapes", R"(g (float[?] x, float[?] z) => (int64[1] a, int64[1] b)
      { a = Shape(x)   b = Shape(z) })"),
              IsUnchanged());
}

TEST(ConstantReshapeTest, CopiesDimensionsOrLeavesOneOpen) {
  EXPECT_THAT(
      RunPass("constant_reshape", R"(g (float[n,m,6] x) => (float[] y) <int64[2] t = {2, 3}>
      { s = Shape<end = 2>(x)   c = Concat<axis = 0>(s, t)   y = Reshape<allowzero = 1>(x, c) })"),
      Becomes(
          "g (float[n,m,6] x) => (float[] y) <int64[4] c = {0, 0, 2, 3}> { y = Reshape(x, c) }"));
  EXPECT_THAT(
      RunPass("constant_reshape", R"(g (float[n,6] x) => (float[] y) <int64[1] t = {6}>
      { s = Shape<end = 1>(x)   c = Concat<axis = 0>(t, s)   y = Reshape(x, c) })"),
      Becomes("g (float[n,6] x) => (float[] y) <int64[2] c = {6, -1}> { y = Reshape(x, c) }"));
}

TEST(ConstantReshapeTest, LeavesTwoMovedDimensionsAlone) {
  EXPECT_THAT(RunPass("constant_reshape", R"(g (float[n,m] x) => (float[] y) <int64[2] i = {1, 0}>
      { s = Shape(x)   c = Gather(s, i)   y = Reshape(x, c) })"),
              IsUnchangedBecause("cannot express"));
}

TEST(ConstantExpandTest, NeedsOnlyTheSizesThatGrow) {
  EXPECT_THAT(RunPass("constant_expand", R"(g (float[n,1] x, float[n,4] z) => (float[] y)
      { s = Shape(z)   y = Expand(x, s) })"),
              Becomes("g (float[n,1] x, float[n,4] z) => (float[] y) <int64[2] s = {1, 4}> { y = "
                      "Expand(x, s) }"));
  EXPECT_THAT(RunPass("constant_expand", R"(g (float[m,1] x, float[n,4] z) => (float[] y)
      { s = Shape(z)   y = Expand(x, s) })"),
              IsUnchanged());
}

TEST(ConstantSliceTest, KnowsTheEndOfItsOwnInput) {
  EXPECT_THAT(RunPass("constant_slice", R"(g (float[n] x) => (float[] y) <int64[1] b = {1}>
      { e = Shape(x)   y = Slice(x, b, e) })"),
              Becomes(R"(g (float[n] x) => (float[] y)
      <int64[1] b = {1}, int64[1] e = {9223372036854775807}> { y = Slice(x, b, e) })"));
  EXPECT_THAT(
      RunPass("constant_slice", R"(g (float[n] x, float[m] z) => (float[] y) <int64[1] b = {1}>
      { e = Shape(z)   y = Slice(x, b, e) })"),
      IsUnchanged());
}

}  // namespace
}  // namespace foldc
