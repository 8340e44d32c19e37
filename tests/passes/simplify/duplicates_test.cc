#include "tests/support/graphs.h"

namespace foldc {
namespace {

TEST(MergeDuplicateNodesTest, MergesChainsAndSwappedOperands) {
  EXPECT_THAT(RunPass("merge_duplicate_nodes", R"(
      g (float[2] x, float[2] z) => (float[2] y)
      { a = Add(x, z)   b = Add(z, x)   c = Elu<alpha = 2.0>(a)   d = Elu<alpha = 2.0>(b)
        y = Mul(c, d) })"),
              Becomes(R"(
      g (float[2] x, float[2] z) => (float[2] y)
      { a = Add(x, z)   c = Elu<alpha = 2.0>(a)   y = Mul(c, c) })"));
}

TEST(MergeDuplicateNodesTest, KeepsOtherAttributesAndOrders) {
  EXPECT_THAT(RunPass("merge_duplicate_nodes", R"(
      g (float[2] x, float[2] z) => (float[2] y)
      { a = Sub(x, z)   b = Sub(z, x)   c = Elu<alpha = 2.0>(x)   d = Elu(x)
        y = Sum(a, b, c, d) })"),
              IsUnchanged());
}

TEST(MergeDuplicateNodesTest, KeepsRandomDraws) {
  EXPECT_THAT(RunPass("merge_duplicate_nodes", R"(
      g (float[2] x) => (float[2] y)
      { a = RandomNormalLike(x)   b = RandomNormalLike(x)   y = Sub(a, b) })"),
              IsUnchanged());
}

TEST(MergeDuplicateNodesTest, KeepsTwinsInDifferentBranches) {
  EXPECT_THAT(RunPass("merge_duplicate_nodes", R"(
      g (float[2] x, bool c) => (float[2] y)
      { y = If<then_branch = t () => (float[2] p) { p = Relu(x) },
        else_branch = e () => (float[2] q) { q = Relu(x) }>(c) })"),
              IsUnchanged());
}

TEST(MergeDuplicateConstantsTest, SharesAConstantAndThenItsReader) {
  EXPECT_THAT(RunPass("merge_duplicate_constants merge_duplicate_nodes", R"(
      g (float[2] x) => (float[2] y) <float[2] p = {1, 2}, float[2] q = {1, 2}>
      { a = Add(x, p)   b = Add(x, q)   y = Mul(a, b) })"),
              Becomes(R"(
      g (float[2] x) => (float[2] y) <float[2] p = {1, 2}>
      { a = Add(x, p)   y = Mul(a, a) })"));
}

TEST(MergeDuplicateConstantsTest, KeepsAnotherShapeAndANegativeZero) {
  EXPECT_THAT(RunPass("merge_duplicate_constants merge_duplicate_nodes", R"(
      g (float[2] x) => (float[1,2] y)
      <float[2] p = {1, 0}, float[1,2] q = {1, 0}, float[2] r = {1, -0.0}>
      { a = Mul(x, p)   b = Mul(x, q)   c = Mul(x, r)   y = Sum(a, b, c) })"),
              IsUnchanged());
}

}  // namespace
}  // namespace foldc
