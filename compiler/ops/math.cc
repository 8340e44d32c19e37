#include "compiler/ops/math.h"

#include <algorithm>
#include <limits>
#include <string_view>

#include "compiler/base/status.h"
#include "compiler/onnx/float_attributes.h"
#include "compiler/tensor/elements.h"

namespace foldc {
namespace {

absl::StatusOr<double> ReadBound(const Operands& operands, std::string_view name, int index,
                                 double fallback) {
  if (operands.has(index)) return operands.KnownNumber(index);
  const auto* attribute = operands.attributes().Find<float>(name);
  return attribute == nullptr ? fallback : *attribute;
}

}  // namespace

Shape ReduceView::OutputShape(IntSpan input) const {
  Shape shape;
  for (int64_t axis = 0; axis < std::ssize(input); ++axis) {
    if (!std::ranges::binary_search(axes, axis)) {
      shape.push_back(input[axis]);
    } else if (keep_dims) {
      shape.push_back(1);
    }
  }
  return shape;
}

absl::StatusOr<ReduceView> ReadReduce(const Operands& operands) {
  const Attributes& attributes = operands.attributes();
  ReduceView view{.keep_dims = attributes.Int("keepdims", 1) != 0,
                  .select_last_index = attributes.Int("select_last_index", 0) != 0};
  if (operands.node().op().type.starts_with("Arg")) {
    FOLDC_ASSIGN_OR_RETURN(const int axis, operands.Axis(0));
    view.axes = {axis};
    return view;
  }
  FOLDC_ASSIGN_OR_RETURN(const int rank, operands.KnownRank(0));
  FOLDC_ASSIGN_OR_RETURN(const Ints axes, operands.ListOf("axes", 1));
  if (axes.empty() && attributes.Int("noop_with_empty_axes", 0) == 0) view.axes = AllAxes(rank);
  for (const int64_t axis : axes) {
    FOLDC_ASSIGN_OR_RETURN(const int normal, NormalizeAxis(axis, rank));
    if (std::ranges::count(view.axes, normal) == 0) view.axes.push_back(normal);
  }
  std::ranges::sort(view.axes);
  return view;
}

absl::StatusOr<CumulativeView> ReadCumulative(const Operands& operands) {
  FOLDC_ASSIGN_OR_RETURN(const int rank, operands.KnownRank(0));
  FOLDC_ASSIGN_OR_RETURN(const int64_t stated, operands.KnownInt(1));
  FOLDC_ASSIGN_OR_RETURN(const int axis, NormalizeAxis(stated, rank));
  return CumulativeView{.axis = axis,
                        .exclusive = operands.attributes().Int("exclusive", 0) != 0,
                        .reverse = operands.attributes().Int("reverse", 0) != 0};
}

absl::StatusOr<Dim> ReadRangeLength(const Operands& operands) {
  if (!IsInteger(operands.dtype(0))) return Declined("it does not count in integers");
  FOLDC_ASSIGN_OR_RETURN(const Dim start, operands.Size(0));
  FOLDC_ASSIGN_OR_RETURN(const Dim limit, operands.Size(1));
  FOLDC_ASSIGN_OR_RETURN(const Dim step, operands.Size(2));
  const bool rises = step.SurelyAtLeast(0);
  const Dim stride = rises ? step : 0 - step;
  if (step.Is(0) || !stride.SurelyAtLeast(0)) return Dim();
  return Dim::Quotient(Dim::Max(rises ? limit - start : start - limit, 0) + (stride - 1), stride);
}

absl::StatusOr<TopKView> ReadTopK(const Operands& operands) {
  TopKView view{.largest = operands.attributes().Int("largest", 1) != 0};
  FOLDC_ASSIGN_OR_RETURN(view.axis, operands.Axis(-1));
  FOLDC_ASSIGN_OR_RETURN(
      view.k, operands.has(1) ? operands.Size(1) : Dim(operands.attributes().Int("k", -1)));
  const Dim size = operands.dim(0, view.axis);
  if (IsNegative(view.k) || IsNegative(size - view.k))
    return Invalid("it cannot take ", view.k.ToString(), " of ", size.ToString(), " elements");
  return view;
}

absl::StatusOr<Ints> ReadSoftmax(const Operands& operands) {
  const bool flattens = operands.node().op().domain.empty()
                            ? operands.opset() < 13
                            : operands.attributes().Int("opset", 13) < 13;  // QLinearSoftmax
  const bool axis_1_by_default = flattens && operands.node().op().domain.empty();
  FOLDC_ASSIGN_OR_RETURN(const int axis, operands.Axis(axis_1_by_default ? 1 : -1));
  if (!flattens) return Ints{axis};
  const Ints all = AllAxes(operands.rank(0));
  return Ints(all.begin() + axis, all.end());
}

absl::StatusOr<GemmView> ReadGemm(const Operands& operands) {
  const Attributes& attributes = operands.attributes();
  GemmView view{.transpose_a = attributes.Int("transA", 0) != 0,
                .transpose_b = attributes.Int("transB", 0) != 0,
                .alpha = attributes.Float("alpha", 1),
                .beta = attributes.Float("beta", 1)};
  for (const int index : {0, 1}) {
    if (operands.rank(index) >= 0 && operands.rank(index) != 2) {
      return Invalid("input ", index, " has rank ", operands.rank(index), ", not 2");
    }
  }
  view.m = operands.dim(0, view.transpose_a ? 1 : 0);
  view.n = operands.dim(1, view.transpose_b ? 0 : 1);
  const Dim a_depth = operands.dim(0, view.transpose_a ? 0 : 1);
  const Dim b_depth = operands.dim(1, view.transpose_b ? 1 : 0);
  if (!MayEqual(a_depth, b_depth)) {
    return Invalid("A has ", a_depth.number(), " columns, but B has ", b_depth.number(), " rows");
  }
  view.k = BetterKnown(a_depth, b_depth);
  const auto broadcasts = [&](int axis, const Dim& size) {
    return operands.dim(2, axis).Is(1) || MayEqual(operands.dim(2, axis), size);
  };
  if (operands.rank(2) > 2 || !broadcasts(-2, view.m) || !broadcasts(-1, view.n)) {
    return Invalid("C does not broadcast to the product's shape");
  }
  return view;
}

absl::StatusOr<MatMulView> ReadMatMul(DimSpan a, DimSpan b) {
  const size_t b_depth = b.size() - std::min<size_t>(b.size(), 2);
  if (a.empty() || b.empty() || !MayEqual(a.back(), b[b_depth])) {
    return Invalid("shapes ", ShapeText(a), " and ", ShapeText(b), " do not multiply");
  }
  MatMulView view{.m = a.size() > 1 ? a[a.size() - 2] : 1,
                  .n = b.size() > 1 ? b.back() : 1,
                  .k = BetterKnown(a.back(), b[b_depth])};
  if (a.size() > 2) view.a_batch.assign(a.begin(), a.end() - 2);
  if (b.size() > 2) view.b_batch.assign(b.begin(), b.end() - 2);
  FOLDC_ASSIGN_OR_RETURN(view.batch, BroadcastShapes(view.a_batch, view.b_batch));
  view.a_batch.insert(view.a_batch.begin(), view.batch.size() - view.a_batch.size(), 1);
  view.b_batch.insert(view.b_batch.begin(), view.batch.size() - view.b_batch.size(), 1);
  view.output = view.batch;
  if (a.size() > 1) view.output.push_back(view.m);
  if (b.size() > 1) view.output.push_back(view.n);
  return view;
}

absl::StatusOr<ClipView> ReadClip(const Operands& operands) {
  // A bound that is left out is the last finite number, which an infinity becomes.
  const DType type = operands.opset() < 11 ? DType::kFloat32 : operands.dtype(0);
  const double last = IsFloat(type) ? HighestOf(type) : std::numeric_limits<double>::infinity();
  ClipView view;
  FOLDC_ASSIGN_OR_RETURN(view.low, ReadBound(operands, "min", 1, -last));
  FOLDC_ASSIGN_OR_RETURN(view.high, ReadBound(operands, "max", 2, last));
  return view;
}

BatchNormView ReadBatchNorm(const Operands& operands) {
  const Attributes& attributes = operands.attributes();
  const bool training = operands.opset() >= 14 ? attributes.Int("training_mode", 0) != 0
                                               : operands.node().output(1) != nullptr;
  return {.epsilon = ReadEpsilon(operands),
          .momentum = attributes.Float("momentum", 0.9F),
          .training = training,
          .spatial = attributes.Int("spatial", 1) != 0};
}

absl::StatusOr<LayerNormView> ReadLayerNorm(const Operands& operands) {
  FOLDC_ASSIGN_OR_RETURN(const int axis, operands.Axis(-1));
  return LayerNormView{.axis = axis, .epsilon = ReadEpsilon(operands)};
}

float ReadEpsilon(const Operands& operands) {
  return operands.attributes().Float("epsilon", 1e-5F);
}

absl::StatusOr<LrnView> ReadLrn(const Operands& operands) {
  const Attributes& attributes = operands.attributes();
  const int64_t size = attributes.Int("size", 0);
  if (size < 1) return Invalid("its size is ", size);
  return LrnView{.size = size,
                 .before = (size - 1) / 2,
                 .after = size / 2,
                 .alpha = attributes.Float("alpha", 1e-4F),
                 .beta = attributes.Float("beta", 0.75F),
                 .bias = attributes.Float("bias", 1)};
}

Activation ReadActivation(const Operands& operands) {
  const Attributes& attributes = operands.attributes();
  // Lowering writes operators into models whose opset does not have them yet.
  auto floats = FloatAttributes({.type = operands.node().op().type, .opset = INT32_MAX});
  floats.resize(2);
  return {.alpha = attributes.Float(floats[0].first, floats[0].second),
          .beta = attributes.Float(floats[1].first, floats[1].second),
          .tanh_approximation = attributes.String("approximate", "none") == "tanh"};
}

}  // namespace foldc
