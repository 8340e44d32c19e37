// A scatter is written as a gather: each element learns which update lands on it last, and reads
// that. Nothing depends on the order in which work-items run, so results repeat.
#include <algorithm>
#include <array>

#include "codegen/ops/builder.h"
#include "codegen/ops/sort.h"
#include "compiler/ops/indexing.h"

namespace foldc {
namespace {

// Both kinds of scatter. Along `axis` lie numbered *candidates*, each of which names a position on
// that axis of the *targets*. Updates and data may have further axes, which move as a whole.
struct Scattering {
  int axis = 0;
  Dims targets;
  FieldId positions = 0;  // int32
  FieldId updates = 0;
  // From an index of the data to its target, followed by the further axes.
  std::function<Exprs(Exprs)> locate = [](Exprs index) { return index; };
};

Monoid MonoidOf(ScatterReduction reduction, DType type) {
  if (reduction == ScatterReduction::kMul)
    return {.identity = IntegerLiteral(type, 1), .combine = Multiply};
  if (reduction == ScatterReduction::kMax) return Monoid::Greatest(type);
  return reduction == ScatterReduction::kMin ? Monoid::Least(type) : Monoid::Sum(type);
}

Expr Replace(Expr /*old_value*/, Expr update) { return update; }

class ScatterBuilder {
 public:
  ScatterBuilder(StageBuilder& builder, Scattering scattering)
      : builder_(builder),
        scattering_(std::move(scattering)),
        axis_(scattering_.axis),
        offers_(builder.field(scattering_.positions).shape),
        candidates_(offers_[axis_]) {}

  absl::Status Run(ScatterReduction reduction) {
    if (Count(builder_.shape(2)).Is(0)) {
      builder_.Map(builder_.output(), [&](const Exprs& index) { return builder_.In(0, index); });
      return absl::OkStatus();
    }
    if (reduction == ScatterReduction::kNone) {
      ApplyWinners(IsCheapToSearch(scattering_.targets) ? SearchWinners() : ClaimWinners(),
                   Replace);
      return absl::OkStatus();
    }
    const DType type = builder_.dtype(0);
    if (!IsComputable(type)) return Declined("kernels cannot reduce ", type);
    const Monoid monoid = MonoidOf(reduction, type);
    if (IsCheapToSearch(builder_.shape(0))) {
      SearchAndReduce(monoid);
    } else {
      SortCandidates();
      AccumulateRuns(monoid);
      ApplyWinners(ClaimWinners(), monoid.combine);
    }
    return absl::OkStatus();
  }

  // `winner` gives the last candidate that lands on a target, or -1.
  void Apply(absl::FunctionRef<Expr(const Exprs&)> winner, Expr (*combine)(Expr, Expr)) {
    builder_.Map(builder_.output(), [&](const Exprs& index) {
      const Exprs located = scattering_.locate(index);
      const Expr candidate = winner(TargetOf(located));
      const Expr old_value = builder_.In(0, index);
      const Expr update = Update(located, Clamp(candidate, 0, Dim::Max(candidates_ - 1, 0)));
      return Select(AtLeast(candidate, 0), combine(old_value, update), old_value);
    });
  }

 private:
  // Whether it takes less than further launches if each element looks through all candidates.
  bool IsCheapToSearch(DimSpan lookers) const {
    constexpr int64_t kFewCandidates = 8;
    constexpr int64_t kFewComparisons = 1 << 20;
    if (!candidates_.is_number()) return false;
    const Dim comparisons = Count(lookers) * candidates_;
    return candidates_.Fixed() <= kFewCandidates || IsAtLeast(kFewComparisons, comparisons);
  }

  Exprs TargetOf(Exprs located) const {
    located.resize(offers_.size());
    return located;
  }

  Expr Position(const Exprs& offer) const {
    return ToIndex(builder_.Load(scattering_.positions, offer), 0,
                   Dim::Max(scattering_.targets[axis_] - 1, 0));
  }

  Expr Update(const Exprs& located, Expr candidate) const {
    return builder_.Load(scattering_.updates, With(located, axis_, candidate));
  }

  // Whether `candidate`, on the line of `place`, names `position`.
  Expr Lands(const Exprs& place, Expr candidate, Expr position) const {
    const Exprs offer = With(TargetOf(place), axis_, candidate);
    return All({InBounds(offer, offers_), Same(Position(offer), position)});
  }

