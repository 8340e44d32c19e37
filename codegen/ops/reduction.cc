#include <algorithm>

#include "codegen/ops/builder.h"
#include "compiler/ops/math.h"

namespace foldc {
namespace {

// A tensor as rows: its `reduced` axes run along a row, the others number the rows.
struct Rows {
  Rows(const Dims& shape, IntSpan axes)
      : reduced(axes.begin(), axes.end()), outer(AxesOf(shape)), element(outer) {
    for (const int64_t axis : reduced) {
      inner.push_back(Variable(absl::StrCat("r", inner.size()), shape[axis]));
      element[axis] = inner.back();
      outer[axis] = 0;
      length = length * shape[axis];
    }
  }

  // Returns the result's placeholder.
  Expr Reduce(const Monoid& monoid, Expr term) {
    const Expr result = Placeholder(reductions.empty() ? "first" : "second", term->type);
    reductions.push_back(
        {.result = result, .identity = monoid.identity, .combine = monoid.combine, .term = term});
    return result;
  }

  Expr Mean(Expr term) {
    const Expr sum = Reduce(Monoid::Sum(term->type), term);
    return Divide(sum, Dim::Max(length, 1));
  }

  // Stores one value for each row, in a field with or without the reduced axes.
  Stage PerRow(const StageBuilder& builder, FieldId target, Expr value) const {
    const Dims& shape = builder.field(target).shape;
    Exprs index = outer;
    for (auto axis = std::ssize(index) - 1; axis >= 0 && index.size() > shape.size(); --axis) {
      if (std::ranges::count(reduced, axis) > 0) index.erase(index.begin() + axis);
    }

    return {.work = ReduceStage{.axes = outer, .inner = inner, .reductions = reductions},
            .stores = {{.field = target, .index = index, .value = value}}};
  }

  Stage PerElement(FieldId target, Expr value) const {
    return {.work = ReduceStage{.axes = outer,
                                .inner = inner,
                                .reductions = reductions,
                                .stores_along_inner = true},
            .stores = {{.field = target, .index = element, .value = value}}};
  }

