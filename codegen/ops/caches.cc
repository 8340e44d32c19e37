// Operators that put new rows in a cache. One stage carries the old ones over, and goes if the
// cache is updated in place; the other writes the new ones.
#include <array>

#include "codegen/ops/builder.h"

namespace foldc {
namespace {

// Input 1 goes in input 0 from `start` on, which is a function of the first axis.
struct Insertion {
  int axis = 0;
  absl::FunctionRef<Expr(Expr batch)> start;
  bool wraps = false;
  bool ends_cache = false;  // Zeros follow the new rows.
};

void Insert(StageBuilder& builder, const Insertion& insertion) {
  const int axis = insertion.axis;
  const Dim& size = builder.output_shape()[axis];
  const auto wrapped = [&](Expr position) { return insertion.wraps ? position % size : position; };
  Dims expected = builder.output_shape();
  for (const int input : {0, 1}) {
    expected[axis] = builder.shape(input)[axis];
    builder.RequireEqual(builder.shape(input), expected,
                         "its cache and its new rows have sizes {} and {} on one axis");
  }
  const Dim& length = builder.shape(1)[axis];
  builder.RequireAtLeast(size, length, "its cache of {} rows cannot take {} new ones");

  const Exprs all = AxesOf(builder.output_shape());
  const Expr row = wrapped(all[axis] - insertion.start(all[0]));
  const Expr is_held = insertion.ends_cache ? Below(row, 0) : Expr(1);
  builder.Add({.work = MapStage{all},
               .stores = {{.field = builder.output(),
                           .index = all,
                           .value = Select(is_held, builder.In(0, all), Zero(builder.dtype(0))),
                           .guard = Below(InBounds({row}, {length}), 1),
                           .carries_over = builder.input(0),
                           .grows_along = size == builder.shape(0)[axis] ? -1 : axis}}});
  if (Count(builder.shape(1)).Is(0)) return;
  const Exprs fresh = AxesOf(builder.shape(1));
  builder.Add(
      {.work = MapStage{fresh},
       .stores = {{.field = builder.output(),
                   .index = With(fresh, axis, wrapped(insertion.start(fresh[0]) + fresh[axis])),
                   .value = builder.In(1, fresh)}}});
}

absl::Status CheckRows(const StageBuilder& builder) {
  if (builder.shape(0).size() != builder.shape(1).size() ||
      (builder.has(2) && builder.shape(2).size() != 1)) {
    return Invalid("its new rows or their positions do not fit cache ",
                   ShapeText(builder.shape(0)));
  }
  if (builder.has(2)) {
    builder.RequireEqual(builder.shape(2)[0], builder.shape(1)[0],
                         "it has {} positions for {} sequences");
  }
  return absl::OkStatus();
}

absl::Status TensorScatter(StageBuilder& builder) {
  FOLDC_ASSIGN_OR_RETURN(const int axis, builder.operands().Axis(-2));
  if (axis == 0) return Invalid("its axis is that of the batch");
  FOLDC_RETURN_IF_ERROR(CheckRows(builder));
  const bool wraps = builder.attributes().String("mode", "linear") == "circular";
  const Dim& size = builder.shape(0)[axis];
  const auto start = [&](Expr batch) -> Expr {
    if (!builder.has(2)) return 0;
    const Expr given = builder.In(2, {batch});
    return ToIndex(wraps ? Apply(Op::kRemainder, {given, size}) : given, 0 - size, size);
  };
  Insert(builder, {.axis = axis, .start = start, .wraps = wraps});
  return absl::OkStatus();
}

absl::Status WriteRows(StageBuilder& builder) {
  constexpr int kPositionAxis = 2;
  FOLDC_RETURN_IF_ERROR(CheckRows(builder));
  const auto start = [&](Expr batch) {
    return ToIndex(builder.In(2, {batch}), 0, builder.output_shape()[kPositionAxis]);
  };
  Insert(builder, {.axis = kPositionAxis, .start = start, .ends_cache = true});
  return absl::OkStatus();
}

constexpr auto kOps = std::to_array<OpStages>({
    {"TensorScatter", TensorScatter, true},
    {"foldc.WriteRows", WriteRows},
});

}  // namespace

absl::Span<const OpStages> CacheOps() { return kOps; }

}  // namespace foldc
