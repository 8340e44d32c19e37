// The Gather and Scatter families, and other movement that data steers. A scatter is written as a
// gather: each element looks for the updates that land on it, so nothing races and results repeat.
#include "compiler/ops/indexing.h"

#include <algorithm>
#include <array>

#include "codegen/ops/builder.h"

namespace foldc {
namespace {

// Of elements times the updates that each one looks through.
constexpr double kMaxScatterComparisons = 0x1p36;

absl::Status GatherElements(StageBuilder& builder) {
  FOLDC_ASSIGN_OR_RETURN(const int axis, ReadElementsAxis(builder.operands()));
  builder.Map(builder.output(), [&](Exprs index) {
    index[axis] = WrappedIndex(builder.In(1, index), builder.shape(0)[axis]);
    return builder.In(0, index);
  });
  return absl::OkStatus();
}

// What the row of indices at `row` names.
Exprs Tuple(const StageBuilder& builder, const IndexTuples& view, Exprs row) {
  Exprs tuple;
  row.emplace_back();
  for (int k = 0; k < view.depth; ++k) {
    row.back() = k;
    tuple.push_back(WrappedIndex(builder.In(1, row), builder.shape(0)[view.batch_dims + k]));
  }
  return tuple;
}

absl::Status GatherNd(StageBuilder& builder) {
  FOLDC_ASSIGN_OR_RETURN(const IndexTuples view, ReadIndexTuples(builder.operands()));
  builder.Map(builder.output(), [&](Exprs index) {
    const auto rest = index.begin() + std::ssize(builder.shape(1)) - 1;
    const Exprs tuple = Tuple(builder, view, Exprs(index.begin(), rest));
    index.insert(index.erase(index.begin() + view.batch_dims, rest), tuple.begin(), tuple.end());
    return builder.In(0, index);
  });
  return absl::OkStatus();
}

// Both kinds of scatter: each *target*, a prefix of the data's index, is offered numbered updates.
struct Scattering {
  Shape targets;
  int64_t candidates = 0;
  std::function<Expr(ExprSpan target, Expr candidate)> lands;
  std::function<Exprs(Exprs index, Expr candidate)> update_at;
};

Monoid MonoidOf(ScatterReduction reduction, DType type) {
  if (reduction == ScatterReduction::kMul)
    return {.identity = IntegerLiteral(type, 1), .combine = Multiply};
  if (reduction == ScatterReduction::kMax) return Monoid::Greatest(type);
  return reduction == ScatterReduction::kMin ? Monoid::Least(type) : Monoid::Sum(type);
}

// `winner` gives the last candidate that lands on a target, or -1.
void Overwrite(StageBuilder& builder, const Scattering& scattering,
               absl::FunctionRef<Expr(ExprSpan)> winner) {
  builder.Map(builder.output(), [&](const Exprs& index) {
    const Expr candidate = winner(ExprSpan(index).first(scattering.targets.size()));
    const Expr update =
        builder.In(2, scattering.update_at(index, Clamp(candidate, 0, scattering.candidates - 1)));
    return Select(AtLeast(candidate, 0), update, builder.In(0, index));
  });
}

absl::Status Scatter(StageBuilder& builder, const Scattering& scattering) {
  FOLDC_ASSIGN_OR_RETURN(const ScatterReduction reduction,
                         ReadScatterReduction(builder.operands()));
  const bool overwrites = reduction == ScatterReduction::kNone;
  if (Count(builder.shape(2)) == 0) {
    builder.Map(builder.output(), [&](const Exprs& index) { return builder.In(0, index); });
    return absl::OkStatus();
  }
  const int64_t lookers = Count(overwrites ? scattering.targets : builder.shape(0));
  if (static_cast<double>(lookers) * static_cast<double>(scattering.candidates) >
      kMaxScatterComparisons) {
    return Declined("it has too many updates for each element to look through them");
  }
  if (overwrites) {
    const FieldId winners = builder.Temporary(DType::kInt32, scattering.targets);
    const Expr none = IntegerLiteral(DType::kInt32, -1);
    const auto term = [&](const Exprs& target, const Exprs& tap) {
      return Select(scattering.lands(target, tap[0]), Convert(tap[0], DType::kInt32), none);
    };
    builder.Reduce(winners, {scattering.candidates}, {.identity = none, .combine = Max}, term,
                   AsItIs);
    Overwrite(builder, scattering, [&](ExprSpan target) {
      return ToIndex(builder.Load(winners, Exprs(target.begin(), target.end())), -1,
                     scattering.candidates - 1);
    });
    return absl::OkStatus();
  }
  if (!IsComputable(builder.dtype(0))) return Declined("kernels cannot reduce ", builder.dtype(0));
  const Monoid monoid = MonoidOf(reduction, builder.dtype(0));
  const auto term = [&](const Exprs& index, const Exprs& tap) {
    return Select(scattering.lands(ExprSpan(index).first(scattering.targets.size()), tap[0]),
                  builder.In(2, scattering.update_at(index, tap[0])), monoid.identity);
  };
  builder.Reduce(
      builder.output(), {scattering.candidates}, monoid, term,
      [&](const Exprs& index, Expr all) { return monoid.combine(builder.In(0, index), all); });
  return absl::OkStatus();
}

absl::Status ScatterElements(StageBuilder& builder) {
  FOLDC_ASSIGN_OR_RETURN(const int axis, ReadElementsAxis(builder.operands()));
  if (builder.shape(1) != builder.shape(2))
    return Invalid("its indices and updates differ in shape");
  const auto update_at = [&](Exprs index, Expr candidate) {
    index[axis] = candidate;
    return index;
  };
  const auto lands = [&](ExprSpan target, Expr candidate) {
    const Exprs at = update_at(Exprs(target.begin(), target.end()), candidate);
    const Expr position = WrappedIndex(builder.In(1, at), builder.shape(0)[axis]);
    return All({InBounds(at, builder.shape(1)), Same(position, target[axis])});
  };
  return Scatter(builder, {.targets = builder.shape(0),
                           .candidates = builder.shape(1)[axis],
                           .lands = lands,
                           .update_at = update_at});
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

absl::Status ScatterNd(StageBuilder& builder) {
  FOLDC_ASSIGN_OR_RETURN(const IndexTuples view, ReadIndexTuples(builder.operands()));
  FOLDC_ASSIGN_OR_RETURN(const ScatterReduction reduction,
                         ReadScatterReduction(builder.operands()));
  if (view.slices != builder.shape(2))
    return Invalid("its updates do not have shape ", ShapeText(view.slices));
  const Shape rows(builder.shape(1).begin(), builder.shape(1).end() - 1);
  const Shape targets(builder.shape(0).begin(), builder.shape(0).begin() + view.depth);
  const auto update_at = [&](Exprs index, Expr candidate) {
    const Exprs row = Unflatten(candidate, rows);
    index.insert(index.erase(index.begin(), index.begin() + view.depth), row.begin(), row.end());
    return index;
  };
  const auto lands = [&](ExprSpan target, Expr candidate) {
    return Same(Flatten(Tuple(builder, view, Unflatten(candidate, rows)), targets),
                Flatten(target, targets));
  };
  const Scattering scattering{
      .targets = targets, .candidates = Count(rows), .lands = lands, .update_at = update_at};
  const std::optional<Ints> known = builder.node().input(1)->ConstantInts();
  if (!known || known->empty() || reduction != ScatterReduction::kNone)
    return Scatter(builder, scattering);
  FOLDC_ASSIGN_OR_RETURN(const Ints winners, Winners(*known, targets));
  Overwrite(builder, scattering,
            [&](ExprSpan target) { return builder.Lookup(winners, targets, target); });
  return absl::OkStatus();
}

absl::Status Trilu(StageBuilder& builder) {
  const Shape& shape = builder.shape(0);
  if (shape.size() < 2) return Invalid("its input has no matrices");
  const bool upper = builder.attributes().Int("upper", 1) != 0;
  const Expr diagonal =
      builder.has(1) ? ToIndex(builder.Broadcast(1, {}), -shape[shape.size() - 2], shape.back())
                     : Expr(0);
  builder.Map(builder.output(), [&](const Exprs& index) {
    const Expr offset = index.back() - index[index.size() - 2];
    return Select(upper ? AtLeast(offset, diagonal) : AtLeast(diagonal, offset),
                  builder.In(0, index), Zero(builder.dtype(0)));
  });
  return absl::OkStatus();
}

absl::Status ReverseSequence(StageBuilder& builder) {
  const int time = builder.attributes().Int("time_axis", 0) == 0 ? 0 : 1;
  if (builder.shape(0).size() < 2 || builder.shape(1) != Shape{builder.shape(0)[1 - time]}) {
    return Invalid("its lengths do not fit shape ", ShapeText(builder.shape(0)));
  }
  builder.Map(builder.output(), [&](const Exprs& index) {
    const Expr length = ToIndex(builder.In(1, {index[1 - time]}), 0, builder.shape(0)[time]);
    Exprs mirrored = index;
    mirrored[time] = length - 1 - index[time];
    return Select(Below(index[time], length), builder.In(0, mirrored), builder.In(0, index));
  });
  return absl::OkStatus();
}

constexpr auto kOps = std::to_array<OpStages>({
    {"GatherElements", GatherElements, true},
    {"GatherND", GatherNd, true},
    {"ReverseSequence", ReverseSequence, true},
    {"Scatter ScatterElements", ScatterElements, true},
    {"ScatterND", ScatterNd, true},
    {"Trilu", Trilu, true},
});

}  // namespace

absl::Span<const OpStages> IndexingOps() { return kOps; }

}  // namespace foldc