  void ApplyWinners(FieldId winners, Expr (*combine)(Expr, Expr)) {
    Apply(
        [&](const Exprs& target) {
          return ToIndex(builder_.Load(winners, target), -1, candidates_ - 1);
        },
        combine);
  }

  FieldId SearchWinners() {
    const FieldId winners = builder_.Temporary(DType::kInt32, scattering_.targets);
    const Expr none = IntegerLiteral(DType::kInt32, -1);
    const auto term = [&](const Exprs& target, const Exprs& tap) {
      return Select(Lands(target, tap[0], target[axis_]), Convert(tap[0], DType::kInt32), none);
    };
    builder_.Reduce(winners, {candidates_}, {.identity = none, .combine = Max}, term, AsItIs);
    return winners;
  }

  // Each candidate writes its number to its target, and the greatest stays.
  FieldId ClaimWinners() {
    const FieldId winners = builder_.Pin(builder_.Temporary(DType::kInt32, scattering_.targets));
    builder_.Map(winners, [](const Exprs&) { return IntegerLiteral(DType::kInt32, -1); });
    const Exprs offer = AxesOf(offers_);
    builder_.Add({.work = MapStage{offer},
                  .stores = {{.field = winners,
                              .index = With(offer, axis_, Position(offer)),
                              .value = Convert(offer[axis_], DType::kInt32),
                              .keeps_greatest = true}}});
    return winners;
  }

  void SearchAndReduce(const Monoid& monoid) {
    const auto term = [&](const Exprs& index, const Exprs& tap) {
      const Exprs located = scattering_.locate(index);
      return Select(Lands(located, tap[0], located[axis_]), Update(located, tap[0]),
                    monoid.identity);
    };
    builder_.Reduce(
        builder_.output(), {candidates_}, monoid, term,
        [&](const Exprs& index, Expr all) { return monoid.combine(builder_.In(0, index), all); });
  }

  FieldId NewUpdates() {
    return builder_.Temporary(ComputeType(builder_.dtype(2)),
                              builder_.field(scattering_.updates).shape);
  }

  // Renumbers the candidates, so that those of one position follow each other.
  void SortCandidates() {
    const FieldId keys = builder_.Temporary(DType::kInt64, offers_);
    builder_.Map(keys, [&](const Exprs& offer) { return Paired(Position(offer), offer[axis_]); });
    const FieldId sorted = Sorted(builder_, keys, axis_);
    const FieldId updates = NewUpdates();
    builder_.Map(updates, [&](const Exprs& index) {
      return Update(
          index, ToIndex(SecondOfPair(builder_.Load(sorted, TargetOf(index))), 0, candidates_ - 1));
    });
    scattering_.updates = updates;
    scattering_.positions = builder_.Temporary(DType::kInt32, offers_);
    builder_.Map(scattering_.positions,
                 [&](const Exprs& offer) { return FirstOfPair(builder_.Load(sorted, offer)); });
  }

  // Combines each update with the earlier ones of its position. After p passes it covers kRadix^p.
  void AccumulateRuns(const Monoid& monoid) {
    constexpr int64_t kRadix = 8;
    for (const Sweep& sweep : SweepsOver(candidates_, kRadix, kRadix)) {
      const auto term = [&](const Exprs& index, const Exprs& tap) {
        const Expr earlier = index[axis_] - (tap[0] * sweep.span);
        return Select(Lands(index, earlier, Position(TargetOf(index))), Update(index, earlier),
                      monoid.identity);
      };
      const FieldId totals = NewUpdates();
      builder_.Reduce(totals, {sweep.count}, monoid, term, AsItIs);
      scattering_.updates = totals;
    }
  }

