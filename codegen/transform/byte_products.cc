#include "codegen/transform/byte_products.h"

#include <algorithm>
#include <optional>

#include "codegen/ir/index.h"
#include "codegen/ir/value.h"
#include "codegen/transform/fusion.h"
#include "codegen/transform/tuned.h"

namespace foldc {
namespace {

constexpr int64_t kWordBytes = 4;

// (`byte` - `zero`) * `scale` where it lies `inside` its field, else 0.
struct Quantized {
  Expr byte;
  Expr zero;
  Expr scale;  // Null for an integer operator's.
  Expr inside;
  StageId map = 0;
};

std::optional<Quantized> ReadQuantized(const Pipeline& pipeline, Expr load, ExprSpan depth) {
  if (load->kind != ExprKind::kLoad) return std::nullopt;
  const Field& field = pipeline.FieldOf(load);
  if (!field.is_temporary() || field.writers.size() != 1) return std::nullopt;
  const Stage& map = pipeline.stage(*field.writers.begin());
  if (!IsPlainMap(pipeline, map)) return std::nullopt;
  Expr value = Substitution(map.As<MapStage>().axes, load->operands)(map.stores[0].value);
  const auto take = [&](Op op) {
    const Expr whole = value;
    if (whole->op != op) return Expr();
    value = whole->operands[0];
    return whole->operands.back();
  };
  Quantized operand{.inside = InBounds(load->operands, field.shape), .map = *field.writers.begin()};
  if (value->type == DType::kFloat32) operand.scale = take(Op::kMultiply);
  const Expr zero = take(Op::kSubtract);
  operand.byte = take(Op::kConvert);
  if (operand.byte.is_null() || !IsByte(operand.byte->type) ||
      operand.byte->kind != ExprKind::kLoad || (!zero.is_null() && zero->op != Op::kConvert)) {
    return std::nullopt;
  }
  operand.zero = zero.is_null() ? Zero(operand.byte->type) : zero->operands[0];
  // What the map read must not have changed since.
  const auto is_unfit = [&](Expr part) {
    return std::ranges::count(depth, part) > 0 ||
           (part->kind == ExprKind::kLoad && pipeline.FieldOf(part).role == Field::Role::kPinned);
  };
  const Exprs factors = {operand.zero, operand.scale.is_null() ? operand.zero : operand.scale};
  if (operand.zero->type != operand.byte->type || is_unfit(operand.byte) ||
      std::ranges::any_of(Subexpressions(factors), is_unfit)) {
    return std::nullopt;
  }
  return operand;
}

struct SignedWeights {
  Tensor bytes;  // By `axes`, the last of which is padded to whole words.
  Tensor sums;   // Over the depth.
};

// `axes` are the batch, the column, and the last `depths` the depth.
std::optional<SignedWeights> SignedWeightsOf(const Pipeline& pipeline, Expr load, ExprSpan axes,
                                             size_t depths) {
  const Field& field = pipeline.FieldOf(load);
  const Expr address = Flatten(load->operands, field.shape);
  const std::optional<AffineIndex> from = AsAffine(address, axes);
  if (!field.is_constant() || !from || address->is_free || !AreNumbers(ExtentsOf(axes)) ||
      InBounds(load->operands, field.shape) != 1 || CountOf(axes).Fixed() > field.count().Fixed()) {
    return std::nullopt;
  }
  const Shape extents = FixedShape(ExtentsOf(axes));
  const Ints steps = FixedShape(from->steps);
  Shape padded = extents;
  padded.back() = RoundUp(padded.back(), kWordBytes);
  const Shape columns(extents.begin(), extents.end() - static_cast<ptrdiff_t>(depths));
  absl::StatusOr<Tensor> bytes = Tensor::Allocate(DType::kInt8, padded);
  if (!bytes.ok()) return std::nullopt;
  std::vector<uint32_t> sums(Count(columns));
  const std::span<const uint8_t> source = field.constant.values<uint8_t>();
  const int64_t runs = Count(padded) / padded.back();
  const uint8_t flip = load->type == DType::kUint8 ? 0x80 : 0;
  int8_t* target = bytes->mutable_values<int8_t>().data();
  for (int64_t run = 0; run < runs; ++run) {
    int64_t at = from->offset.Fixed();
    for (int64_t rest = run, axis = std::ssize(axes) - 2; axis >= 0; rest /= extents[axis--])
      at += rest % extents[axis] * steps[axis];
    uint32_t& sum = sums[run / (runs / std::ssize(sums))];
    for (int64_t i = 0; i < padded.back(); ++i, at += steps.back()) {
      *target = static_cast<int8_t>(i < extents.back() ? source[at] ^ flip : 0);
      sum += static_cast<uint32_t>(int32_t{*target++});
    }
  }
  return SignedWeights{*std::move(bytes),
                       Tensor(DType::kInt32, columns, Bytes::Copy(sums.data(), sums.size() * 4))};
}

bool IsAlways(const Pipeline& pipeline, Expr value, int64_t number) {
  if (value->kind == ExprKind::kLiteral) return value->number == number;
  return value->kind == ExprKind::kLoad && pipeline.FieldOf(value).is_constant() &&
         UniformValue(pipeline.FieldOf(value).constant) == static_cast<double>(number);
}

// With x and w for the bytes, the sum of (x - zx) (w - zw) is that of x w, less zx times that of w,
// less zw times that of x - zx. Where x is padded, it is zx. Returns the stages that do that.
std::vector<Stage> AsBytes(Pipeline& pipeline, const Stage& stage) {
  // Floats would not overflow where these sums might.
  constexpr int64_t kMostRealDepth = 32768;
  constexpr int64_t kLeastWorkForRowSums = 1 << 24;
  Contraction product = stage.As<Contraction>();
  const std::optional<Quantized> a = ReadQuantized(pipeline, product.a, product.depth);
  const std::optional<Quantized> b = ReadQuantized(pipeline, product.b, product.depth);
  const Expr real = product.result;
  const Dim depth = CountOf(product.depth);
  if (!a || !b || b->inside != 1 || product.depth.empty() ||
      (real->type != DType::kInt32 &&
       (real->type != DType::kFloat32 || !IsAtLeast(kMostRealDepth, depth)))) {
    return {};
  }
  const int64_t shift = b->byte->type == DType::kUint8 ? 128 : 0;
  const bool needs_row_sums = !IsAlways(pipeline, b->zero, shift);
  Exprs rows = product.batch;
  rows.insert(rows.end(), product.rows.begin(), product.rows.end());
  if (needs_row_sums &&
      Typical(CountOf(rows) * depth * ExtentOf(product.column)) < kLeastWorkForRowSums) {
    return {};
  }
  Exprs columns = product.batch;
  columns.push_back(product.column);
  Exprs axes = columns;
  axes.insert(axes.end(), product.depth.begin(), product.depth.end());
  std::optional<SignedWeights> weights =
      SignedWeightsOf(pipeline, b->byte, axes, product.depth.size());
  if (!weights) return {};

  const auto constant = [&](Tensor tensor, const Exprs& index) {
    return pipeline.Load(pipeline.AddField(ConstantField(std::move(tensor))), index);
  };
  const auto wide = [](Expr byte) { return Convert(byte, DType::kInt32); };
  product.a = Select(a->inside, a->byte, a->zero);
  product.b = constant(std::move(weights->bytes), axes);
  Expr sum = product.result = Placeholder("product", DType::kInt32);
  if (!IsAlways(pipeline, a->zero, 0))
    sum = Subtract(sum, Multiply(wide(a->zero), constant(std::move(weights->sums), columns)));
  std::vector<Stage> stages;
  if (needs_row_sums) {
    const FieldId sums = pipeline.AddField({.dtype = DType::kInt32, .shape = ExtentsOf(rows)});
    const Reduction over_depth{.result = Placeholder("first", DType::kInt32),
                               .identity = Zero(DType::kInt32),
                               .combine = Add,
                               .term = Subtract(wide(product.a), wide(a->zero))};
    stages.push_back(
        {.work = ReduceStage{.axes = rows, .inner = product.depth, .reductions = {over_depth}},
         .stores = {{sums, rows, over_depth.result}}});
    sum = Subtract(sum, Multiply(Subtract(wide(b->zero), shift), pipeline.Load(sums, rows)));
  }
  sum = Convert(sum, real->type);
  if (!a->scale.is_null() || !b->scale.is_null()) {
    const auto or_one = [&](Expr scale) { return scale.is_null() ? LiteralLike(sum, 1) : scale; };
    sum = Multiply(sum, Multiply(or_one(a->scale), or_one(b->scale)));
  }
  Stage& gemm = stages.emplace_back(Stage{.work = std::move(product), .stores = stage.stores});
  for (Store& store : gemm.stores) store.value = Substitution({real}, {sum})(store.value);
  for (Stage& each : stages) each.Absorb(stage);
  for (const StageId map : {a->map, b->map}) gemm.Absorb({.origins = pipeline.stage(map).origins});
  return stages;
}

}  // namespace

void MultiplyBytes(Pipeline& pipeline, const CodegenOptions& options) {
  std::vector<std::vector<Stage>> replacements(pipeline.num_stages());
  for (StageId id = 0; id < pipeline.num_stages(); ++id) {
    const auto* product = pipeline.stage(id).If<Contraction>();
    if (product == nullptr || IsTunedAsItIs(*product, options.tuning)) continue;
    replacements[id] = AsBytes(pipeline, pipeline.stage(id));
    if (!replacements[id].empty()) pipeline.Take(id);
  }
  if (std::ranges::all_of(replacements, &std::vector<Stage>::empty)) return;
  pipeline.InsertStages(std::move(replacements));
  RemoveDeadStages(pipeline);
}

Expr WordOf(Exprs bytes) {
  const bool is_signed = bytes[0]->type == DType::kInt8;
  return Formula(
      is_signed ? DType::kInt32 : DType::kUint32,
      is_signed ? "as_int((char4)($0, $1, $2, $3))" : "as_uint((uchar4)($0, $1, $2, $3))",
      std::move(bytes), 0);
}

void PackBytesInWords(Pipeline& pipeline) {
  for (StageId id = 0; id < pipeline.num_stages(); ++id) {
    const auto* bytes = pipeline.stage(id).If<Contraction>();
    if (bytes == nullptr || bytes->result->type != DType::kInt32 || !IsByte(bytes->b->type))
      continue;
    Stage stage = pipeline.Take(id);
    auto& product = stage.As<Contraction>();
    const Expr inner = product.depth.back();
    const Expr word = Variable("word", CeilDiv(ExtentOf(inner), kWordBytes));
    Exprs lanes;
    for (int64_t lane = 0; lane < kWordBytes; ++lane) {
      // What lies past the end meets a weight of 0, and is not read.
      const Expr place = (word * kWordBytes) + lane;
      lanes.push_back(Select(Below(place, ExtentOf(inner)),
                             Substitution({inner}, {place})(product.a), Zero(product.a->type)));
    }
    product.a = WordOf(std::move(lanes));
    const Tensor& weights = pipeline.FieldOf(product.b).constant;
    Shape shape = weights.shape();
    shape.back() /= kWordBytes;
    Field words = ConstantField(Tensor(DType::kUint32, shape, weights.bytes()));
    words.inner_axis = weights.rank() - 1;
    Exprs index = product.b->operands;
    index.back() = product.depth.back() = word;
    product.b = pipeline.Load(pipeline.AddField(std::move(words)), index);
    product.depth = WithoutConstants(product.depth);
    pipeline.Put(id, std::move(stage));
  }
}

}  // namespace foldc
