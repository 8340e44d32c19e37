#include "tests/support/graphs.h"

namespace foldc {
namespace {

TEST(RemoveIdentityTest, RemovesAChain) {
  EXPECT_THAT(RunPass("remove_identity", R"(
      g (float[2] x) => (float[2] y)
      { a = Identity(x)   b = Identity(a)   y = Relu(b) })"),
              Becomes(R"(
      g (float[2] x) => (float[2] y)
      { y = Relu(x) })"));
}

TEST(RemoveIdentityTest, ReachesReadersInSubgraphs) {
  EXPECT_THAT(RunPass("remove_identity", R"(
      g (float[2] x, bool c) => (float[2] y)
      { a = Identity(x)   y = If<then_branch = t () => (float[2] p) { p = Relu(a) },
        else_branch = e () => (float[2] q) { q = Neg(a) }>(c) })"),
              Becomes(R"(
      g (float[2] x, bool c) => (float[2] y)
      { y = If<then_branch = t () => (float[2] p) { p = Relu(x) },
        else_branch = e () => (float[2] q) { q = Neg(x) }>(c) })"));
}

TEST(RemoveDropoutTest, RemovesOneWhoseMaskIsUnused) {
  EXPECT_THAT(RunPass("remove_dropout", R"(
      g (float[2] x) => (float[2] y) <float r = {0.5}, bool t = {0}>
      { a, mask = Dropout(x, r, t)   y = Relu(a) })"),
              Becomes(R"(
      g (float[2] x) => (float[2] y)
      { y = Relu(x) })"));
}

TEST(RemoveDropoutTest, KeepsOneThatMayTrain) {
  EXPECT_THAT(RunPass("remove_dropout", R"(
      g (float[2] x, bool t) => (float[2] y) <float r = {0.5}>
      { a = Dropout(x, r, t)   y = Relu(a) })"),
              IsUnchangedBecause("training"));
}

TEST(RemoveNoopReshapeTest, RemovesOnesThatKeepADynamicShape) {
  EXPECT_THAT(RunPass("remove_noop_reshape", R"(
      g (float[N,3] x) => (float[N,3] y) <int64[2] s = {0, 3}, int64[2] one = {1, 1}>
      { a = Reshape(x, s)   b = Expand(a, one)   c = Tile(b, one)   d = Flatten(c)
        y = Relu(d) })"),
              Becomes(R"(
      g (float[N,3] x) => (float[N,3] y)
      { y = Relu(x) })"));
}

TEST(RemoveNoopReshapeTest, KeepsAnExpandThatRaisesTheRank) {
  EXPECT_THAT(RunPass("remove_noop_reshape", R"(
      g (float[3] x) => (float[1,3] y) <int64[2] one = {1, 1}>
      { y = Expand(x, one) })"),
              IsUnchanged());
}

TEST(RemoveNoopSliceTest, RemovesOneToTheEndOfADynamicAxis) {
  EXPECT_THAT(RunPass("remove_noop_slice", R"(
      g (float[N] x) => (float[N] y) <int64[1] s = {0}, int64[1] e = {9223372036854775807}>
      { a = Slice(x, s, e)   y = Relu(a) })"),
              Becomes(R"(
      g (float[N] x) => (float[N] y)
      { y = Relu(x) })"));
}

TEST(RemoveNoopSliceTest, KeepsOneThatADynamicAxisMayOutgrow) {
  EXPECT_THAT(RunPass("remove_noop_slice", R"(
      g (float[N] x) => (float[M] y) <int64[1] s = {0}, int64[1] e = {1000}>
      { y = Slice(x, s, e) })"),
              IsUnchanged());
}

TEST(RemoveNoopSliceTest, KeepsAReversal) {
  EXPECT_THAT(RunPass("remove_noop_slice", R"(
      g (float[3] x) => (float[3] y) <int64[1] m = {-1}, int64[1] e = {-9}, int64[1] a = {0}>
      { y = Slice(x, m, e, a, m) })"),
              IsUnchanged());
}

TEST(RemoveNoopGatherTest, RemovesOneInOrder) {
  EXPECT_THAT(RunPass("remove_noop_gather", R"(
      g (float[3] x) => (float[3] y) <int64[3] i = {0, 1, 2}>
      { a = Gather(x, i)   y = Relu(a) })"),
              Becomes(R"(
      g (float[3] x) => (float[3] y)
      { y = Relu(x) })"));
}

TEST(RemoveNoopGatherTest, KeepsAShuffle) {
  EXPECT_THAT(RunPass("remove_noop_gather", R"(
      g (float[3] x) => (float[3] y) <int64[3] i = {0, 2, 1}>
      { y = Gather(x, i) })"),
              IsUnchanged());
}

TEST(RemoveNoopPadTest, RemovesZeroPads) {
  EXPECT_THAT(RunPass("remove_noop_pad", R"(
      g (float[3] x) => (float[3] y) <int64[2] p = {0, 0}>
      { a = Pad(x, p)   y = Relu(a) })"),
              Becomes(R"(
      g (float[3] x) => (float[3] y)
      { y = Relu(x) })"));
}

TEST(RemoveNoopPadTest, KeepsAShift) {
  EXPECT_THAT(RunPass("remove_noop_pad", R"(
      g (float[3] x) => (float[3] y) <int64[2] p = {1, -1}>
      { y = Pad(x, p) })"),
              IsUnchanged());
}

TEST(RemoveNoopPoolTest, RemovesAWindowOfOne) {
  EXPECT_THAT(RunPass("remove_noop_pool", R"(
      g (float[1,1,3] x) => (float[1,1,3] y)
      { a = MaxPool<kernel_shape = [1]>(x)   y = Relu(a) })"),
              Becomes(R"(
      g (float[1,1,3] x) => (float[1,1,3] y)
      { y = Relu(x) })"));
}

TEST(RemoveNoopPoolTest, KeepsAStride) {
  EXPECT_THAT(RunPass("remove_noop_pool", R"(
      g (float[1,1,3] x) => (float[1,1,2] y)
      { y = MaxPool<kernel_shape = [1], strides = [2]>(x) })"),
              IsUnchanged());
}

TEST(RemoveNoopResizeTest, RemovesAFactorOfOne) {
  EXPECT_THAT(RunPass("remove_noop_resize", R"(
      g (float[2,3] x) => (float[2,3] y) <float[2] s = {1, 1}>
      { a = Resize(x, , s)   y = Relu(a) })"),
              Becomes(R"(
      g (float[2,3] x) => (float[2,3] y)
      { y = Relu(x) })"));
}

TEST(RemoveNoopResizeTest, KeepsAFactorThatOnlyRoundsToTheSameShape) {
  EXPECT_THAT(RunPass("remove_noop_resize", R"(
      g (float[2,3] x) => (float[2,3] y) <float[2] s = {1, 1.3}>
      { y = Resize<mode = "linear">(x, , s) })"),
              IsUnchanged());
}

TEST(RemoveLoneOperandTest, RemovesEachKind) {
  EXPECT_THAT(RunPass("remove_lone_operand", R"(
      g (float[2] x) => (float[2] y)
      { a = Concat<axis = 0>(x)   b = Split<num_outputs = 1>(a)   c = Sum(b)   y = Relu(c) })"),
              Becomes(R"(
      g (float[2] x) => (float[2] y)
      { y = Relu(x) })"));
}

TEST(RemoveLoneOperandTest, KeepsOneValueTwice) {
  EXPECT_THAT(RunPass("remove_lone_operand", R"(
      g (float[2] x) => (float[2] y)
      { y = Sum(x, x) })"),
              IsUnchanged());
}

}  // namespace
}  // namespace foldc
