#include "tests/support/graphs.h"

namespace foldc {
namespace {

TEST(FuseProjectionsTest, FlattensTheBatchOnce) {
  EXPECT_THAT(RunPass("fuse_projections", R"(
      g (float[2,2,1] x) => (float[8] y, float[8] z)
      <float[1,2] w = {1, 2}, float[1,2] u = {3, 4}, float[2] k = {5, 6},
       int64[1] s = {8}>
      { a = MatMul(x, w)   b = Add(k, a)   y = Reshape(b, s)   c = MatMul(x, u)
        d = Add(c, k)   z = Reshape(d, s) })"),
              Becomes(R"(
      g (float[2,2,1] x) => (float[8] y, float[8] z)
      <float[1,2] w = {1, 2}, float[1,2] u = {3, 4}, float[2] k = {5, 6}, int64[1] s = {8},
       int64[2] r = {-1, 1}>
      { a = Reshape(x, r)   b = Gemm(a, w, k)   y = Reshape(b, s)   d = Gemm(a, u, k)
        z = Reshape(d, s) })"));
}

TEST(FuseProjectionsTest, KeepsASingleOne) {
  EXPECT_THAT(RunPass("fuse_projections", R"(
      g (float[2,2,1] x) => (float[8] y)
      <float[1,2] w = {1, 2}, float[2] k = {5, 6}, int64[1] s = {8}>
      { a = MatMul(x, w)   b = Add(k, a)   y = Reshape(b, s) })"),
              IsUnchanged());
}

TEST(FuseMatmulAddTest, MakesAGemm) {
  EXPECT_THAT(RunPass("fuse_matmul_add", R"(
      g (float[N,2] x, float[2,3] w, float[3] b) => (float[N,3] y)
      { a = MatMul(x, w)   y = Add(b, a) })"),
              Becomes(R"(
      g (float[N,2] x, float[2,3] w, float[3] b) => (float[N,3] y)
      { y = Gemm(x, w, b) })"));
}

TEST(FuseMatmulAddTest, KeepsABatch) {
  EXPECT_THAT(RunPass("fuse_matmul_add", R"(
      g (float[4,2,2] x, float[2,3] w, float[3] b) => (float[4,2,3] y)
      { a = MatMul(x, w)   y = Add(a, b) })"),
              IsUnchanged());
}

TEST(FuseMatmulAddTest, KeepsAnAddendThatIsLarger) {
  EXPECT_THAT(RunPass("fuse_matmul_add", R"(
      g (float[1,2] x, float[2,3] w, float[4,3] b) => (float[4,3] y)
      { a = MatMul(x, w)   y = Add(a, b) })"),
              IsUnchangedBecause("larger"));
}

TEST(FuseMatmulAddTest, KeepsIntegers) {
  EXPECT_THAT(RunPass("fuse_matmul_add", R"(
      g (int32[1,2] x, int32[2,3] w, int32[3] b) => (int32[1,3] y)
      { a = MatMul(x, w)   y = Add(a, b) })"),
              IsUnchanged());
}

TEST(FuseTransposeIntoGemmTest, FlipsBothFlags) {
  EXPECT_THAT(RunPass("fuse_transpose_into_gemm", R"(
      g (float[2,4] x, float[2,3] w) => (float[4,3] y)
      { a = Transpose(x)   b = Transpose(w)   y = Gemm<transB = 1>(a, b) })"),
              Becomes(R"(
      g (float[2,4] x, float[2,3] w) => (float[4,3] y)
      { y = Gemm<transA = 1, transB = 0>(x, w) })"));
}

TEST(FuseTransposeIntoGemmTest, KeepsAMatMulWhereGemmNeedsAnAddend) {
  EXPECT_THAT(RunPass("fuse_transpose_into_gemm", R"(
      g (float[2,4] x, float[2,3] w) => (float[4,3] y)
      { a = Transpose(x)   y = MatMul(a, w) })",
                      /*opset=*/10),
              IsUnchanged());
}

}  // namespace
}  // namespace foldc
