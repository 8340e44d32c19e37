#include "compiler/ops/movement.h"

#include "codegen/ops/builder.h"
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

absl::Status Reshape(StageBuilder& builder) {
  return Move(builder, [&](const Exprs& index) {
    return Unflatten(Flatten(index, builder.output_shape()), builder.shape(0));
  });
}

absl::Status Transpose(StageBuilder& builder) {
  FOLDC_ASSIGN_OR_RETURN(const Ints permutation, ReadTranspose(builder.operands()));
  return Move(builder, [&](const Exprs& index) { return Untransposed(index, permutation); });
}

absl::Status ShuffleBlocks(StageBuilder& builder) {
  FOLDC_ASSIGN_OR_RETURN(const BlockShuffle view, ReadBlockShuffle(builder.operands()));
  return Move(builder, [&](const Exprs& index) {
    const Exprs moved = Unflatten(Flatten(index, FixedShape(view.output)),
                                  Permuted(FixedShape(view.split), view.permutation));
    return Unflatten(Flatten(Untransposed(moved, view.permutation), FixedShape(view.split)),
                     builder.shape(0));
  });
}

absl::Status Slice(StageBuilder& builder) {
  FOLDC_ASSIGN_OR_RETURN(const SliceView view, ReadSlice(builder.operands()));
  return Move(builder, [&](Exprs index) {
    for (size_t axis = 0; axis < index.size(); ++axis) {
      index[axis] = (index[axis] * view.steps[axis]) + view.starts[axis].Fixed();
    }
    return index;
  });
}

absl::Status Split(StageBuilder& builder) {
  FOLDC_ASSIGN_OR_RETURN(const SplitView view, ReadSplit(builder.operands()));
  int64_t start = 0;
  const auto shifted = [&](Exprs index) {
    index[view.axis] = index[view.axis] + start;
    return index;
  };
  for (int output = 0; output < std::ssize(view.sizes); ++output) {
    if (builder.has_output(output)) FOLDC_RETURN_IF_ERROR(Move(builder, shifted, output));
    start += view.sizes[output].Fixed();
  }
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
  const auto* given = builder.attributes().Find<Tensor>("value");
  if (given != nullptr && given->count() != 1) return Invalid("its value is not one element");
  const FieldId value =
      builder.Constant(given == nullptr ? MakeScalar(DType::kFloat32, 0) : given->Reshaped({}));
  builder.Map(builder.output(), [&](const Exprs&) { return builder.Load(value, {}); });
  return absl::OkStatus();
}

absl::Status Concat(StageBuilder& builder) {
  FOLDC_ASSIGN_OR_RETURN(const ConcatView view, ReadConcat(builder.operands()));
  ConcatStage concat{.axis = view.axis};
  for (const int part : view.parts) {
    if (Count(builder.shape(part)) > 0) concat.parts.push_back(builder.input(part));
  }
  builder.Add({.work = std::move(concat), .stores = {{.field = builder.output()}}});
  return absl::OkStatus();
}

absl::Status Pad(StageBuilder& builder) {
  FOLDC_ASSIGN_OR_RETURN(const PadView pad, ReadPad(builder.operands()));
  if (!AreNumbers(pad.begin) || !AreNumbers(pad.end))
    return builder.operands().KnownTensor(1).status();
  const Shape& input = builder.shape(0);
  if (pad.mode != PadView::Mode::kConstant) {
    return Move(builder, [&](Exprs index) {
      for (int axis = 0; axis < std::ssize(index); ++axis) {
        Ints table(builder.output_shape()[axis]);
        for (int64_t i = 0; i < std::ssize(table); ++i) table[i] = pad.Source(axis, i, input[axis]);
        index[axis] = builder.Lookup(table, {std::ssize(table)}, {index[axis]});
      }
      return index;
    });
  }
  builder.Map(builder.output(), [&](Exprs index) {
    for (size_t axis = 0; axis < index.size(); ++axis)
      index[axis] = index[axis] - pad.begin[axis].Fixed();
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
  const int64_t size = builder.shape(0)[axis];
  const bool known = builder.node().input(1)->constant() != nullptr;
  Ints positions;
  if (known) {
    FOLDC_ASSIGN_OR_RETURN(positions, builder.operands().KnownInts(1));
  }
  for (int64_t& position : positions) {
    if (position < -size || position >= size) {
      return Invalid("index ", position, " is outside an axis of size ", size);
    }
    if (position < 0) position += size;
  }
  if (positions.size() == 1 && builder.node().input(0)->uses().size() > kMaxLiteralSteps) {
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
    const Expr position = known ? builder.Lookup(positions, builder.shape(1), at)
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
