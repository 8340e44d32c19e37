#include "compiler/io/load.h"
#include "passes/optimize.h"
#include "tests/support/graphs.h"
#include "tests/support/results.h"

namespace foldc {
namespace {

TEST(FoldTest, FoldsChainsAndConcatV2) {
  EXPECT_THAT(RunPass("fold", R"(g (float[3] x) => (float[3] y)
      <float[1] a = {4}, float[2] b = {9, 16}, int32 one = {1}>
      { axis = Neg(one)   c = ConcatV2(a, b, axis)   r = Sqrt(c)   y = Add(x, r) })"),
              Becomes("g (float[3] x) => (float[3] y) <float[3] r = {2, 3, 4}> { y = Add(x, r) }"));
}

TEST(FoldTest, LeavesRandomAndQuantisedNodesAlone) {
  EXPECT_THAT(RunPass("fold", "g () => (float[2] y) { y = RandomUniform<shape = [2]>() }"),
              IsUnchangedBecause("random"));
  EXPECT_THAT(RunPass("fold", R"(g () => (float[2] y) <int8[2] w = {1, 2}, float s = {0.5}>
      { y = DequantizeLinear(w, s) })"),
              IsUnchangedBecause("Q/DQ"));
}

TEST(FoldTest, CountsNetBytes) {
  const PassOptions tight = {.budget = {.per_change = 0}};
  EXPECT_THAT(
      RunPass("fold", "g () => (float[2] y) <float[2] w = {1, 2}> { y = Neg(w) }", 21, tight),
      Becomes("g () => (float[2] y) <float[2] y = {-1, -2}> {}"));
  EXPECT_THAT(RunPass("fold", R"(g (float[2] x) => (float[2] y, float[2] z) <float[2] w = {1, 2}>
      { y = Neg(w)   z = Add(x, w) })",
                      21, tight),
              IsUnchangedBecause("would add 8 bytes"));
}

TEST(FoldTest, FailsOnlyWhereTheNodeSurelyRuns) {
  EXPECT_THAT(RunPass("fold", R"(g () => (float y) <float[2] w = {1, 2}, int64 i = {5}>
      { y = Gather(w, i) })"),
              FailsWith("\"y\" (Gather"));
  EXPECT_THAT(
      RunPass("fold", R"(g (bool c, float x) => (float y) <float[2] w = {1, 2}, int64 i = {5}> {
      y = If<then_branch = t () => (float p) { p = Gather(w, i) },
             else_branch = e () => (float q) { q = Neg(x) }>(c) })"),
      IsUnchangedBecause("fails if it runs"));
}

int64_t NodesLeft(std::string_view text, const OptimizeOptions& options = {}) {
  Model model = ValueOf(ParseModelText(text));
  ValueOf(Optimize(model, options));
  return model.graph->num_nodes();
}

TEST(OptimizeTest, FoldsThroughALargeValueToASmallOne) {
  EXPECT_EQ(NodesLeft(R"(g () => (float[1,1] y) <int64[2] s = {300, 300}, float one = {1}>
      { big = Expand(one, s)   y = ReduceSum(big) })"),
            0);
}

TEST(OptimizeTest, LeavesLargeBroadcastsUnlessTheThresholdAllowsThem) {
  constexpr std::string_view kText = R"(g () => (float[1000,1000] y)
      <int64[2] s = {1000, 1000}, float one = {1}> { y = Expand(one, s) })";
  EXPECT_EQ(NodesLeft(kText), 1);
  EXPECT_EQ(NodesLeft(kText, {.for_device = true}), 1);
  EXPECT_EQ(NodesLeft(kText, {.size_threshold = 4'000'000}), 0);
}

TEST(OptimizeTest, TakesDefaultsOnlyWhenAsked) {
  constexpr std::string_view kText = "g (float[2] w = {1, 2}) => (float[2] y) { y = Neg(w) }";
  EXPECT_EQ(NodesLeft(kText), 1);
  EXPECT_EQ(NodesLeft(kText, {.freeze_initializers = true}), 0);
  EXPECT_EQ(NodesLeft(kText, {.for_device = true}), 0);
}

}  // namespace
}  // namespace foldc
