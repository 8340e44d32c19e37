// The heart of NonMaxSuppression, in the evaluator's order of arithmetic.
#include <array>

#include "codegen/ops/builder.h"
#include "compiler/ops/regions.h"

namespace foldc {
namespace {

struct Box {
  Box(const StageBuilder& builder, Expr image, Expr index) {
    const bool is_centred = ReadBoxesAreCentred(builder.operands());
    for (const int axis : {0, 1}) {
      const Expr a = builder.In(0, {image, index, axis});
      const Expr b = builder.In(0, {image, index, axis + 2});
      const Expr half = Multiply(b, LiteralLike(b, 0.5));
      low[axis] = is_centred ? Subtract(a, half) : Min(a, b);
      high[axis] = is_centred ? Add(a, half) : Max(a, b);
    }
  }
  Expr Area() const { return Multiply(Subtract(high[0], low[0]), Subtract(high[1], low[1])); }

  std::array<Expr, 2> low;
  std::array<Expr, 2> high;
};

Expr Overlap(const Box& a, const Box& b) {
  const auto along = [&](int axis) {
    return Max(Subtract(Min(a.high[axis], b.high[axis]), Max(a.low[axis], b.low[axis])), 0);
  };
  const Expr shared = Multiply(along(0), along(1));
  const Expr either = Subtract(Add(a.Area(), b.Area()), shared);
  return Select(Less(0, shared), Apply(Op::kDivideExactly, {shared, either}), 0);
}

absl::Status PickBoxes(StageBuilder& builder) {
  const Dims& shape = builder.shape(1);
  builder.RequireEqual(builder.shape(0), Dims{shape[0], shape[2], 4},
                       "its boxes have a size of {} where its scores need {}");
  const FieldId picks = builder.Pin(builder.output());
  const FieldId list = builder.Pin(builder.Temporary(DType::kInt32, shape));
  GreedyStage work{.axes = Variables("b", DimSpan(shape).first(2)),
                   .candidate = Variable("candidate", shape[2]),
                   .pick = Variable("pick", shape[2]),
                   .slot = Variable("slot", shape[2]),
                   .entry = Placeholder("entry", DType::kInt32)};
  const auto at = [&](Expr position) { return Exprs{work.axes[0], work.axes[1], position}; };
  const auto threshold = [&](int input, Expr fallback) {
    return builder.has(input) ? builder.Broadcast(input, {}) : fallback;
  };
  work.limit = ToIndex(builder.Broadcast(2, {}), 0, shape[2]);
  work.score = builder.In(1, at(work.candidate));
  work.is_eligible = Less(threshold(4, Lowest(DType::kFloat32)), work.score);
  work.conflict = Less(
      threshold(3, Zero(DType::kFloat32)),
      Overlap(Box(builder, work.axes[0], work.candidate), Box(builder, work.axes[0], work.pick)));
  work.listed = builder.Load(list, at(work.slot));
  builder.Add({.work = work,
               .stores = {{.field = picks, .index = at(work.slot), .value = work.entry},
                          {.field = list, .index = at(work.slot), .value = work.entry}}});
  return absl::OkStatus();
}

constexpr auto kOps = std::to_array<OpStages>({{"foldc.PickBoxes", PickBoxes}});

}  // namespace

absl::Span<const OpStages> SuppressionOps() { return kOps; }

}  // namespace foldc
