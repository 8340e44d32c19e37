#include "tests/support/graphs.h"

namespace foldc {
namespace {

TEST(FuseLayerNormTest, TakesInScaleAndBias) {
  EXPECT_THAT(RunPass("fuse_layer_norm", R"(
      g (float[N,2] x) => (float[N,2] y)
      <float two = {2}, float eps = {0.25}, float[2] s = {3, 4}, float[1,2] t = {5, 6}>
      { m = ReduceMean<axes = [-1]>(x)   d = Sub(x, m)   p = Pow(d, two)
        v = ReduceMean<axes = [1]>(p)   e = Add(v, eps)   r = Sqrt(e)   n = Div(d, r)
        a = Mul(n, s)   y = Add(a, t) })",
                      /*opset=*/17),
              Becomes(R"(
      g (float[N,2] x) => (float[N,2] y) <float[2] s = {3, 4}, float[2] t = {5, 6}>
      { y = LayerNormalization<axis = -1, epsilon = 0.25>(x, s, t) })"));
}

TEST(FuseLayerNormTest, LeavesAScaleOfRowsOutside) {
  EXPECT_THAT(RunPass("fuse_layer_norm", R"(
      g (float[2,2] x) => (float[2,2] y) <float eps = {0.25}, float[2,1] s = {3, 4}>
      { m = ReduceMean<axes = [1]>(x)   d = Sub(x, m)   p = Mul(d, d)
        v = ReduceMean<axes = [1]>(p)   e = Add(eps, v)   r = Sqrt(e)   n = Div(d, r)
        y = Mul(n, s) })",
                      /*opset=*/17),
              Becomes(R"(
      g (float[2,2] x) => (float[2,2] y) <float[2] ones = {1, 1}, float[2,1] s = {3, 4}>
      { n = LayerNormalization<axis = -1, epsilon = 0.25>(x, ones)   y = Mul(n, s) })"));
}

TEST(FuseLayerNormTest, KeepsAnOuterAxis) {
  EXPECT_THAT(RunPass("fuse_layer_norm", R"(
      g (float[2,2] x) => (float[2,2] y) <float eps = {0.25}>
      { m = ReduceMean<axes = [0]>(x)   d = Sub(x, m)   p = Mul(d, d)
        v = ReduceMean<axes = [0]>(p)   e = Add(eps, v)   r = Sqrt(e)   y = Div(d, r) })",
                      /*opset=*/17),
              IsUnchangedBecause("last axes"));
}

TEST(FuseLayerNormTest, KeepsTheFormulaInAnOlderOpset) {
  EXPECT_THAT(RunPass("fuse_layer_norm", R"(
      g (float[2,2] x) => (float[2,2] y) <float eps = {0.25}>
      { m = ReduceMean<axes = [1]>(x)   d = Sub(x, m)   p = Mul(d, d)
        v = ReduceMean<axes = [1]>(p)   e = Add(eps, v)   r = Sqrt(e)   y = Div(d, r) })",
                      /*opset=*/16),
              IsUnchanged());
}

}  // namespace
}  // namespace foldc
