#include "tests/support/graphs.h"

namespace foldc {
namespace {

TEST(RemoveNeutralOperandTest, RemovesEachKind) {
  EXPECT_THAT(RunPass("remove_neutral_operand", R"(
      g (float[N,2] x) => (float[N,2] y) <float[2] zero = {0, 0}, float one = {1}>
      { a = Add(zero, x)   b = Sub(a, zero)   c = Mul(one, b)   d = Div(c, one)
        e = Pow(d, one)   y = Relu(e) })"),
              Becomes(R"(
      g (float[N,2] x) => (float[N,2] y)
      { y = Relu(x) })"));
}

TEST(RemoveNeutralOperandTest, KeepsANeutralFirstOperand) {
  EXPECT_THAT(RunPass("remove_neutral_operand", R"(
      g (float[2] x) => (float[2] y) <float zero = {0}, float one = {1}>
      { a = Sub(zero, x)   y = Div(one, a) })"),
              IsUnchanged());
}

TEST(RemoveNeutralOperandTest, KeepsOnesThatMayBroadcast) {
  EXPECT_THAT(RunPass("remove_neutral_operand", R"(
      g (float[N] x) => (float[2] y, float[1,N] z)
      <float[2] zero = {0, 0}, float[1,1] one = {1}>
      { y = Add(x, zero)   z = Mul(x, one) })"),
              IsUnchanged());
}

TEST(RemoveRepeatedUnaryTest, CancelsNegationsAndKeepsOneRelu) {
  EXPECT_THAT(RunPass("remove_repeated_unary", R"(
      g (float[2] x) => (float[2] y)
      { a = Neg(x)   b = Neg(a)   c = Relu(b)   y = Relu(c) })"),
              Becomes(R"(
      g (float[2] x) => (float[2] y)
      { y = Relu(x) })"));
}

TEST(RemoveRepeatedUnaryTest, KeepsDifferentOperators) {
  EXPECT_THAT(RunPass("remove_repeated_unary", R"(
      g (float[2] x) => (float[2] y)
      { a = Floor(x)   b = Neg(a)   y = Abs(b) })"),
              IsUnchanged());
}

TEST(MergeConstantOperandsTest, MergesFactors) {
  EXPECT_THAT(RunPass("merge_constant_operands", R"(
      g (float[2] x) => (float[2] y) <float[2] p = {2, 6}, float q = {4}>
      { a = Mul(p, x)   y = Div(a, q) })"),
              Becomes(R"(
      g (float[2] x) => (float[2] y) <float[2] r = {0.5, 1.5}>
      { y = Mul(x, r) })"));
}

TEST(MergeConstantOperandsTest, MergesIntegerAddends) {
  EXPECT_THAT(RunPass("merge_constant_operands", R"(
      g (int64[2] x) => (int64[2] y) <int64 p = {5}, int64 q = {2}>
      { a = Sub(x, p)   y = Add(a, q) })"),
              Becomes(R"(
      g (int64[2] x) => (int64[2] y) <int64 r = {3}>
      { y = Sub(x, r) })"));
}

TEST(MergeConstantOperandsTest, KeepsRoundingByAddition) {
  EXPECT_THAT(RunPass("merge_constant_operands", R"(
      g (float[2] x) => (float[2] y) <float p = {12582912}>
      { a = Add(x, p)   y = Sub(a, p) })"),
              IsUnchanged());
}

TEST(MergeConstantOperandsTest, KeepsIntegerDivision) {
  EXPECT_THAT(RunPass("merge_constant_operands", R"(
      g (int64[2] x) => (int64[2] y) <int64 p = {2}>
      { a = Div(x, p)   y = Mul(a, p) })"),
              IsUnchanged());
}

TEST(MergeConstantOperandsTest, KeepsFactorsWhoseProductOverflows) {
  EXPECT_THAT(RunPass("merge_constant_operands", R"(
      g (float[2] x) => (float[2] y) <float p = {1e30}>
      { a = Mul(x, p)   y = Mul(a, p) })"),
              IsUnchanged());
}

TEST(MergeReciprocalTest, Divides) {
  EXPECT_THAT(RunPass("merge_reciprocal", R"(
      g (float[2] x, float[2] d) => (float[2] y) <float one = {1}>
      { a = Div(one, d)   y = Mul(a, x) })"),
              Becomes(R"(
      g (float[2] x, float[2] d) => (float[2] y)
      { y = Div(x, d) })"));
}

TEST(MergeReciprocalTest, KeepsIntegers) {
  EXPECT_THAT(RunPass("merge_reciprocal", R"(
      g (int64[2] x, int64[2] d) => (int64[2] y) <int64 one = {1}>
      { a = Div(one, d)   y = Mul(a, x) })"),
              IsUnchanged());
}

TEST(MergeClipsTest, RaisesTheLowerBoundToZero) {
  EXPECT_THAT(RunPass("merge_clips", R"(
      g (float[8] x) => (float[8] y) <float l = {-1}, float h = {0.5}>
      { a = Relu(x)   y = Clip(a, l, h) })"),
              Becomes(R"(
      g (float[8] x) => (float[8] y) <float l = {0}, float h = {0.5}>
      { y = Clip(x, l, h) })"));
}

TEST(MergeClipsTest, GivesTheOuterBoundForDisjointRanges) {
  EXPECT_THAT(RunPass("merge_clips", R"(
      g (float[8] x) => (float[8] y)
      { a = Clip<min = -2.0, max = -1.0>(x)   y = Relu(a) })",
                      /*opset=*/10),
              Becomes(R"(
      g (float[8] x) => (float[8] y)
      { y = Clip<min = 0.0, max = 0.0>(x) })"));
}

TEST(MergeClipsTest, KeepsALiveBound) {
  EXPECT_THAT(RunPass("merge_clips", R"(
      g (float[8] x, float l) => (float[8] y)
      { a = Relu(x)   y = Clip(a, l) })"),
              IsUnchanged());
}

TEST(SimplifyWhereTest, SwapsBranchesForANot) {
  EXPECT_THAT(RunPass("simplify_where", R"(
      g (bool[2] c, float[2] p, float[2] q) => (float[2] y)
      { n = Not(c)   y = Where(n, p, q) })"),
              Becomes(R"(
      g (bool[2] c, float[2] p, float[2] q) => (float[2] y)
      { y = Where(c, q, p) })"));
}

TEST(SimplifyWhereTest, TakesTheBranchOfAConstantCondition) {
  EXPECT_THAT(RunPass("simplify_where", R"(
      g (float p, float[2] q) => (float[2] y) <bool[2] c = {0, 0}>
      { a = Where(c, p, q)   y = Relu(a) })"),
              Becomes(R"(
      g (float p, float[2] q) => (float[2] y)
      { y = Relu(q) })"));
}

TEST(SimplifyWhereTest, KeepsOneWhoseOtherBranchGivesTheShape) {
  EXPECT_THAT(RunPass("simplify_where", R"(
      g (float p, float[2] q) => (float[2] y) <bool c = {1}>
      { y = Where(c, p, q) })"),
              IsUnchanged());
}

TEST(RemoveExpandBeforeBroadcastTest, RemovesOneThatTheOtherOperandCovers) {
  EXPECT_THAT(RunPass("remove_expand_before_broadcast", R"(
      g (float[2,1] x, float[2,3] z) => (float[2,3] y) <int64[2] s = {2, 3}>
      { a = Expand(x, s)   y = Sub(z, a) })"),
              Becomes(R"(
      g (float[2,1] x, float[2,3] z) => (float[2,3] y)
      { y = Sub(z, x) })"));
}

TEST(RemoveExpandBeforeBroadcastTest, KeepsOneOfTwoThatCoverEachOther) {
  EXPECT_THAT(RunPass("remove_expand_before_broadcast", R"(
      g (float[1] x, float[1] z) => (float[3] y) <int64[1] s = {3}>
      { a = Expand(x, s)   b = Expand(z, s)   y = Sub(a, b) })"),
              Becomes(R"(
      g (float[1] x, float[1] z) => (float[3] y) <int64[1] s = {3}>
      { b = Expand(z, s)   y = Sub(x, b) })"));
}

TEST(RemoveExpandBeforeBroadcastTest, KeepsOneThatRaisesTheRank) {
  EXPECT_THAT(RunPass("remove_expand_before_broadcast", R"(
      g (float[3] x) => (float[1,3] y) <int64[2] s = {1, 3}>
      { a = Expand(x, s)   y = Add(x, a) })"),
              IsUnchanged());
}

}  // namespace
}  // namespace foldc
