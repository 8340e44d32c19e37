#include <algorithm>
#include <array>

#include "compiler/ops/definitions/body.h"
#include "compiler/ops/ngrams.h"
#include "compiler/ops/quantization.h"

namespace foldc {
namespace {

absl::Status OneHot(Body& body) {
  FOLDC_ASSIGN_OR_RETURN(Dim depth, body.Size(1));
  const int rank = body.rank(0) + 1;
  FOLDC_ASSIGN_OR_RETURN(const int axis, NormalizeAxis(body.attributes().Int("axis", -1), rank));
  if (IsNegative(depth - 1) || !MayEqual(Count(body.shape_of(2)), 2))
    return Invalid("it needs a positive depth and two values");
  if (depth.is_unknown()) depth = body.Read(body.in(1), 1)[0];
  const Term index = body.in(0).As(DType::kInt64).Unsqueeze(axis);
  const Term wrapped = Less(index, index.Number(0)).Where(index + index.Size(depth), index);
  const Term is_hot = Equal(wrapped, body.Iota(ShapeAlong(rank, axis, depth)));
  return body.Return({body.in(2).Reshape({2}).Apply("Gather", {is_hot.As(DType::kInt32)})});
}

absl::Status EyeLike(Body& body) {
  const Dims shape = body.shape_of(0);
  FOLDC_ASSIGN_OR_RETURN(const DType type, ReadTypeAttribute(body, "dtype", body.dtype(0)));
  if (shape.size() != 2) return Invalid("its input is not a matrix");
  const Term diagonal = body.Constant(Tensor::Scalar(body.attributes().Int("k", 0)));
  return body.Return(
      {Equal(body.Iota({1, shape[1]}) - body.Iota({shape[0], 1}), diagonal).As(type)});
}

// Each position of the cache takes the update that lands on it, if one does.
absl::Status TensorScatter(Body& body) {
  const Dims cache = body.shape_of(0);
  FOLDC_ASSIGN_OR_RETURN(const int axis, body.Axis(-2));
  const Dim length = body.dim(1, axis);
  if (axis == 0 || length.is_unknown() || IsNegative(cache[axis] - length)) {
    return Invalid("update ", ShapeText(body.shape_of(1)), " does not fit cache ",
                   ShapeText(cache));
  }
  if (length == 0) return body.Return({body.in(0)});
  Term source = body.Iota(ShapeAlong(body.rank(0), axis, cache[axis]));
  if (body.has(2)) source = source - body.in(2).Reshape(ShapeAlong(body.rank(0), 0, cache[0]));
  if (body.attributes().String("mode", "linear") == "circular") {
    source = source.Apply("Mod", {source.Size(cache[axis])});
  }
  const Term inside = source.Apply("Clip", {source.Number(0), source.Size(length - 1)});
  const Term lands = Equal(source, inside).Apply("And", {Less(source.Number(-1), source)});
  const Term updates =
      body.in(1).Apply("GatherElements", {inside.Expand(cache)}, {{"axis", int64_t{axis}}});
  return body.Return({lands.Where(updates, body.in(0))});
}

absl::StatusOr<Dims> UnpooledShape(const Body& body) {
  Dims shape = body.shape_of(0);
  const Ints kernel = body.attributes().IntList("kernel_shape");
  const size_t rank = kernel.size();
  const Ints strides = body.attributes().IntList("strides", Ints(rank, 1));
  const Ints pads = body.attributes().IntList("pads", Ints(2 * rank, 0));
  if (shape.size() != rank + 2 || strides.size() != rank || pads.size() != 2 * rank) {
    return Invalid("its window does not fit shape ", ShapeText(shape));
  }
  for (size_t i = 0; i < rank; ++i) {
    shape[i + 2] = ((shape[i + 2] - 1) * strides[i]) + kernel[i] - pads[i] - pads[rank + i];
  }
  if (std::ranges::any_of(shape, IsNegative) || Count(shape).is_unknown())
    return Invalid("its result is negative or too large");
  return shape;
}

absl::Status MaxUnpool(Body& body) {
  FOLDC_ASSIGN_OR_RETURN(const Dims shape, UnpooledShape(body));
  if (body.has(2)) {
    FOLDC_ASSIGN_OR_RETURN(const Dims stated, body.Sizes(2));
    if (stated != shape)
      return Declined("ONNX and ONNX Runtime disagree on what its output_shape does");
  }
  const Term zeros = body.in(0).Number(0).Expand({Count(shape)});
  const Dims flat = {Count(body.shape_of(0))};
  return body.Return(
      {zeros.Apply("ScatterElements", {body.in(1).Reshape(flat), body.in(0).Reshape(flat)})
           .Reshape(shape)});
}

// Each row lists the positions of one n-gram of `length` among `tokens`.
Tensor NgramPositions(int64_t tokens, int64_t length, int64_t most_skipped) {
  Ints positions;
  for (int64_t step = 1; step - 1 <= (length == 1 ? 0 : std::min(most_skipped, tokens)); ++step) {
    for (int64_t first = 0; first + ((length - 1) * step) < tokens; ++first) {
      for (int64_t i = 0; i < length; ++i) positions.push_back(first + (i * step));
    }
  }
  return Tensor::Of<int64_t>({std::ssize(positions) / length, length}, positions);
}

// Compares each n-gram of the pool with each of the input.
absl::Status TfIdfVectorizer(Body& body) {
  if (!IsInteger(body.dtype(0))) return Declined("kernels do not support strings");
  const Ints pool = body.attributes().IntList("pool_int64s");
  FOLDC_ASSIGN_OR_RETURN(const NgramsView view, ReadNgrams(body, std::ssize(pool)));
  Dims shape = body.shape_of(0);
  if (shape.size() != 1 && shape.size() != 2) return Invalid("its input has rank ", shape.size());
  const Dim rows = shape.size() == 2 ? shape[0] : 1;
  const int64_t length = std::exchange(shape.back(), view.width).number();
  if (length < 0) return Declined("the number of its tokens is not known ahead of time");
  const Term tokens = body.in(0).As(DType::kInt64).Reshape({rows, 1, length});
  Term counts = body.Constant(Tensor::Scalar(0.0F)).Expand({rows, view.width});
  for (const auto& [n, first, columns] : view.groups) {
    const int64_t steps = std::clamp<int64_t>(view.most_skipped, 0, length) + 1;
    if (CheckedCount({length, steps, n}).value_or(INT64_MAX) > kMaxTableElements)
      return Declined("an axis of ", length, " is too long");
    const Term places = body.Constant(NgramPositions(length, n, view.most_skipped));
    const int64_t known = std::ssize(columns);
    const Term ngrams = tokens.List(IntSpan(pool).subspan(first, known * n)).Reshape({known, 1, n});
    Term matches;
    for (int64_t i = 0; i < n; ++i) {
      const Term seen = tokens.Apply("Gather", {places.At(1, i)}, {{"axis", int64_t{2}}});
      matches = matches * Equal(seen, ngrams.At(2, i)).As(DType::kFloat32);
    }
    counts = counts.Apply(
        "ScatterElements",
        {tokens.List(columns).Expand({rows, known}), matches.Reduce("ReduceSum", {2}, false)},
        {{"axis", int64_t{1}}, {"reduction", std::string("add")}});
  }
  if (view.mode == NgramsView::Mode::kIdf) counts = counts.Clamp(0, 1);
  if (view.mode != NgramsView::Mode::kTf && !view.weights.empty())
    counts = counts * body.Constant(Tensor::Of<float>({view.width}, view.weights));
  return body.Return({counts.Reshape(shape)});
}

constexpr auto kDefinitions = std::to_array<Definition>({
    {"EyeLike", 1, EyeLike},
    {"MaxUnpool", 2, MaxUnpool},
    {"OneHot", 3, OneHot},
    {"TensorScatter", 2, TensorScatter},
    {"TfIdfVectorizer", 1, TfIdfVectorizer},
});

}  // namespace

Definitions IndexingDefinitions() { return kDefinitions; }

}  // namespace foldc
