#include "passes/limits.h"
#include "tests/support/graphs.h"

namespace foldc {
namespace {

TEST(InlineIfTest, TakesTheBranchThatTheRankDecides) {
  EXPECT_THAT(
      RunPass("fold_shapes fold inline_if", R"(g (float[n,2] x) => (float[] y) <int64 two = {2}> {
      s = Shape(x)   r = Size(s)   c = Equal(r, two)
      y = If<then_branch = t () => (float[] p) <float k = {3}> { p = Mul(x, k) },
             else_branch = e () => (float[] q) { q = Transpose<perm = [2, 0, 1]>(x) }>(c) })"),
      Becomes("g (float[n,2] x) => (float[] y) <float k = {3}> { y = Mul(x, k) }"));
}

TEST(InlineFunctionsTest, GivesEachCallItsAttributes) {
  EXPECT_THAT(RunPass("inline_functions", R"(<ir_version: 10, opset_import: ["": 21, "my": 1]>
      g (float[2] x) => (float[2] y) { t = my.Outer<a = 0.5>(x)   y = my.Inner(t) }
      <domain: "my", opset_import: ["my": 1]> Outer <a> (x) => (y) { y = my.Inner<b: float = @a>(x) }
      <domain: "my", opset_import: ["": 21]> Inner <b: float = 0.25> (x) => (y)
      { y = LeakyRelu<alpha: float = @b>(x) })"),
              Becomes(R"(g (float[2] x) => (float[2] y)
      { t = LeakyRelu<alpha = 0.5>(x)   y = LeakyRelu<alpha = 0.25>(t) })"));
}

TEST(InlineFunctionsTest, KeepsAFunctionOfAnotherOpset) {
  EXPECT_THAT(RunPass("inline_functions", R"(<ir_version: 10, opset_import: ["": 21, "my": 1]>
      g (float[2,2,2] x) => (float[] y) { y = my.F(x) }
      <domain: "my", opset_import: ["": 11]> F (x) => (y) { y = Softmax(x) })"),
              IsUnchangedBecause("another opset"));
}

std::string Loop(int trips, std::string_view condition) {
  return absl::StrCat("g (float[2] x, bool go) => (float[2] y, float[] all) <int64 n = {", trips,
                      R"(}> {
      y, all = Loop<body = b (int64 i, bool c, float[2] v) => (bool d, float[2] w, float[2] v)
          { w = Exp(v)   d = )",
                      condition, R"( }>(n, "", x) })");
}

TEST(UnrollLoopTest, StacksWhatEachIterationYields) {
  EXPECT_THAT(RunPass("unroll_loop", Loop(2, "Identity(c)")), Becomes(R"(
      g (float[2] x, bool go) => (float[2] y, float[] all) <int64[1] k = {0}> {
        a = Exp(x)   y = Exp(a)   p = Unsqueeze(x, k)   q = Unsqueeze(a, k)
        all = Concat<axis = 0>(p, q) })"));
}

TEST(UnrollLoopTest, KeepsTheSizesOfIterationsApart) {
  const PassOutcome outcome =
      RunPass("all", R"(g (float[8] x) => (float[8] y, int64[2] counts) <int64 n = {2}> {
      y, counts = Loop<body = b (int64 i, bool c, float[8] v) => (bool c, float[8] w, int64 k)
          { w = Relu(v)   z = NonZero(v)   k = Size(z) }>(n, "", x) })");
  EXPECT_EQ(outcome.error, "");
  EXPECT_THAT(outcome.after, testing::Not(testing::HasSubstr("Loop")));
}

TEST(UnrollLoopTest, LeavesLongAndOpenLoopsAlone) {
  EXPECT_THAT(RunPass("unroll_loop", Loop(1000, "Identity(c)")), IsUnchangedBecause("too many"));
  EXPECT_THAT(RunPass("unroll_loop", Loop(2, "And(c, go)")), IsUnchangedBecause("run time"));
}

TEST(UnrollScanTest, FollowsAxesAndDirectionsWhenCompiling) {
  constexpr std::string_view kScan = R"(g (float[3] s, float[3,2] x) => (float[3] y) {
      y = Scan<num_scan_inputs = 1, scan_input_axes = [1], scan_input_directions = [1],
               body = b (float[3] v, float[3] e) => (float[3] w) { w = Sub(e, v) }>(s, x) })";
  EXPECT_THAT(RunPass("unroll_scan", kScan), IsUnchanged());
  EXPECT_THAT(RunPass("unroll_scan", kScan, 21, {.prepare = SetDeviceLimits}), Becomes(R"(
      g (float[3] s, float[3,2] x) => (float[3] y) <int64 i = {0}, int64 j = {1}> {
        b = Gather<axis = 1>(x, j)   t = Sub(b, s)   a = Gather<axis = 1>(x, i)   y = Sub(a, t) })"));
}

TEST(SequencesTest, TurnsASplitIntoTensors) {
  EXPECT_THAT(
      RunPass("sequences", R"(g (float[n,5] x) => (float[] y) <int64 two = {2}, int64 last = {-1}>
      { s = SplitToSequence<axis = 1>(x, two)   y = SequenceAt(s, last) })"),
      Becomes(R"(g (float[n,5] x) => (float[] y) <int64[3] k = {2, 2, 1}>
      { a, b, y = Split<axis = 1>(x, k) })"));
}

TEST(SequencesTest, FollowsInsertsAndErases) {
  EXPECT_THAT(
      RunPass("sequences", R"(g (float[2] a, float[2] b) => (float[] y) <int64 first = {0}> {
      e = SequenceEmpty()   s = SequenceInsert(e, a)   t = SequenceInsert(s, b, first)
      u = SequenceInsert(t, b)   v = SequenceErase(u)   y = ConcatFromSequence<axis = 0>(v) })"),
      Becomes("g (float[2] a, float[2] b) => (float[] y) { y = Concat<axis = 0>(b, a) }"));
}

TEST(SequencesTest, LeavesALivePositionAlone) {
  EXPECT_THAT(RunPass("sequences", R"(g (float[4] x, int64 i) => (float[] y)
      { s = SplitToSequence(x)   y = SequenceAt(s, i) })"),
              IsUnchangedBecause("run time"));
}

TEST(OptionalsTest, LooksIntoAKnownOptionalOnly) {
  EXPECT_THAT(RunPass("optionals", R"(g (float[2] x) => (float[2] y, bool h)
      { o = Optional(x)   y = OptionalGetElement(o)   h = OptionalHasElement(o) })"),
              Becomes("g (float[2] x) => (float[2] x, bool h) <bool h = {1}> {}"));
  EXPECT_THAT(
      RunPass("optionals", "g (optional(float[2]) o) => (bool h) { h = OptionalHasElement(o) }"),
      IsUnchanged());
}

}  // namespace
}  // namespace foldc
