// Rules for operators that move elements. Their views give the shapes; these add what is known of
// the elements of shape tensors.
#include "compiler/ops/movement.h"

#include <algorithm>
#include <array>

#include "compiler/base/limits.h"
#include "compiler/infer/rules.h"

namespace foldc {
namespace {

// Sets each element of a small integer `output` from its index.
void SetElements(Type& output, absl::FunctionRef<Dim(Ints index)> element_at) {
  const std::optional<Shape> shape = output.StaticShape();
  if (!shape || CheckedCount(*shape).value_or(INT64_MAX) > kMaxKnownElements ||
      !(IsInteger(output.dtype) || output.dtype == DType::kBool)) {
    return;
  }
  const Ints strides = DenseStrides(*shape);
  Dims elements(Count(*shape));
  for (int64_t i = 0; i < std::ssize(elements); ++i) {
    Ints index = *shape;
    for (size_t axis = 0; axis < index.size(); ++axis)
      index[axis] = i / strides[axis] % index[axis];
    elements[i] = element_at(std::move(index));
  }
  output.elements = std::move(elements);
}

// Unknown outside the input.
Dim ElementAt(const Operands& operands, int input, IntSpan index) {
  const std::optional<Dims> elements = operands.elements(input);
  if (!elements) return {};
  int64_t position = 0;
  for (int axis = 0; axis < std::ssize(index); ++axis) {
    const int64_t size = operands.dim(input, axis).number();
    if (index[axis] < 0 || index[axis] >= size) return {};
    position = (position * size) + index[axis];
  }
  return (*elements)[position];
}

// Each element of `output` is the first input's at the index that `to_source` turns its own into.
absl::Status MoveElements(const Node& node, Type& output,
                          absl::FunctionRef<void(Ints&)> to_source) {
  if (!InputElements(node, 0)) return absl::OkStatus();
  SetElements(output, [&](Ints index) {
    to_source(index);
    return ElementAt(node, 0, index);
  });
  return absl::OkStatus();
}

absl::Status InferIdentity(const Node& node, Types& outputs) {
  outputs[0] = InputType(node, 0);
  outputs[0].elements = InputElements(node, 0);
  return absl::OkStatus();
}

// Each element is a symbol of its own, which stays when the node is inferred again.
absl::Status InferReadSizes(const Node& node, Types& outputs) {
  const std::optional<Dims> earlier = std::move(outputs[0].elements);
  outputs[0] = Type::OfTensor(DType::kInt64, InputType(node, 0).dims);
  SetElements(outputs[0], [](const Ints& /*index*/) { return Dim::Fresh(); });
  if (earlier) outputs[0].elements = earlier;
  return absl::OkStatus();
}

absl::Status InferShape(const Node& node, Types& outputs) {
  outputs[0] = Type::OfTensor(DType::kInt64, Dims(1));
  FOLDC_ASSIGN_OR_RETURN(const Dims dims, Operands(node).KnownDims(0));
  FOLDC_ASSIGN_OR_RETURN(const AxisRange range, ReadShapeRange(node));
  outputs[0].elements = Dims(dims.begin() + range.begin, dims.begin() + range.end);
  outputs[0].dims = Dims{range.end - range.begin};
  return absl::OkStatus();
}

absl::Status InferSize(const Node& node, Types& outputs) {
  outputs[0] = Type::OfShape(DType::kInt64, {});
  FOLDC_ASSIGN_OR_RETURN(const Dims dims, Operands(node).KnownDims(0));
  outputs[0].elements = Dims{Count(dims)};
  return absl::OkStatus();
}

absl::Status InferGather(const Node& node, Types& outputs) {
  if (!InputElements(node, 0) || !InputElements(node, 1)) return absl::OkStatus();
  const Operands operands(node);
  FOLDC_ASSIGN_OR_RETURN(const int axis, operands.Axis(0));
  return MoveElements(node, outputs[0], [&](Ints& index) {
    const Dim picked = ElementAt(node, 1, IntSpan(index).subspan(axis, operands.rank(1)));
    index.erase(index.begin() + axis, index.begin() + axis + operands.rank(1));
    index.insert(index.begin() + axis,
                 (IsNegative(picked) ? picked + operands.dim(0, axis) : picked).number());
  });
}

absl::Status InferConcat(const Node& node, Types& outputs) {
  if (node.num_inputs() == 0 || std::ranges::count(node.inputs(), nullptr) > 0)
    return Invalid("it lacks an input");
  const Operands operands(node);
  outputs[0] = Type::OfTensor(operands.dtype(0));
  if (operands.rank(0) > 1) outputs[0].dims = Dims(operands.rank(0));
  FOLDC_ASSIGN_OR_RETURN(const ConcatView view, ReadConcat(node));
  for (int i = 0; i < view.num_parts && outputs[0].dtype == DType::kUndefined; ++i)
    outputs[0].dtype = operands.dtype(i);
  outputs[0].dims = view.output;
  SetElements(outputs[0], [&](Ints index) {
    for (const int part : view.parts) {
      const int64_t size = operands.dim(part, view.axis).number();
      if (index[view.axis] < size) return ElementAt(node, part, index);
      index[view.axis] -= size;
    }
    return Dim();
  });
  return absl::OkStatus();
}

absl::Status InferReshape(const Node& node, Types& outputs) {
  outputs[0] = Type::OfTensor(InputType(node, 0).dtype);
  if (node.Is("Flatten")) outputs[0].dims = Dims(2);
  if (node.Is("Reshape")) {
    FOLDC_ASSIGN_OR_RETURN(const Dims target, Operands(node).Sizes(1));
    outputs[0].dims = Dims(target.size());
  }
  FOLDC_ASSIGN_OR_RETURN(outputs[0].dims, ReadReshape(node));
  outputs[0].elements = InputElements(node, 0);
  return absl::OkStatus();
}

absl::Status InferTranspose(const Node& node, Types& outputs) {
  FOLDC_ASSIGN_OR_RETURN(const Ints permutation, ReadTranspose(node));
  return MoveElements(node, outputs[0], [&](Ints& index) {
    const Ints own = index;
    for (size_t axis = 0; axis < own.size(); ++axis) index[permutation[axis]] = own[axis];
  });
}

absl::Status InferSlice(const Node& node, Types& outputs) {
  const Type& input = InputType(node, 0);
  outputs[0] = Type::OfTensor(input.dtype);
  if (input.dims) outputs[0].dims = Dims(input.rank());
  FOLDC_ASSIGN_OR_RETURN(const SliceView view, ReadSlice(node));
  outputs[0].dims = view.output;
  if (!AreNumbers(view.starts)) return absl::OkStatus();
  return MoveElements(node, outputs[0], [&](Ints& index) {
    for (size_t axis = 0; axis < index.size(); ++axis)
      index[axis] = view.starts[axis].number() + (index[axis] * view.steps[axis]);
  });
}

absl::Status InferSplit(const Node& node, Types& outputs) {
  FOLDC_ASSIGN_OR_RETURN(const SplitView view, ReadSplit(node));
  Dim start = 0;
  for (size_t i = 0; i < outputs.size(); start = start + view.sizes[i++]) {
    outputs[i].dims = InputType(node, 0).dims;
    (*outputs[i].dims)[view.axis] = view.sizes[i];
    FOLDC_RETURN_IF_ERROR(MoveElements(node, outputs[i], [&](Ints& index) {
      index[view.axis] = (start + index[view.axis]).number();
    }));
  }
  return absl::OkStatus();
}

// Expand and Tile.
absl::Status InferRepeat(const Node& node, Types& outputs) {
  FOLDC_ASSIGN_OR_RETURN(outputs[0].dims, node.Is("Tile") ? ReadTile(node) : ReadExpand(node));
  const Type& input = InputType(node, 0);
  return MoveElements(node, outputs[0], [&](Ints& index) {
    index.erase(index.begin(), index.end() - input.rank());
    for (int axis = 0; axis < input.rank(); ++axis) index[axis] %= input.dim(axis).number();
  });
}

absl::Status InferConstantOfShape(const Node& node, Types& outputs) {
  FOLDC_ASSIGN_OR_RETURN(outputs[0].dims, Operands(node).Sizes(0));
  return absl::OkStatus();
}

absl::Status InferPad(const Node& node, Types& outputs) {
  FOLDC_ASSIGN_OR_RETURN(const Dims input, Operands(node).KnownDims(0));
  outputs[0].dims = Dims(input.size());
  FOLDC_ASSIGN_OR_RETURN(const PadView view, ReadPad(node));
  FOLDC_ASSIGN_OR_RETURN(outputs[0].dims, PaddedShape(view, input));
  return absl::OkStatus();
}

absl::Status InferBlockShuffle(const Node& node, Types& outputs) {
  FOLDC_ASSIGN_OR_RETURN(const BlockShuffle view, ReadBlockShuffle(node));
  outputs[0].dims = view.output;
  return absl::OkStatus();
}

constexpr auto kRules = std::to_array<Rule>({
    {"Identity", InferIdentity, true},
    {"foldc.ReadSizes", InferReadSizes, true},
    {"Shape", InferShape, true},
    {"Size", InferSize, true},
    {"Gather", InferGather},
    {"Concat ConcatV2", InferConcat, true},
    {"Reshape Flatten Squeeze Unsqueeze", InferReshape, true},
    {"Transpose", InferTranspose},
    {"Slice", InferSlice, true},
    {"Split", InferSplit},
    {"Expand Tile", InferRepeat},
    {"ConstantOfShape", InferConstantOfShape},
    {"Pad", InferPad},
    {"DepthToSpace SpaceToDepth", InferBlockShuffle},
});

}  // namespace

absl::Span<const Rule> MovementRules() { return kRules; }

}  // namespace foldc
