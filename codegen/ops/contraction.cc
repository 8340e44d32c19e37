// Matrix products, and convolutions as products whose im2col is index arithmetic.
#include <numeric>

#include "codegen/ops/builder.h"
#include "codegen/ops/window.h"
#include "compiler/ops/math.h"

namespace foldc {
namespace {

constexpr std::string_view kDepthsDiffer = "it multiplies rows of {} with columns of {}";

Exprs Joined(Exprs first, ExprSpan second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Expr ProductResult(const StageBuilder& builder) {
  return Placeholder("product", builder.output_dtype());
}

// Adds the stage; over no depth at all, one that stores what a zero product gives.
absl::Status AddProduct(StageBuilder& builder, Contraction product, bool is_empty, Exprs index,
                        Expr value) {
  product.result = ProductResult(builder);
  Store store{.field = builder.output(), .index = std::move(index), .value = value};
  if (is_empty) {
    store.value = Substitution({product.result}, {Zero(value->type)})(value);
    builder.Add({.work = MapStage{Joined(Joined(product.batch, product.rows), {product.column})},
                 .stores = {std::move(store)}});
    return absl::OkStatus();
  }
  for (Exprs* variables : {&product.batch, &product.rows, &product.depth}) {
    *variables = WithoutConstants(*variables);
  }
  builder.Add({.work = std::move(product), .stores = {std::move(store)}});
  return absl::OkStatus();
}

absl::Status MatMul(StageBuilder& builder) {
  FOLDC_ASSIGN_OR_RETURN(const MatMulView view, ReadMatMul(builder.shape(0), builder.shape(1)));
  const DimSpan result = builder.output_shape();
  const Exprs batch = Variables("b", result.first(view.batch.size()));
  const Expr row = Variable("m", view.m);
  const Expr depth = Variable("k", view.k);
  Contraction product{.column = Variable("n", view.n), .depth = {depth}};
  // Where the right operand is shared, its batch is more rows of one product.
  for (size_t axis = 0; axis < batch.size(); ++axis) {
    (view.b_batch[axis] == 1 ? product.rows : product.batch).push_back(batch[axis]);
  }
  product.rows.push_back(row);
  const bool a_is_vector = builder.shape(0).size() == 1;
  const bool b_is_vector = builder.shape(1).size() == 1;
  builder.RequireEqual(builder.shape(0).back(), builder.shape(1).end()[b_is_vector ? -1 : -2],
                       kDepthsDiffer);
  const auto element = [&](int input, const Exprs& own) {
    const DimSpan shape = builder.shape(input);
    return builder.In(
        input, Joined(builder.BroadcastIndex(shape.first(shape.size() - own.size()), batch), own));
  };
  product.a = element(0, a_is_vector ? Exprs{depth} : Exprs{row, depth});
  product.b = element(1, b_is_vector ? Exprs{depth} : Exprs{depth, product.column});
  Exprs index = batch;
  if (!a_is_vector) index.push_back(row);
  if (!b_is_vector) index.push_back(product.column);
  return AddProduct(builder, std::move(product), view.k.Is(0), index, ProductResult(builder));
}

absl::Status Gemm(StageBuilder& builder) {
  FOLDC_ASSIGN_OR_RETURN(const GemmView view, ReadGemm(builder.operands()));
  const Expr row = Variable("m", view.m);
  const Expr column = Variable("n", view.n);
  const Expr depth = Variable("k", view.k);
  builder.RequireEqual(builder.shape(0)[view.transpose_a ? 0 : 1],
                       builder.shape(1)[view.transpose_b ? 1 : 0], kDepthsDiffer);
  const auto scaled = [](Expr x, float factor) {
    if (factor == 1) return x;
    const Expr real = IsFloat(x->type) ? x : Convert(x, DType::kFloat32);
    return Convert(Multiply(real, LiteralLike(real, factor)), x->type);
  };
  Expr value = scaled(ProductResult(builder), view.alpha);
  if (builder.has(2) && view.beta != 0) {
    value = Add(value, scaled(builder.Broadcast(2, {row, column}), view.beta));
  }
  Contraction product{
      .rows = {row},
      .column = column,
      .depth = {depth},
      .a = builder.In(0, view.transpose_a ? Exprs{depth, row} : Exprs{row, depth}),
      .b = builder.In(1, view.transpose_b ? Exprs{column, depth} : Exprs{depth, column})};
  return AddProduct(builder, std::move(product), view.k.Is(0), {row, column}, value);
}

Expr WithBias(const StageBuilder& builder, Expr sum, Expr channel) {
  return builder.has(2) ? Add(sum, builder.In(2, {channel})) : sum;
}

void RequireChannels(const StageBuilder& builder, const Window& window) {
  builder.RequireEqual(builder.shape(0)[1], window.in_channels,
                       "its input has {} channels, and its weights are for {}");
}

// With one input channel to a group there is no product to tile, only a window.
void DepthwiseConv(StageBuilder& builder, const Window& window) {
  const auto term = [&](const Exprs& index, const Exprs& tap) {
    const Expr group = index[1] / (window.out_channels.Fixed() / window.groups);
    return Multiply(
        builder.In(0, TapIndex(window, index[0], group, ExprSpan(index).subspan(2), tap)),
        builder.In(1, Joined({index[1], 0}, tap)));
  };
  builder.Reduce(builder.output(), DimsOf(window.kernel), Monoid::Sum(builder.dtype(0)), term,
                 [&](const Exprs& index, Expr sum) { return WithBias(builder, sum, index[1]); });
}

// The variables that a convolution and its transpose share.
struct ConvAxes {
  explicit ConvAxes(const Window& window)
      : image(Variable("m", window.batch)),
        group(Variable("g", window.groups)),
        column(Variable("n", window.out_channels.Fixed() / window.groups)),
        channel(Variable("c", window.in_channels.Fixed() / window.groups)),
        in_channel((group * ExtentOf(channel)) + channel),
        out_channel((group * ExtentOf(column)) + column) {}

  Expr image;
  Expr group;
  Expr column;
  Expr channel;
  Expr in_channel;
  Expr out_channel;
};

absl::Status Conv(StageBuilder& builder) {
  FOLDC_ASSIGN_OR_RETURN(const Window window, ReadConv(builder.operands()));
  RequireChannels(builder, window);
  constexpr int64_t kMinTiledColumns = 8;
  if (window.in_channels.Fixed() == window.groups &&
      window.out_channels.Fixed() < window.groups * kMinTiledColumns) {
    DepthwiseConv(builder, window);
    return absl::OkStatus();
  }
  const ConvAxes axes(window);
  const Exprs position = Variables("p", window.output);
  const Exprs tap = Variables("t", DimsOf(window.kernel));
  Contraction product{
      .batch = {axes.group},
      .rows = Joined({axes.image}, position),
      .column = axes.column,
      .depth = Joined(tap, {axes.channel}),
      .a = builder.In(0, TapIndex(window, axes.image, axes.in_channel, position, tap)),
      .b = builder.In(1, Joined({axes.out_channel, axes.channel}, tap))};
  return AddProduct(builder, std::move(product), window.in_channels.Fixed() == 0,
                    Joined({axes.image, axes.out_channel}, position),
                    WithBias(builder, ProductResult(builder), axes.out_channel));
}

// Output positions that are equal modulo the stride see the same taps. So each such phase is a
// dense product of its own, and no work goes into the zeros between the input's elements.
absl::Status ConvTranspose(StageBuilder& builder) {
  FOLDC_ASSIGN_OR_RETURN(const Window window, ReadConvTranspose(builder.operands()));
  RequireChannels(builder, window);
  const ConvAxes axes(window);
  Contraction product{.batch = {axes.group}, .rows = {axes.image}, .column = axes.column};
  Exprs input = {axes.image, axes.in_channel};
  Exprs weight = {axes.in_channel, axes.column};
  Exprs output = {axes.image, axes.out_channel};
  Exprs on_tap;
  for (int axis = 0; axis < window.rank(); ++axis) {
    const int64_t stride = window.strides[axis];
    const Dim& pad = window.pads_begin[axis];
    const Dim first = pad.FloorDividedBy(stride);
    const Dim count = CeilDiv(window.output[axis] + pad - (first * stride), stride);
    const Expr phase = Variable(absl::StrCat("f", axis), stride);
    const Expr block = Variable(absl::StrCat("p", axis), count);
    const Expr back = Variable(absl::StrCat("t", axis), CeilDiv(window.Extent(axis), stride));
    const Expr offset = (back * stride) + phase;
    product.batch.push_back(phase);
    product.rows.push_back(block);
    product.depth.push_back(back);
    input.push_back(block + first - back);
    weight.push_back(offset / window.dilations[axis]);
    on_tap.push_back(Same(offset % window.dilations[axis], 0));
    output.push_back(((block + first) * stride) + phase - pad);
  }
  product.depth.push_back(axes.channel);
  const Expr zero = Zero(builder.dtype(0));
  product.b = Select(All(on_tap), builder.In(1, weight), zero);
  // Both sides are zero off the taps, or an infinite input would spoil its neighbours.
  on_tap.push_back(InBounds(weight, builder.shape(1)));
  product.a = Select(All(on_tap), builder.In(0, input), zero);
  return AddProduct(builder, std::move(product), window.in_channels.Fixed() == 0, output,
                    WithBias(builder, ProductResult(builder), axes.out_channel));
}

constexpr auto kOps = std::to_array<OpStages>({
    {"Conv", Conv},
    {"ConvTranspose", ConvTranspose},
    {"Gemm", Gemm},
    {"MatMul", MatMul},
});

}  // namespace

absl::Span<const OpStages> ContractionOps() { return kOps; }

}  // namespace foldc
