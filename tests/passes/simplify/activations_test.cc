#include "tests/support/graphs.h"

namespace foldc {
namespace {

TEST(FuseGeluTest, RecognisesErf) {
  EXPECT_THAT(RunPass("fuse_gelu", R"(
      g (float[N,8] x) => (float[N,8] y)
      <float r = {1.4142135}, float one = {1}, float h = {0.5}>
      { a = Div(x, r)   b = Erf(a)   c = Add(b, one)   d = Mul(x, c)   y = Mul(d, h) })"),
              Becomes(R"(
      g (float[N,8] x) => (float[N,8] y)
      { y = Gelu(x) })"));
}

TEST(FuseGeluTest, RecognisesTanh) {
  EXPECT_THAT(RunPass("fuse_gelu", R"(
      g (float[8] x) => (float[8] y)
      <float three = {3}, float k = {0.044715}, float s = {0.7978846}, float one = {1},
       float h = {0.5}>
      { u = Mul(x, h)   a = Pow(x, three)   b = Mul(a, k)   c = Add(x, b)   d = Mul(c, s)
        e = Tanh(d)   f = Add(one, e)   y = Mul(u, f) })"),
              Becomes(R"(
      g (float[8] x) => (float[8] y)
      { y = Gelu<approximate = "tanh">(x) })"));
}

TEST(FuseGeluTest, KeepsAnotherSlope) {
  EXPECT_THAT(RunPass("fuse_gelu", R"(
      g (float[8] x) => (float[8] y) <float r = {1.41}, float one = {1}, float h = {0.5}>
      { a = Div(x, r)   b = Erf(a)   c = Add(b, one)   d = Mul(x, c)   y = Mul(d, h) })"),
              IsUnchanged());
}

TEST(FuseGeluTest, KeepsAConstantThatRaisesTheRank) {
  EXPECT_THAT(RunPass("fuse_gelu", R"(
      g (float[8] x) => (float[1,8] y)
      <float r = {1.4142135}, float[1,1] one = {1}, float h = {0.5}>
      { a = Div(x, r)   b = Erf(a)   c = Add(b, one)   d = Mul(x, c)   y = Mul(d, h) })"),
              IsUnchanged());
}

TEST(AllTest, KeepsGeluWholeInAnOlderOpset) {
  EXPECT_THAT(RunPass("all", R"(
      g (float[8] x) => (float[8] y)
      <float r = {1.4142135}, float one = {1}, float h = {0.5}, float k = {3}>
      { a = Div(x, r)   b = Erf(a)   c = Add(b, one)   d = Mul(x, c)   e = Mul(d, h)
        y = Mul(e, k) })",
                      /*opset=*/17),
              IsUnchanged());
}

TEST(FuseHardSwishTest, RecognisesTheFormula) {
  EXPECT_THAT(RunPass("fuse_hard_swish fuse_hard_sigmoid", R"(
      g (float[8] x) => (float[8] y) <float zero = {0}, float three = {3}, float six = {6}>
      { a = Add(x, three)   b = Clip(a, zero, six)   c = Mul(x, b)   y = Div(c, six) })"),
              Becomes(R"(
      g (float[8] x) => (float[8] y)
      { y = HardSwish(x) })"));
}

TEST(FuseHardSwishTest, StopsAtHardSigmoidInAnOlderOpset) {
  EXPECT_THAT(RunPass("fuse_hard_swish fuse_hard_sigmoid", R"(
      g (float[8] x) => (float[8] y) <float zero = {0}, float three = {3}, float six = {6}>
      { a = Add(x, three)   b = Clip(a, zero, six)   c = Mul(x, b)   y = Div(c, six) })",
                      /*opset=*/11),
              Becomes(R"(
      g (float[8] x) => (float[8] y)
      { a = HardSigmoid<alpha = 0.16666667, beta = 0.5>(x)   y = Mul(x, a) })"));
}

TEST(FuseHardSwishTest, KeepsAnotherSlope) {
  EXPECT_THAT(RunPass("fuse_hard_swish", R"(
      g (float[8] x) => (float[8] y)
      { a = HardSigmoid(x)   y = Mul(x, a) })"),
              IsUnchanged());
}

TEST(FuseHardSigmoidTest, KeepsADivisorOtherThanTheBound) {
  EXPECT_THAT(RunPass("fuse_hard_sigmoid", R"(
      g (float[8] x) => (float[8] y) <float zero = {0}, float three = {3}, float six = {6}>
      { a = Add(x, three)   b = Clip(a, zero, six)   y = Div(b, three) })"),
              IsUnchanged());
}

}  // namespace
}  // namespace foldc
