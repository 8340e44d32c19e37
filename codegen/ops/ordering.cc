// Operators in which an element depends on those before it, or on its rank among the others.
#include <algorithm>
#include <array>

#include "codegen/ops/builder.h"
#include "compiler/ops/math.h"

namespace foldc {
namespace {

// Each pass combines kRadix partial results, so that after p passes an element covers kRadix^p.
absl::Status Accumulate(StageBuilder& builder) {
  constexpr int64_t kRadix = 16;
  FOLDC_ASSIGN_OR_RETURN(const CumulativeView view, ReadCumulative(builder.operands()));
  const Shape& shape = builder.shape(0);
  const DType type = builder.dtype(0);
  const Monoid monoid = builder.node().Is("CumProd")
                            ? Monoid{.identity = IntegerLiteral(type, 1), .combine = Multiply}
                            : Monoid::Sum(type);
  const int64_t length = shape[view.axis];
  FieldId source = builder.input(0);
  for (int64_t span = 1; source != builder.output(); span *= kRadix) {
    const FieldId target =
        span * kRadix >= length ? builder.output() : builder.Temporary(ComputeType(type), shape);
    const auto term = [&](const Exprs& index, const Exprs& tap) {
      const Expr distance = (tap[0] * span) + (view.exclusive && span == 1 ? 1 : 0);
      const Exprs at =
          With(index, view.axis, index[view.axis] + (distance * (view.reverse ? 1 : -1)));
      return Select(InBounds(at, shape), builder.Load(source, at), monoid.identity);
    };
    builder.Reduce(target, {std::min(kRadix, CeilDiv(length, span))}, monoid, term, AsItIs);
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
        group_(std::max<int64_t>(4 * view.k.Fixed(), 256)),
        shape_(builder.shape(0)),
        values_(builder.input(0)) {}

  int64_t group() const { return group_; }
  bool is_over() const { return values_ == builder_->output(); }

  void PlayRound() {
    const int axis = view_.axis;
    const int64_t count = shape_[axis];
    const FieldId ranks = Ranks();
    shape_[axis] = (count / group_ * view_.k.Fixed()) + std::min(count % group_, view_.k.Fixed());
    const FieldId places = Places(ranks, std::min(count, group_));
    const bool last = count <= group_;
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
    builder_->Reduce(ranks, {std::min(shape_[view_.axis], group_)}, Monoid::Sum(DType::kInt32),
                     beats, AsItIs);
    return ranks;
  }

  // Where each of the next round's candidates stands in this one.
  FieldId Places(FieldId ranks, int64_t group_size) {
    const FieldId places = builder_->Temporary(DType::kInt32, shape_);
    const auto place = [&](const Exprs& index, const Exprs& tap) {
      const Expr position = (index[view_.axis] / view_.k.Fixed() * group_) + tap[0];
      const Exprs at = With(index, view_.axis, position);
      const Expr is_next =
          And(InBounds(at, builder_->field(ranks).shape),
              Equal(builder_->Load(ranks, at), index[view_.axis] % view_.k.Fixed()));
      return Select(is_next, position, Zero(DType::kInt32));
    };
    builder_->Reduce(places, {group_size}, Monoid::Sum(DType::kInt32), place, AsItIs);
    return places;
  }

  StageBuilder* builder_;
  TopKView view_;
  int64_t group_;
  Shape shape_;  // Of the candidates.
  FieldId values_;
  FieldId indices_ = -1;
};

absl::Status TopK(StageBuilder& builder) {
  constexpr double kMaxComparisons = 0x1p38;
  FOLDC_ASSIGN_OR_RETURN(const TopKView view, ReadTopK(builder.operands()));
  if (!builder.has_output(0)) return Invalid("it has no output for its values");
  Tournament tournament(builder, view);
  const int64_t rivals = std::min(tournament.group(), builder.shape(0)[view.axis]);
  if (static_cast<double>(Count(builder.shape(0))) * static_cast<double>(rivals) >
      kMaxComparisons) {
    return Declined("its k of ", view.k.Fixed(), " is too large for kernels to sort by counting");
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
