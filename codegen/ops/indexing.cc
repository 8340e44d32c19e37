// The Gather family, and other movement that data steers.
#include "compiler/ops/indexing.h"

#include <array>

#include "codegen/ops/builder.h"
#include "compiler/ops/settings.h"

namespace foldc {
namespace {

absl::Status GatherElements(StageBuilder& builder) {
  FOLDC_ASSIGN_OR_RETURN(const int axis, ReadElementsAxis(builder.operands()));
  builder.RequireSource(builder.shape(0)[axis]);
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
    builder.RequireSource(builder.shape(0)[view.batch_dims + k]);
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

absl::Status Trilu(StageBuilder& builder) {
  const Dims& shape = builder.shape(0);
  if (shape.size() < 2) return Invalid("its input has no matrices");
  const bool upper = ReadKeepsUpper(builder.operands());
  const Expr diagonal =
      builder.has(1) ? ToIndex(builder.Broadcast(1, {}), 0 - shape[shape.size() - 2], shape.back())
                     : Expr(0);
  builder.Map(builder.output(), [&](const Exprs& index) {
    const Expr offset = index.back() - index[index.size() - 2];
    return Select(upper ? AtLeast(offset, diagonal) : AtLeast(diagonal, offset),
                  builder.In(0, index), Zero(builder.dtype(0)));
  });
  return absl::OkStatus();
}

absl::Status ReverseSequence(StageBuilder& builder) {
  const int time = ReadTimeAxis(builder.operands());
  if (builder.shape(0).size() < 2 ||
      !MayEqual(builder.shape(1), Dims{builder.shape(0)[1 - time]})) {
    return Invalid("its lengths do not fit shape ", ShapeText(builder.shape(0)));
  }
  builder.RequireEqual(builder.shape(1)[0], builder.shape(0)[1 - time],
                       "it has {} lengths for {} sequences");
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
    {"Trilu", Trilu, true},
});

}  // namespace

absl::Span<const OpStages> IndexingOps() { return kOps; }

}  // namespace foldc
