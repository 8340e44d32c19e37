#include "tests/support/graphs.h"

namespace foldc {
namespace {

TEST(CancelTransposesTest, LeavesOneAfterTwoMeet) {
  EXPECT_THAT(RunPass("cancel_transposes", R"(
      g (float[2,3] x, float[2,3] z) => (float[3,2] y)
      { a = Transpose(x)   b = Transpose(z)   y = Sub(a, b) })"),
              Becomes(R"(
      g (float[2,3] x, float[2,3] z) => (float[3,2] y)
      { a = Sub(x, z)   y = Transpose<perm = [1, 0]>(a) })"));
}

TEST(CancelTransposesTest, GainsNothingFromATransposeInsideTheRegion) {
  const std::string graph = R"(
      g (float[3,3] x) => (float[3,3] y, float[3,3] z)
      { a = Neg(x)   t = Transpose(a)   y = Add(a, t)   z = Transpose(y) })";
  EXPECT_THAT(RunPass("cancel_transposes", graph), Becomes(graph));
}

TEST(MergeTransposesTest, Composes) {
  EXPECT_THAT(RunPass("merge_transposes", R"(
      g (float[2,3,4] x) => (float[3,2,4] y)
      { a = Transpose(x)   y = Transpose<perm = [1, 2, 0]>(a) })"),
              Becomes(R"(
      g (float[2,3,4] x) => (float[3,2,4] y)
      { y = Transpose<perm = [1, 0, 2]>(x) })"));
}

TEST(MergeTransposesTest, CancelsInverses) {
  EXPECT_THAT(RunPass("merge_transposes", R"(
      g (float[2,3,4] x) => (float[2,3,4] y)
      { a = Transpose<perm = [2, 0, 1]>(x)   b = Transpose<perm = [1, 2, 0]>(a)
        y = Relu(b) })"),
              Becomes(R"(
      g (float[2,3,4] x) => (float[2,3,4] y)
      { y = Relu(x) })"));
}

TEST(MergeTransposesTest, KeepsOneOfASquare) {
  EXPECT_THAT(RunPass("merge_transposes", R"(
      g (float[3,3] x) => (float[3,3] y)
      { y = Transpose(x) })"),
              IsUnchanged());
}

TEST(CancelTransposesTest, CancelsAcrossADiamondWithAConstant) {
  EXPECT_THAT(RunPass("cancel_transposes", R"(
      g (float[N,2,3] x) => (float[N,2,3] y) <float[2] k = {1, 2}>
      { a = Transpose<perm = [0, 2, 1]>(x)   b = Add(a, k)   c = Sigmoid(b)
        d = Mul(b, c)   y = Transpose<perm = [0, 2, 1]>(d) })"),
              Becomes(R"(
      g (float[N,2,3] x) => (float[N,2,3] y) <float[1,2,1] k = {1, 2}>
      { b = Add(x, k)   c = Sigmoid(b)   y = Mul(b, c) })"));
}

TEST(CancelTransposesTest, MovesTheAxisOfAConcat) {
  EXPECT_THAT(RunPass("cancel_transposes", R"(
      g (float[2,3,4] x, float[2,5,4] z) => (float[2,8,4] y)
      { a = Transpose<perm = [1, 2, 0]>(x)   b = Transpose<perm = [1, 2, 0]>(z)
        c = Concat<axis = -3>(a, b)   y = Transpose<perm = [2, 0, 1]>(c) })"),
              Becomes(R"(
      g (float[2,3,4] x, float[2,5,4] z) => (float[2,8,4] y)
      { y = Concat<axis = 1>(x, z) })"));
}

TEST(CancelTransposesTest, RestoresTheLayoutForAnotherReader) {
  EXPECT_THAT(RunPass("cancel_transposes", R"(
      g (float[2,3] x) => (float[2,3] y, float[3,2] z)
      { a = Transpose(x)   b = Relu(a)   z = Softmax(b)   y = Transpose(b) })"),
              Becomes(R"(
      g (float[2,3] x) => (float[2,3] y, float[3,2] z)
      { y = Relu(x)   b = Transpose<perm = [1, 0]>(y)   z = Softmax(b) })"));
}

TEST(CancelTransposesTest, LeavesThemWhereNoneWouldGo) {
  EXPECT_THAT(RunPass("cancel_transposes", R"(
      g (float[2,3] x, float[2,3] z) => (float[3,2] y)
      { a = Add(x, z)   y = Transpose(a) })"),
              IsUnchanged());
}

TEST(CancelTransposesTest, KeepsALiveOperandOfLowerRank) {
  EXPECT_THAT(RunPass("cancel_transposes", R"(
      g (float[2,3] x, float[2] k) => (float[2,3] y)
      { a = Transpose(x)   b = Add(a, k)   y = Transpose(b) })"),
              IsUnchanged());
}

}  // namespace
}  // namespace foldc
