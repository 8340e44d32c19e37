// Operators whose result is as long as the data decides. Each counts what it keeps, has the host
// read that count, and then moves what it keeps into place.
#include <algorithm>
#include <array>

#include "compiler/ops/definitions/body.h"
#include "compiler/ops/settings.h"

namespace foldc {
namespace {

Term RunningCount(Term flags, int64_t axis) {
  return flags.As(DType::kInt32).Apply("CumSum", {flags.body().Scalar(axis)});
}

Term Placed(Term values, Term places, DimSpan shape, int64_t axis) {
  return values.Number(0).Expand(shape).Apply("ScatterElements", {places, values},
                                              {{"axis", axis}});
}

struct Kept {
  Term positions;  // int64[count], ascending.
  Dim count;
};

Kept TruePositions(Body& body, Term flags, const Dim& length) {
  const Dim count = body.Read(flags.As(DType::kInt32).Reduce("ReduceSum", {0}, true), 1)[0];
  const Term running = RunningCount(flags, 0);
  // The others go behind, each to a place of its own.
  const Term positions = body.Iota({length}).As(DType::kInt32);
  const Term places = flags.Where(running - 1, positions - running + running.Size(count));
  return {Placed(positions, places, {length}, 0).Take(body.Iota({count})).As(DType::kInt64), count};
}

// For each of `positions` in a tensor of `shape`, its index on every axis.
Terms Coordinates(const Body& body, Term positions, DimSpan shape) {
  Terms coordinates;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const Term whole = positions / body.Scalar(Dim::Max(Count(shape.subspan(axis + 1)), 1));
    coordinates.push_back(axis == 0 ? whole
                                    : whole.Apply("Mod", {body.Scalar(Dim::Max(shape[axis], 1))}));
  }
  return coordinates;
}

Term Stacked(Terms parts, int64_t axis) {
  for (Term& part : parts) part = part.Unsqueeze(axis);
  return Concat(parts, axis);
}

absl::Status NonZero(Body& body) {
  const Dims shape = body.shape_of(0);
  if (shape.empty()) return Declined("ONNX and ONNX Runtime disagree on the NonZero of a scalar");
  const Dim length = Count(shape);
  const Kept kept = TruePositions(body, body.in(0).As(DType::kBool).Reshape({length}), length);
  return body.Return({Stacked(Coordinates(body, kept.positions, shape), 0)});
}

// An input, and the axis that an operator works along: without one, all elements in a row.
struct Along {
  Term tensor;
  Dims shape;
  int axis = 0;
};

absl::StatusOr<Along> ReadOptionalAxis(const Body& body) {
  const Dims flat = {Count(body.shape_of(0))};
  if (!body.attributes().Has("axis")) return Along{body.in(0).Reshape(flat), flat};
  FOLDC_ASSIGN_OR_RETURN(const int axis, body.Axis(0));
  return Along{body.in(0), body.shape_of(0), axis};
}

absl::Status Compress(Body& body) {
  FOLDC_ASSIGN_OR_RETURN(const Along input, ReadOptionalAxis(body));
  const Dim given = Count(body.shape_of(1));
  const Dim length = Dim::Min(given, input.shape[input.axis]);
  const Kept kept = TruePositions(body, body.in(1).Reshape({given}).Slice(0, 0, length), length);
  return body.Return({input.tensor.Take(kept.positions, input.axis)});
}

// Rows of keys in ascending order, with equal ones in the order of their positions.
struct Sorted {
  Sorted(Term keys, const Dim& length) {
    const Body& body = keys.body();
    Node& sort = AddBodyNode("TopK", {keys, body.Vector({length})}, {{"largest", int64_t{0}}});
    const Term values(sort.AddOutput("values"), body);
    order = Term(sort.AddOutput("order"), body);
    const Term positions = body.Iota({length});
    const Term before = values.Take(Max(positions - 1, body.Scalar(0)), -1);
    // NaNs come last, and count as equal.
    is_first = Equal(before, values)
                   .Apply("Not")
                   .Apply("And", {Equal(before, before)})
                   .Apply("Or", {Equal(positions, body.Scalar(0))});
  }

