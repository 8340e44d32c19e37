// Det by Gaussian elimination with row pivoting, as a Scan over the columns.
#include <array>

#include "compiler/ops/definitions/body.h"

namespace foldc {
namespace {

// Eliminates the first column of `matrices` [count, size, size], and gives what is left and the
// signed pivots. What is left moves to the top left, with zeros around, so all steps are alike.
Terms Eliminate(Term matrices, const Dim& count, int64_t size, Term row_numbers) {
  const Term chosen =
      matrices.Slice(2, 0, 1).Apply("Abs").Apply("ArgMax", {}, {{"axis", int64_t{1}}});
  const Term pivot_row =
      matrices.Apply("GatherElements", {chosen.Expand({count, 1, size})}, {{"axis", int64_t{1}}});
  const Term others =
      Equal(chosen, row_numbers).Where(matrices.Slice(1, 0, 1), matrices.Slice(1, 1, size - 1));
  const Term pivot = pivot_row.Slice(2, 0, 1);
  const Term factors =
      others.Slice(2, 0, 1) / Equal(pivot, pivot.Number(0)).Where(pivot.Number(1), pivot);
  const Term left = others.Slice(2, 1, size - 1) - (factors * pivot_row.Slice(2, 1, size - 1));
  return {left.Apply("Pad", {left.List({0, 0, 0, 0, 1, 1})}),
          Equal(chosen, chosen.Number(0)).Where(pivot, pivot.Apply("Neg"))};
}

absl::Status Det(Body& body) {
  const Dims shape = body.shape_of(0);
  const int64_t size = BetterKnown(body.dim(0, -1), body.dim(0, -2)).number();
  if (shape.size() < 2 || !MayEqual(body.dim(0, -2), body.dim(0, -1)))
    return Invalid(ShapeText(shape), " is not square");
  if (size < 0) return Declined("the size of its matrices is not known ahead of time");
  if (size > kMaxTableElements) return Declined("its matrices are too large");
  const Dims batch(shape.begin(), shape.end() - 2);
  if (size == 0) return body.Return({body.in(0).Number(1).Expand(batch)});
  if (size == 1) return body.Return({body.in(0).Reshape(batch)});
  const Dim count = Count(batch);
  const DType type = body.dtype(0) == DType::kFloat64 ? DType::kFloat64 : DType::kFloat32;
  const Term matrices = body.in(0).As(type).Reshape({count, size, size});
  const Term row_numbers = body.Iota({size - 1, 1}) + 1;
  Node& scan =
      AddBodyNode("Scan", {matrices, body.Iota({size})}, {{"num_scan_inputs", int64_t{1}}});
  Graph& step = scan.AddSubgraph("body");
  const Terms results =
      Eliminate(Term(step.AddInput({.name = "matrices"}), body), count, size, row_numbers);
  step.AddInput({.name = "column"});
  step.AddOutput({.name = "left"}, results[0].value());
  step.AddOutput({.name = "pivot"}, results[1].value());
  scan.AddOutput("left");
  const Term pivots(scan.AddOutput("pivots"), body);
  return body.Return({pivots.Reduce("ReduceProd", {0}, false).Reshape(batch).Like(body.in(0))});
}

constexpr auto kDefinitions = std::to_array<Definition>({{"Det", 1, Det}});

}  // namespace

Definitions DeterminantDefinitions() { return kDefinitions; }

}  // namespace foldc