  Ints reduced;
  Exprs outer;  // 0 on the reduced axes.
  Exprs element;
  Exprs inner;
  Dim length = 1;
  std::vector<Reduction> reductions;
};

// A function of real numbers, also of an integer.
Expr Real(Op function, Expr x) {
  const DType real = IsFloat(x->type) ? x->type : DType::kFloat64;
  return Convert(Apply(function, {Convert(x, real)}), x->type);
}

// A reduction's result when every row is empty.
Expr OfNothing(const Node& node, DType type) {
  if (node.Is("ReduceMin")) return Highest(type);
  if (node.Is("ReduceProd")) return IntegerLiteral(type, 1);
  const bool lowest = node.Is("ReduceMax") || node.Is("ReduceLogSum") || node.Is("ReduceLogSumExp");
  return lowest ? Lowest(type) : Zero(type);
}

Expr ReduceRow(const Node& node, Rows& rows, Expr x) {
  const Monoid sum = Monoid::Sum(x->type);
  if (node.Is("ReduceMean") || node.Is("GlobalAveragePool")) return rows.Mean(x);
  if (node.Is("ReduceMax") || node.Is("GlobalMaxPool")) {
    return rows.Reduce(Monoid::Greatest(x->type), x);
  }
  if (node.Is("ReduceMin")) return rows.Reduce(Monoid::Least(x->type), x);
  if (node.Is("ReduceProd")) {
    return rows.Reduce({.identity = IntegerLiteral(x->type, 1), .combine = Multiply}, x);
  }
  if (node.Is("ReduceL1")) return rows.Reduce(sum, Apply(Op::kAbs, {x}));
  if (node.Is("ReduceSumSquare")) return rows.Reduce(sum, Multiply(x, x));
  if (node.Is("ReduceL2")) return Real(Op::kSqrt, rows.Reduce(sum, Multiply(x, x)));
  if (node.Is("ReduceLogSum")) return Real(Op::kLog, rows.Reduce(sum, x));
  if (node.Is("ReduceLogSumExp")) {
    const Expr real = IsFloat(x->type) ? x : Convert(x, DType::kFloat64);
    const Expr greatest = rows.Reduce(Monoid::Greatest(real->type), real);
    const Expr shift = Select(Apply(Op::kIsInfinite, {greatest}), 0, greatest);
    const Expr total = rows.Reduce(Monoid::Sum(real->type), Real(Op::kExp, Subtract(real, shift)));
    return Convert(Add(Real(Op::kLog, total), shift), x->type);
  }
  return rows.Reduce(sum, x);
}

absl::Status ReduceOver(StageBuilder& builder, IntSpan axes) {
  Rows rows(builder.shape(0), axes);
  if (rows.length.Is(0)) {
    builder.Map(builder.output(),
                [&](const Exprs&) { return OfNothing(builder.node(), builder.dtype(0)); });
    return absl::OkStatus();
  }
  const Expr result = ReduceRow(builder.node(), rows, builder.In(0, rows.element));
  builder.Add(rows.PerRow(builder, builder.output(), result));
  return absl::OkStatus();
}

absl::Status Reduce(StageBuilder& builder) {
  FOLDC_ASSIGN_OR_RETURN(const ReduceView view, ReadReduce(builder.operands()));
  return ReduceOver(builder, view.axes);
}

Ints AxesFrom(int64_t first, const Dims& shape) {
  Ints axes;
  for (int64_t axis = first; axis < std::ssize(shape); ++axis) axes.push_back(axis);
  return axes;
}

absl::Status GlobalPool(StageBuilder& builder) {
  return ReduceOver(builder, AxesFrom(2, builder.shape(0)));
}

// The position in its row of the first or last element that is the extreme. NaN counts as one.
Expr PositionOfExtreme(Rows& rows, Expr x, const Monoid& extreme, bool last) {
  const Expr condition = Or(Equal(x, rows.Reduce(extreme, x)), IsNan(x));
  const Monoid choice = last ? Monoid::Greatest(DType::kInt32) : Monoid::Least(DType::kInt32);
  const Expr position = Convert(Flatten(rows.inner, ExtentsOf(rows.inner)), DType::kInt32);
  return rows.Reduce(choice, Select(condition, position, choice.identity));
}

absl::Status ArgExtreme(StageBuilder& builder) {
  FOLDC_ASSIGN_OR_RETURN(const ReduceView view, ReadReduce(builder.operands()));
  Rows rows(builder.shape(0), view.axes);
  if (rows.length.Is(0)) return Invalid("its axis is empty");
  builder.RequireSource(rows.length);
  const Expr x = builder.In(0, rows.element);
  const Monoid extreme =
      builder.node().Is("ArgMax") ? Monoid::Greatest(x->type) : Monoid::Least(x->type);
  const Expr position = PositionOfExtreme(rows, x, extreme, view.select_last_index);
  builder.Add(rows.PerRow(builder, builder.output(), Convert(position, DType::kInt64)));
  return absl::OkStatus();
}

absl::Status Softmax(StageBuilder& builder) {
  FOLDC_ASSIGN_OR_RETURN(const Ints axes, ReadSoftmax(builder.operands()));
  Rows rows(builder.shape(0), axes);
  const Expr x = builder.In(0, rows.element);
  if (builder.node().Is("Hardmax")) {
    const Expr best = PositionOfExtreme(rows, x, Monoid::Greatest(x->type), false);
    const Expr position = Flatten(rows.inner, ExtentsOf(rows.inner));
    builder.Add(rows.PerElement(builder.output(), Convert(Equal(position, best), x->type)));
    return absl::OkStatus();
  }
  const Expr shifted = Subtract(x, rows.Reduce(Monoid::Greatest(x->type), x));
  const Expr weight = Real(Op::kExp, shifted);
  const Expr total = rows.Reduce(Monoid::Sum(x->type), weight);
  const bool plain = builder.node().Is("Softmax");
  Stage stage = rows.PerElement(
      builder.output(), plain ? Divide(weight, total) : Subtract(shifted, Real(Op::kLog, total)));
  stage.As<ReduceStage>().is_softmax = plain;
  builder.Add(std::move(stage));
  return absl::OkStatus();
}

Expr InverseDeviation(Expr variance, float epsilon) {
  return Divide(1, Apply(Op::kSqrt, {Add(variance, LiteralLike(variance, epsilon))}));
}

absl::Status LayerNorm(StageBuilder& builder) {
  FOLDC_ASSIGN_OR_RETURN(const LayerNormView view, ReadLayerNorm(builder.operands()));
  Rows rows(builder.shape(0), AxesFrom(view.axis, builder.shape(0)));
  if (rows.length.Is(0)) return Declined("it normalises empty rows");
  const Expr x = builder.In(0, rows.element);
  const bool centres = !builder.node().Is("RMSNormalization");
  const Expr mean = centres ? rows.Mean(x) : Expr();
  const Expr centred = centres ? Subtract(x, mean) : x;
  const Expr inverse = InverseDeviation(rows.Mean(Multiply(centred, centred)), view.epsilon);
  Expr y = Multiply(centred, inverse);
  if (builder.has(1)) y = Multiply(y, builder.Broadcast(1, rows.element));
  if (builder.has(2)) y = Add(y, builder.Broadcast(2, rows.element));
  builder.Add(rows.PerElement(builder.output(), y));
  if (builder.has_output(1)) builder.Add(rows.PerRow(builder, builder.output(1), mean));
  if (builder.has_output(2)) builder.Add(rows.PerRow(builder, builder.output(2), inverse));
  return absl::OkStatus();
}

absl::Status InstanceNorm(StageBuilder& builder) {
  Rows rows(builder.shape(0), AxesFrom(2, builder.shape(0)));
  const Expr x = builder.In(0, rows.element);
  const Expr centred = Subtract(x, rows.Mean(x));
  const Expr inverse =
      InverseDeviation(rows.Mean(Multiply(centred, centred)), ReadEpsilon(builder.operands()));
  builder.RequireEqual(builder.shape(0)[1], Count(builder.shape(1)),
                       "its input has {} channels, and its scale {}");
  const Exprs channel = {rows.element[1]};
  const Expr scaled = Multiply(Multiply(centred, inverse), builder.In(1, channel));
  builder.Add(rows.PerElement(builder.output(), Add(scaled, builder.In(2, channel))));
  return absl::OkStatus();
}

constexpr auto kOps = std::to_array<OpStages>({
    {"ArgMax ArgMin", ArgExtreme},
    {"GlobalAveragePool GlobalMaxPool", GlobalPool},
    {"Hardmax LogSoftmax Softmax", Softmax},
    {"InstanceNormalization", InstanceNorm},
    {"LayerNormalization RMSNormalization", LayerNorm},
    {"ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd "
     "ReduceSum ReduceSumSquare",
     Reduce},
});

}  // namespace

absl::Span<const OpStages> ReductionOps() { return kOps; }

}  // namespace foldc