  StageBuilder& builder_;
  Scattering scattering_;
  int axis_;
  Dims offers_;  // Of the positions.
  Dim candidates_;
};

FieldId PositionsOf(StageBuilder& builder, Dims shape, ElementAt position) {
  const FieldId positions = builder.Temporary(DType::kInt32, std::move(shape));
  builder.Map(positions, [&](const Exprs& at) { return Convert(position(at), DType::kInt32); });
  return positions;
}

absl::Status ScatterElements(StageBuilder& builder) {
  FOLDC_ASSIGN_OR_RETURN(const int axis, ReadElementsAxis(builder.operands()));
  FOLDC_ASSIGN_OR_RETURN(const ScatterReduction reduction,
                         ReadScatterReduction(builder.operands()));
  if (!MayEqual(builder.shape(1), builder.shape(2)))
    return Invalid("its indices and updates differ in shape");
  builder.RequireEqual(builder.shape(1), builder.shape(2),
                       "its indices have a size of {} and its updates {}");
  const FieldId positions = PositionsOf(builder, builder.shape(1), [&](const Exprs& at) {
    return WrappedIndex(builder.In(1, at), builder.shape(0)[axis]);
  });
  return ScatterBuilder(builder, {.axis = axis,
                                  .targets = builder.shape(0),
                                  .positions = positions,
                                  .updates = builder.input(2)})
      .Run(reduction);
}

// For each target, the last row of `indices` that names it, or -1.
absl::StatusOr<Ints> Winners(IntSpan indices, IntSpan targets) {
  Ints winners(Count(targets), -1);
  for (int64_t row = 0; row * std::ssize(targets) < std::ssize(indices); ++row) {
    int64_t target = 0;
    for (size_t k = 0; k < targets.size(); ++k) {
      FOLDC_ASSIGN_OR_RETURN(const int64_t position,
                             NormalizeIndex(indices[(row * targets.size()) + k], targets[k]));
      target = (target * targets[k]) + position;
    }
    winners[target] = row;
  }
  return winners;
}

// The axes that the indices name count as one, and so do the indices' rows.
Scattering FlatScattering(StageBuilder& builder, const Dims& named) {
  const Dims rows(builder.shape(1).begin(), builder.shape(1).end() - 1);
  const FieldId positions = PositionsOf(builder, {Count(rows)}, [&](const Exprs& at) {
    Exprs row = Unflatten(at[0], rows);
    row.emplace_back();
    Exprs tuple;
    for (const Dim& size : named) {
      row.back() = std::ssize(tuple);
      tuple.push_back(WrappedIndex(builder.In(1, row), size));
    }
    return Flatten(tuple, named);
  });
  Dims shape(builder.shape(0).begin() + std::ssize(named), builder.shape(0).end());
  shape.insert(shape.begin(), Count(rows));
  const FieldId updates = builder.Temporary(builder.dtype(2), shape);
  builder.Map(updates, [&](const Exprs& index) {
    return builder.In(2, Unflatten(Flatten(index, shape), builder.shape(2)));
  });
  const auto locate = [named](Exprs index) {
    const Expr target = Flatten(ExprSpan(index).first(named.size()), named);
    index.insert(index.erase(index.begin(), index.begin() + std::ssize(named)), target);
    return index;
  };
  return {.targets = {Count(named)}, .positions = positions, .updates = updates, .locate = locate};
}

absl::Status ScatterNd(StageBuilder& builder) {
  FOLDC_ASSIGN_OR_RETURN(const IndexTuples view, ReadIndexTuples(builder.operands()));
  FOLDC_ASSIGN_OR_RETURN(const ScatterReduction reduction,
                         ReadScatterReduction(builder.operands()));
  builder.RequireEqual(view.slices, builder.shape(2), "its updates need a size of {} and have {}");
  if (!MayEqual(view.slices, builder.shape(2)))
    return Invalid("its updates do not have shape ", ShapeText(view.slices));
  const Dims named(builder.shape(0).begin(), builder.shape(0).begin() + view.depth);
  ScatterBuilder scatter(builder, FlatScattering(builder, named));
  const std::optional<Ints> known = builder.node().input(1)->ConstantInts();
  if (!known || known->empty() || !AreNumbers(named) || reduction != ScatterReduction::kNone)
    return scatter.Run(reduction);
  FOLDC_ASSIGN_OR_RETURN(const Ints winners, Winners(*known, FixedShape(named)));
  const auto winner = [&](const Exprs& target) {
    return builder.Lookup(winners, FixedShape(named), Unflatten(target[0], named));
  };
  scatter.Apply(winner, Replace);
  return absl::OkStatus();
}

constexpr auto kOps = std::to_array<OpStages>({
    {"Scatter ScatterElements", ScatterElements, true},
    {"ScatterND", ScatterNd, true},
});

}  // namespace

absl::Span<const OpStages> ScatterOps() { return kOps; }

}  // namespace foldc
