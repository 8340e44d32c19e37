#include "tests/support/graphs.h"

namespace foldc {
namespace {

TEST(FuseBatchNormTest, ScalesAConvAndGivesItABias) {
  EXPECT_THAT(RunPass("fuse_batch_norm", R"(
      g (float[N,1,3] x) => (float[N,2,3] y)
      <float[2,1,1] w = {1, 2}, float[2] s = {4, 6}, float[2] b = {1, 1},
       float[2] m = {1, 2}, float[2] v = {3, 8}>
      { a = Conv(x, w)   y = BatchNormalization<epsilon = 1.0>(a, s, b, m, v) })"),
              Becomes(R"(
      g (float[N,1,3] x) => (float[N,2,3] y) <float[2,1,1] w = {2, 4}, float[2] b = {-1, -3}>
      { y = Conv(x, w, b) })"));
}

TEST(FuseBatchNormTest, LeavesASharedWeightToItsOtherReader) {
  EXPECT_THAT(RunPass("fuse_batch_norm", R"(
      g (float[1,1,3] x) => (float[1,1,3] y, float[1,1,3] z)
      <float[1,1,1] w = {5}, float[1] s = {4}, float[1] k = {3}>
      { a = Conv(x, w)   y = BatchNormalization<epsilon = 1.0>(a, s, k, k, k)
        z = Conv(y, w) })"),
              Becomes(R"(
      g (float[1,1,3] x) => (float[1,1,3] y, float[1,1,3] z)
      <float[1,1,1] w = {5}, float[1,1,1] u = {10}, float[1] b = {-3}>
      { y = Conv(x, u, b)   z = Conv(y, w) })"));
}

TEST(FuseBatchNormTest, KeepsOneAfterAResultThatIsAlsoAnOutput) {
  EXPECT_THAT(RunPass("fuse_batch_norm", R"(
      g (float[1,1,3] x) => (float[1,1,3] a, float[1,1,3] y)
      <float[1,1,1] w = {5}, float[1] k = {3}>
      { a = Conv(x, w)   y = BatchNormalization(a, k, k, k, k) })"),
              IsUnchangedBecause("others read"));
}

TEST(FuseBatchNormTest, KeepsOneAfterLiveWeights) {
  EXPECT_THAT(RunPass("fuse_batch_norm", R"(
      g (float[1,1,3] x, float[1,1,1] w) => (float[1,1,3] y) <float[1] k = {3}>
      { a = Conv(x, w)   y = BatchNormalization(a, k, k, k, k) })"),
              IsUnchangedBecause("not constant"));
}

TEST(FuseBatchNormTest, KeepsOneInTraining) {
  EXPECT_THAT(RunPass("fuse_batch_norm", R"(
      g (float[2,1,3] x) => (float[2,1,3] y) <float[1,1,1] w = {5}, float[1] k = {3}>
      { a = Conv(x, w)   y, m, v = BatchNormalization<training_mode = 1>(a, k, k, k, k) })"),
              IsUnchangedBecause("statistics"));
}

TEST(FuseScaleTest, FollowsTheGroupsOfAConvTranspose) {
  EXPECT_THAT(RunPass("fuse_scale", R"(
      g (float[1,4,3] x) => (float[1,4,3] y)
      <float[4,2,1] w = {1, 1, 1, 1, 1, 1, 1, 1}, float[4,1] s = {1, 2, 3, 4}>
      { a = ConvTranspose<group = 2>(x, w)   y = Mul(s, a) })"),
              Becomes(R"(
      g (float[1,4,3] x) => (float[1,4,3] y) <float[4,2,1] w = {1, 2, 1, 2, 3, 4, 3, 4}>
      { y = ConvTranspose<group = 2>(x, w) })"));
}

TEST(FuseScaleTest, ScalesTheColumnsOfAGemmAndTakesInBeta) {
  EXPECT_THAT(RunPass("fuse_scale", R"(
      g (float[N,2] x) => (float[N,2] y)
      <float[2,2] w = {2, 4, 6, 8}, float c = {4}, float[2] s = {2, 4}>
      { a = Gemm<beta = 2.0>(x, w, c)   y = Div(a, s) })"),
              Becomes(R"(
      g (float[N,2] x) => (float[N,2] y) <float[2,2] w = {1, 1, 3, 2}, float[2] c = {4, 2}>
      { y = Gemm(x, w, c) })"));
}

TEST(FuseScaleTest, KeepsAFactorAlongTheWidth) {
  EXPECT_THAT(RunPass("fuse_scale", R"(
      g (float[1,1,2] x) => (float[1,2,2] y) <float[2,1,1] w = {1, 2}, float[2] s = {3, 4}>
      { a = Conv(x, w)   y = Mul(a, s) })"),
              IsUnchanged());
}

TEST(FuseScaleTest, KeepsADivisionByZero) {
  EXPECT_THAT(RunPass("fuse_scale", R"(
      g (float[1,1,2] x) => (float[1,1,2] y) <float[1,1,1] w = {1}, float s = {0}>
      { a = Conv(x, w)   y = Div(a, s) })"),
              IsUnchangedBecause("overflow"));
}

TEST(FuseBiasTest, SubtractsFromTheBiasEvenOfLiveWeights) {
  EXPECT_THAT(RunPass("fuse_bias", R"(
      g (float[1,1,3] x, float[2,1,1] w) => (float[1,2,3] y)
      <float[2] b = {5, 6}, float[1,2,1] k = {1, 3}>
      { a = Conv(x, w, b)   y = Sub(a, k) })"),
              Becomes(R"(
      g (float[1,1,3] x, float[2,1,1] w) => (float[1,2,3] y) <float[2] b = {4, 3}>
      { y = Conv(x, w, b) })"));
}

TEST(FuseBiasTest, KeepsAnAddendThatRaisesTheRank) {
  EXPECT_THAT(RunPass("fuse_bias", R"(
      g (float[1,1,3] x, float[1,1,1] w) => (float[1,1,1,3] y) <float[1,1,1,1] k = {1}>
      { a = Conv(x, w)   y = Add(a, k) })"),
              IsUnchanged());
}

TEST(FuseBiasTest, KeepsASubtractionFromAConstant) {
  EXPECT_THAT(RunPass("fuse_bias", R"(
      g (float[1,1,3] x, float[1,1,1] w) => (float[1,1,3] y) <float k = {1}>
      { a = Conv(x, w)   y = Sub(k, a) })"),
              IsUnchanged());
}

TEST(FuseInputScaleTest, FollowsTheGroups) {
  EXPECT_THAT(RunPass("fuse_input_scale", R"(
      g (float[1,4,3] x) => (float[1,2,5] y)
      <float[2,2,1] w = {1, 1, 1, 1}, float[4,1] s = {1, 2, 3, 4}>
      { a = Mul(x, s)   y = Conv<group = 2, pads = [1, 1]>(a, w) })"),
              Becomes(R"(
      g (float[1,4,3] x) => (float[1,2,5] y) <float[2,2,1] w = {1, 2, 3, 4}>
      { y = Conv<group = 2, pads = [1, 1]>(x, w) })"));
}

TEST(FuseInputScaleTest, KeepsAFactorThatMakesTheChannels) {
  EXPECT_THAT(RunPass("fuse_input_scale", R"(
      g (float[1,1,3] x) => (float[1,1,3] y) <float[1,2,1] w = {1, 1}, float[2,1] s = {1, 2}>
      { a = Mul(x, s)   y = Conv(a, w) })"),
              IsUnchanged());
}

}  // namespace
}  // namespace foldc
