// Operators in which an element depends on those before it, or on its rank among the others.
#include <algorithm>
#include <array>

#include "codegen/ops/builder.h"
#include "codegen/ops/sort.h"
#include "compiler/ops/math.h"

namespace foldc {
namespace {

// Each pass combines kRadix partial results, so that after p passes an element covers kRadix^p.
absl::Status Accumulate(StageBuilder& builder) {
  constexpr int64_t kRadix = 16;
  FOLDC_ASSIGN_OR_RETURN(const CumulativeView view, ReadCumulative(builder.operands()));
  const Dims& shape = builder.shape(0);
  const DType type = builder.dtype(0);
  const Monoid monoid = builder.node().Is("CumProd")
                            ? Monoid{.identity = IntegerLiteral(type, 1), .combine = Multiply}
                            : Monoid::Sum(type);
  FieldId source = builder.input(0);
  const std::vector<Sweep> sweeps = SweepsOver(shape[view.axis], kRadix, kRadix);
  for (const Sweep& sweep : sweeps) {
    const int64_t span = sweep.span;
    const FieldId target =
        &sweep == &sweeps.back() ? builder.output() : builder.Temporary(ComputeType(type), shape);
    const auto term = [&](const Exprs& index, const Exprs& tap) {
      const Expr distance = (tap[0] * span) + (view.exclusive && span == 1 ? 1 : 0);
      const Exprs at =
          With(index, view.axis, index[view.axis] + (distance * (view.reverse ? 1 : -1)));
      return Select(InBounds(at, shape), builder.Load(source, at), monoid.identity);
    };
    builder.Reduce(target, {sweep.count}, monoid, term, AsItIs);
    source = target;
  }
  return absl::OkStatus();
}

// TopK as a tournament. In each round, groups of candidates count how many of their own beat each
// one, and the best k of each group go on, in order. Equal values stay in the order of their
// indices.
class Tournament {
 public:
  Tournament(StageBuilder& builder, const TopKView& view)
      : builder_(&builder),
        view_(view),
        group_(AreNumbers({view.k, builder.shape(0)[view.axis]})
                   ? std::max<int64_t>(4 * view.k.Fixed(), 256)
                   : builder.shape(0)[view.axis]),
        shape_(builder.shape(0)),
        values_(builder.input(0)) {}

  const Dim& group() const { return group_; }
  bool is_over() const { return values_ == builder_->output(); }

  void PlayRound() {
    const int axis = view_.axis;
    const Dim count = shape_[axis];
    const FieldId ranks = Ranks();
    const bool last = IsAtLeast(group_, count);
    const Dim groups = Dim::Quotient(count, group_);
    shape_[axis] =
        last ? view_.k : (groups * view_.k) + Dim::Min(count - (groups * group_), view_.k);
    const FieldId places = Places(ranks, Dim::Min(count, group_));
    const FieldId values =
        last ? builder_->output() : builder_->Temporary(builder_->dtype(0), shape_);
    const FieldId indices = last && builder_->has_output(1)
                                ? builder_->output(1)
                                : builder_->Temporary(DType::kInt64, shape_);
    const auto source = [&](const Exprs& index) {
      return With(index, axis, ToIndex(builder_->Load(places, index), 0, count - 1));
    };
    builder_->Map(values,
                  [&](const Exprs& index) { return builder_->Load(values_, source(index)); });
    builder_->Map(indices, [&](const Exprs& index) {
      return indices_ < 0 ? Convert(builder_->Load(places, index), DType::kInt64)
                          : builder_->Load(indices_, source(index));
    });
    values_ = values;
    indices_ = indices;
  }

 private:
  // NaN is larger than every number.
  FieldId Ranks() {
    const FieldId ranks = builder_->Temporary(DType::kInt32, shape_);
    const auto beats = [&](const Exprs& index, const Exprs& tap) {
      const Expr own = index[view_.axis];
      const Expr other = (own / group_ * group_) + tap[0];
      Exprs pair = {builder_->Load(values_, With(index, view_.axis, other)),
                    builder_->Load(values_, index)};
      if (!view_.largest) std::swap(pair[0], pair[1]);
      const Expr beats_earlier = Or(LessOrEqual(pair[1], pair[0]), IsNan(pair[0]));
      const Expr beats_later = Not(Or(LessOrEqual(pair[0], pair[1]), IsNan(pair[1])));
      return Convert(And(Below(other, shape_[view_.axis]),
                         Select(Below(other, own), beats_earlier, beats_later)),
                     DType::kInt32);
    };
    builder_->Reduce(ranks, {Dim::Min(shape_[view_.axis], group_)}, Monoid::Sum(DType::kInt32),
                     beats, AsItIs);
    return ranks;
  }

