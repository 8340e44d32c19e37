#include "compiler/ops/movement.h"

#include "codegen/ops/builder.h"
#include "compiler/ops/settings.h"
#include "compiler/tensor/elements.h"

namespace foldc {
namespace {

// Output element `index` is element source(index) of the first input.
absl::Status Move(StageBuilder& builder, absl::FunctionRef<Exprs(Exprs)> source, int output = 0) {
  builder.Map(builder.output(output),
              [&](const Exprs& index) { return builder.In(0, source(index)); });
  return absl::OkStatus();
}

Exprs Untransposed(ExprSpan index, IntSpan permutation) {
  Exprs source(index.size());
  for (size_t axis = 0; axis < index.size(); ++axis) source[permutation[axis]] = index[axis];
  return source;
}

// Free axes that stay as they are at either end take no part, so nothing has to cancel for them.
Exprs Reshaped(ExprSpan index, DimSpan from, DimSpan to) {
  const bool is_free = !AreNumbers(from) && !to.empty();
  if (is_free && from.back() == to.back()) {
    Exprs result = Reshaped(index.first(index.size() - 1), from.first(from.size() - 1),
                            to.first(to.size() - 1));
    result.push_back(index.back());
    return result;
  }
  if (is_free && from[0] == to[0]) {
    Exprs result = Reshaped(index.subspan(1), from.subspan(1), to.subspan(1));
    result.insert(result.begin(), index[0]);
    return result;
  }
  return Unflatten(Flatten(index, from), to);
}

absl::Status Reshape(StageBuilder& builder) {
  builder.RequireEqual(Count(builder.shape(0)), Count(builder.output_shape()),
                       "it reshapes {} elements to {}");
  return Move(builder, [&](const Exprs& index) {
    return Reshaped(index, builder.output_shape(), builder.shape(0));
  });
}

absl::Status Transpose(StageBuilder& builder) {
  FOLDC_ASSIGN_OR_RETURN(const Ints permutation, ReadTranspose(builder.operands()));
  return Move(builder, [&](const Exprs& index) { return Untransposed(index, permutation); });
}

absl::Status ShuffleBlocks(StageBuilder& builder) {
  FOLDC_ASSIGN_OR_RETURN(const BlockShuffle view, ReadBlockShuffle(builder.operands()));
  builder.RequireEqual(Count(builder.shape(0)), Count(view.output),
                       "its {} elements make whole blocks of only {}");
  return Move(builder, [&](const Exprs& index) {
    const Exprs moved =
        Unflatten(Flatten(index, view.output), Permuted(view.split, view.permutation));
    return Unflatten(Flatten(Untransposed(moved, view.permutation), view.split), builder.shape(0));
  });
}

absl::Status Slice(StageBuilder& builder) {
  FOLDC_ASSIGN_OR_RETURN(const SliceView view, ReadSlice(builder.operands()));
  return Move(builder, [&](Exprs index) {
    for (size_t axis = 0; axis < index.size(); ++axis) {
      index[axis] = (index[axis] * view.steps[axis]) + view.starts[axis];
    }
    return index;
  });
}

absl::Status Split(StageBuilder& builder) {
  FOLDC_ASSIGN_OR_RETURN(const SplitView view, ReadSplit(builder.operands()));
  Dim start = 0;
  const auto shifted = [&](Exprs index) {
    index[view.axis] = index[view.axis] + start;
    return index;
  };
  for (int output = 0; output < std::ssize(view.sizes); ++output) {
    if (builder.has_output(output)) FOLDC_RETURN_IF_ERROR(Move(builder, shifted, output));
    start = start + view.sizes[output];
  }
  builder.RequireEqual(start, builder.shape(0)[view.axis],
                       "its parts add up to {}, and its input has {}");
  return absl::OkStatus();
}

absl::Status Expand(StageBuilder& builder) {
  builder.Map(builder.output(), [&](const Exprs& index) { return builder.Broadcast(0, index); });
  return absl::OkStatus();
}

absl::Status Tile(StageBuilder& builder) {
  return Move(builder, [&](Exprs index) {
    for (size_t axis = 0; axis < index.size(); ++axis) {
      index[axis] = index[axis] % builder.shape(0)[axis];
    }
    return index;
  });
}

absl::Status ConstantOfShape(StageBuilder& builder) {
  FOLDC_ASSIGN_OR_RETURN(const Tensor fill, ReadFillValue(builder.operands()));
  const FieldId value = builder.Constant(fill);
  builder.Map(builder.output(), [&](const Exprs&) { return builder.Load(value, {}); });
  return absl::OkStatus();
}

absl::Status Concat(StageBuilder& builder) {
  FOLDC_ASSIGN_OR_RETURN(const ConcatView view, ReadConcat(builder.operands()));
  ConcatStage concat{.axis = view.axis};
  for (const int part : view.parts) {
    Dims expected = builder.shape(part);
    if (Count(expected).Is(0)) continue;
    concat.parts.push_back(builder.input(part));
    expected[view.axis] = builder.output_shape()[view.axis];
    builder.RequireEqual(expected, builder.output_shape(),
                         "its parts have sizes {} and {} on an axis that it does not join");
  }
  builder.Add({.work = std::move(concat), .stores = {{.field = builder.output()}}});
  return absl::OkStatus();
}

// The input position that `position` of the output reads, unless the pads are constant.
Expr PadSource(const PadView& pad, int axis, const Dim& size, Expr position) {
  const Dim first = Dim::Max(0 - pad.begin[axis], 0);
  const Dim kept = pad.Kept(axis, size);
  const Expr offset = position - pad.begin[axis] - first;
  if (pad.mode == PadView::Mode::kEdge || InBounds({offset}, {kept}) == 1)
    return first + Clamp(offset, 0, kept - 1);
  if (pad.mode == PadView::Mode::kWrap) return first + (offset % kept);
  const Dim period = Dim::Max((kept - 1) * 2, 1);
  const Expr phase = offset % period;
  return first + Clamp(Select(Below(phase, kept), phase, period - phase), 0, kept - 1);
}

absl::Status Pad(StageBuilder& builder) {
  FOLDC_ASSIGN_OR_RETURN(const PadView pad, ReadPad(builder.operands()));
  const Dims& input = builder.shape(0);
  if (pad.mode != PadView::Mode::kConstant) {
    return Move(builder, [&](Exprs index) {
      for (int axis = 0; axis < std::ssize(index); ++axis) {
        builder.RequireSource(Dim::Max(pad.Kept(axis, input[axis]), 0));
        index[axis] = PadSource(pad, axis, input[axis], index[axis]);
      }
      return index;
    });
  }
  builder.Map(builder.output(), [&](Exprs index) {
    for (size_t axis = 0; axis < index.size(); ++axis) index[axis] = index[axis] - pad.begin[axis];
    const Expr fill = pad.value ? builder.Load(builder.Constant(pad.value->Reshaped({})), {})
                                : builder.Broadcast(2, {});
    const Expr element = builder.In(0, index);
    return fill == Zero(fill->type) ? element : Select(InBounds(index, input), element, fill);
  });
  return absl::OkStatus();
}

// The steps of an unrolled loop each take one slice of a tensor. Past this many they read which one
// from memory, and so share their kernels.
constexpr size_t kMaxLiteralSteps = 16;

absl::Status Gather(StageBuilder& builder) {
  FOLDC_ASSIGN_OR_RETURN(const int axis, builder.operands().Axis(0));
  const Dim& size = builder.shape(0)[axis];
  builder.RequireSource(size);
  bool known = builder.node().input(1)->constant() != nullptr;
  Ints positions;
  if (known) {
    FOLDC_ASSIGN_OR_RETURN(positions, builder.operands().KnownInts(1));
  }
  Dim origin = 0;  // Of the positions.
  if (!positions.empty()) {
    const auto [least, greatest] = std::ranges::minmax(positions);
    const int64_t needed = std::max(greatest, -(least + 1));
    if (size.is_number() && needed >= size.Fixed())
      return Invalid("index ", needed == greatest ? greatest : least,
                     " is outside an axis of size ", size.Fixed());
    builder.Require(size - 1 - needed, "its indices pass an axis of size {}", {size});
    if (size.is_number()) {
      for (int64_t& position : positions) position += position < 0 ? size.Fixed() : 0;
    } else if (least < 0) {
      origin = size;
      known = greatest < 0;
    }
  }
  if (positions.size() == 1 && origin.Is(0) &&
      builder.node().input(0)->uses().size() > kMaxLiteralSteps) {
    return Move(builder, [&](Exprs index) {
      const auto begin = index.begin() + axis;
      index.insert(index.erase(begin, begin + std::ssize(builder.shape(1))),
                   ToIndex(builder.InMemory(positions[0]), 0, size - 1));
      return index;
    });
  }
  return Move(builder, [&](Exprs index) {
    const auto begin = index.begin() + axis;
    const auto end = begin + std::ssize(builder.shape(1));
    const Exprs at(begin, end);
    const Expr position = known
                              ? origin + builder.Lookup(positions, FixedShape(builder.shape(1)), at)
                              : WrappedIndex(builder.In(1, at), size);
    index.insert(index.erase(begin, end), position);
    return index;
  });
}

constexpr auto kOps = std::to_array<OpStages>({
    {"Concat", Concat, true},
    {"ConstantOfShape", ConstantOfShape, true},
    {"DepthToSpace SpaceToDepth", ShuffleBlocks, true},
    {"Expand", Expand, true},
    {"Flatten Identity Reshape Squeeze Unsqueeze", Reshape, true},
    {"Gather", Gather, true},
    {"Pad", Pad, true},
    {"Slice", Slice, true},
    {"Split", Split, true},
    {"Tile", Tile, true},
    {"Transpose", Transpose, true},
});

}  // namespace

absl::Span<const OpStages> MovementOps() { return kOps; }

}  // namespace foldc