  // For each key, how many different ones are less.
  Term Ranks(DimSpan shape) const {
    return Placed(RunningCount(is_first, -1) - 1, order, shape, -1).As(DType::kInt64);
  }

  Term order;
  Term is_first;  // Of the keys that are equal.
};

// One key for each slice, in their lexicographic order. Each round ranks pairs of elements.
absl::StatusOr<Term> SliceKeys(const Body& body, const Along& input) {
  const Dim& length = input.shape[input.axis];
  Dims others = input.shape;
  others.erase(others.begin() + input.axis);
  int64_t width = Count(others).number();
  if (width < 1) return Declined("the size of its slices is 0, or not known ahead of time");
  Ints order = AllAxes(std::ssize(input.shape));
  std::rotate(order.begin() + input.axis, order.begin() + input.axis + 1, order.end());
  Term keys = input.tensor.Transpose(order).Reshape({width, length});
  if (body.dtype(0) == DType::kBool) keys = keys.As(DType::kInt32);
  for (; width > 1; width = CeilDiv(width, 2)) {
    const Term pairs = Sorted(keys, length)
                           .Ranks({width, length})
                           .Apply("Pad", {keys.List({0, 0, width % 2, 0})})
                           .Reshape({CeilDiv(width, 2), 2, length});
    keys = (pairs.At(1, 0) * body.Scalar(length)) + pairs.At(1, 1);
  }
  return keys.Reshape({length});
}

absl::Status Unique(Body& body) {
  if (body.dtype(0) == DType::kString) return Declined("kernels do not support strings");
  FOLDC_ASSIGN_OR_RETURN(const Along input, ReadOptionalAxis(body));
  FOLDC_ASSIGN_OR_RETURN(const Term keys, SliceKeys(body, input));
  const Dim& length = input.shape[input.axis];
  const Sorted sorted(keys, length);
  const auto [starts, count] = TruePositions(body, sorted.is_first, length);
  Term firsts = sorted.order.Take(starts);
  Term counts = Concat({starts, body.Vector({length})}, 0).Slice(0, 1, count) - starts;
  Term inverse = sorted.Ranks({length});
  if (!ReadSorts(body)) {
    const Term order = Sorted(firsts, count).order;
    firsts = firsts.Take(order);
    counts = counts.Take(order);
    inverse = Placed(body.Iota({count}), order, {count}, 0).Take(inverse);
  }
  return body.Return({input.tensor.Take(firsts, input.axis), firsts, inverse, counts});
}

absl::Status NonMaxSuppression(Body& body) {
  Dims shape = body.shape_of(1);
  if (shape.size() != 3 || !MayEqual(body.shape_of(0), Dims{shape[0], shape[2], 4})) {
    return Invalid("boxes ", ShapeText(body.shape_of(0)), " do not fit scores ", ShapeText(shape));
  }
  if (!body.has(2)) return body.Return({body.Iota({0, 3})});
  Term picks = body.in(0).Apply("foldc.PickBoxes", {body.in(1), body.in(2), body.in(3), body.in(4)},
                                body.attributes());
  if (const int64_t most = body.KnownInt(2).value_or(INT64_MAX); most < kPastAnyEnd) {
    shape[2] = Dim::Min(shape[2], std::max<int64_t>(most, 0));
    picks = picks.Slice(2, 0, shape[2]);
  }
  picks = picks.Reshape({Count(shape)});
  const Kept kept = TruePositions(body, Less(picks.Number(-1), picks), Count(shape));
  Terms columns = Coordinates(body, kept.positions, shape);
  columns[2] = picks.Take(kept.positions).As(DType::kInt64);
  return body.Return({Stacked(columns, 1)});
}

constexpr auto kDefinitions = std::to_array<Definition>({
    {"Compress", 2, Compress},
    {"NonMaxSuppression", 2, NonMaxSuppression},
    {"NonZero", 1, NonZero},
    {"Unique", 1, Unique},
});

}  // namespace

Definitions SelectionDefinitions() { return kDefinitions; }

}  // namespace foldc