  // Where each of the next round's candidates stands in this one.
  FieldId Places(FieldId ranks, const Dim& group_size) {
    const FieldId places = builder_->Temporary(DType::kInt32, shape_);
    const auto place = [&](const Exprs& index, const Exprs& tap) {
      const Expr position = (index[view_.axis] / view_.k * group_) + tap[0];
      const Exprs at = With(index, view_.axis, position);
      const Expr is_next = And(InBounds(at, builder_->field(ranks).shape),
                               Equal(builder_->Load(ranks, at), index[view_.axis] % view_.k));
      return Select(is_next, Convert(position, DType::kInt32), 0);
    };
    builder_->Reduce(places, {group_size}, Monoid::Sum(DType::kInt32), place, AsItIs);
    return places;
  }

  StageBuilder* builder_;
  TopKView view_;
  Dim group_;   // All of them, if their number is free.
  Dims shape_;  // Of the candidates.
  FieldId values_;
  FieldId indices_ = -1;
};

// An int32 that is the lower the better `x` is. NaN is the largest, and the two zeros are equal.
Expr SortKey(Expr x, bool largest) {
  Expr key = Convert(x, DType::kInt32);
  if (IsFloat(x->type)) {
    const Expr magnitude =
        Select(IsNan(x), INT32_MAX, Retyped(Op::kBitCast, Apply(Op::kAbs, {x}), DType::kInt32));
    key = Select(Less(x, 0), Apply(Op::kNegate, {magnitude}), magnitude);
  }
  return largest ? Apply(Op::kBitNot, {key}) : key;
}

void TopKBySorting(StageBuilder& builder, const TopKView& view) {
  const FieldId keys = builder.Temporary(DType::kInt64, builder.shape(0));
  builder.Map(keys, [&](const Exprs& at) {
    return Paired(SortKey(builder.In(0, at), view.largest), at[view.axis]);
  });
  const FieldId sorted = Sorted(builder, keys, view.axis);
  const auto source = [&](const Exprs& at) {
    return ToIndex(SecondOfPair(builder.Load(sorted, at)), 0, builder.shape(0)[view.axis] - 1);
  };
  builder.Map(builder.output(),
              [&](const Exprs& at) { return builder.In(0, With(at, view.axis, source(at))); });
  if (builder.has_output(1)) builder.Map(builder.output(1), source);
}

absl::Status TopK(StageBuilder& builder) {
  constexpr double kMaxComparisons = 0x1p38;
  FOLDC_ASSIGN_OR_RETURN(const TopKView view, ReadTopK(builder.operands()));
  if (!builder.has_output(0)) return Invalid("it has no output for its values");
  const Dim& length = builder.shape(0)[view.axis];
  builder.RequireAtLeast(length, view.k, "it has {} elements to take {} from");
  Tournament tournament(builder, view);
  const Dim rivals = Dim::Min(tournament.group(), length);
  const DType type = ComputeType(builder.dtype(0));
  constexpr int64_t kFewRivals = 1024;
  if ((!rivals.is_number() || rivals.Fixed() > kFewRivals) && BitsOf(type) <= 32 &&
      type != DType::kUint32) {
    TopKBySorting(builder, view);
    return absl::OkStatus();
  }
  if (static_cast<double>(Typical(Count(builder.shape(0)))) * static_cast<double>(Typical(rivals)) >
      kMaxComparisons) {
    return Declined("its k of ", view.k.ToString(),
                    " is too large for kernels to sort by counting");
  }
  while (!tournament.is_over()) tournament.PlayRound();
  return absl::OkStatus();
}

constexpr auto kOps = std::to_array<OpStages>({
    {"CumProd CumSum", Accumulate},
    {"TopK", TopK},
});

}  // namespace

absl::Span<const OpStages> OrderingOps() { return kOps; }

}  // namespace foldc
