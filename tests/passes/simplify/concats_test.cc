#include "tests/support/graphs.h"

namespace foldc {
namespace {

TEST(RemoveEmptyConcatInputsTest, DropsOnlyThoseSurelyEmptyAlongTheAxis) {
  EXPECT_THAT(RunPass("remove_empty_concat_inputs", R"(
      g (float[2,0] e, float[2,N] d, float[2,3] x) => (float[2,M] y)
      { y = Concat<axis = -1>(e, d, x, e) })"),
              Becomes(R"(
      g (float[2,0] e, float[2,N] d, float[2,3] x) => (float[2,M] y)
      { y = Concat<axis = -1>(d, x) })"));
}

TEST(RemoveEmptyConcatInputsTest, KeepsOneThatIsEmptyElsewhere) {
  EXPECT_THAT(RunPass("remove_empty_concat_inputs", R"(
      g (float[0,2] p, float[0,3] q) => (float[0,5] y)
      { y = Concat<axis = 1>(p, q) })"),
              IsUnchanged());
}

TEST(FlattenConcatsTest, FlattensEveryLevelHoweverTheAxisIsWritten) {
  EXPECT_THAT(RunPass("flatten_concats", R"(
      g (float[2,1] p, float[2,2] q) => (float[2,7] y)
      { a = Concat<axis = -1>(p, q)   b = Concat<axis = 1>(q, a)
        y = Concat<axis = -1>(p, b, p) })"),
              Becomes(R"(
      g (float[2,1] p, float[2,2] q) => (float[2,7] y)
      { y = Concat<axis = -1>(p, q, p, q, p) })"));
}

TEST(FlattenConcatsTest, KeepsAnotherAxis) {
  EXPECT_THAT(RunPass("flatten_concats", R"(
      g (float[2,2] p, float[4,1] q) => (float[4,3] y)
      { a = Concat<axis = 0>(p, p)   y = Concat<axis = 1>(a, q) })"),
              IsUnchanged());
}

TEST(FlattenConcatsTest, KeepsDoublingFromMultiplyingTheInputs) {
  EXPECT_THAT(RunPass("flatten_concats", R"(
      g (float[1] p) => (float[8] y)
      { a = Concat<axis = 0>(p, p)   b = Concat<axis = 0>(a, a)
        y = Concat<axis = 0>(b, b) })"),
              IsUnchanged());
}

TEST(MergeConcatConstantsTest, JoinsOnlyNeighbours) {
  EXPECT_THAT(RunPass("merge_concat_constants", R"(
      g (float[2,1] x) => (float[2,4] y)
      <float[2,1] p = {1, 2}, float[2,1] q = {3, 4}, float[2,1] r = {5, 6}>
      { y = Concat<axis = 1>(p, q, x, r) })"),
              Becomes(R"(
      g (float[2,1] x) => (float[2,4] y) <float[2,2] p = {1, 3, 2, 4}, float[2,1] r = {5, 6}>
      { y = Concat<axis = 1>(p, x, r) })"));
}

TEST(ConvertConcatV2Test, TakesTheAxisFromTheLastInput) {
  EXPECT_THAT(RunPass("convert_concat_v2", R"(
      g (float[2,1] p, float[2,2] q) => (float[2,3] y) <int32 axis = {-1}>
      { y = ConcatV2(p, q, axis) })"),
              Becomes(R"(
      g (float[2,1] p, float[2,2] q) => (float[2,3] y)
      { y = Concat<axis = 1>(p, q) })"));
}

TEST(ConvertConcatV2Test, KeepsALiveAxis) {
  EXPECT_THAT(RunPass("convert_concat_v2", R"(
      g (float[2,2] p, int64 axis) => (float[A,B] y)
      { y = ConcatV2(p, p, axis) })"),
              IsUnchangedBecause("axis is not a constant"));
}

TEST(ConvertConcatV2Test, RefusesAnAxisOutsideTheRank) {
  EXPECT_THAT(RunPass("convert_concat_v2", R"(
      g (float[2,2] p) => (float[A,B] y) <int64 axis = {2}>
      { y = ConcatV2(p, p, axis) })"),
              FailsWith("axis"));
}

}  // namespace
}  // namespace foldc
