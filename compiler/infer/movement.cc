// Rules for operators that move elements, among them those of shape tensors.
#include "compiler/ops/movement.h"

#include <algorithm>
#include <array>

#include "compiler/base/limits.h"
#include "compiler/infer/rules.h"

namespace foldc {
namespace {

// Exporters write "to the end" as 2^31-1 or more, or as 10^9; no symbolic size is taken to reach
// it.
constexpr int64_t kPastAnyEnd = 1'000'000'000;

// An element that is surely a size, or else unknown.
Dim AsSize(const Dim& element) {
  return element.is_number() || element.SurelyAtLeast(0) ? element : Dim();
}

absl::Status KeepElements(const Node& node, Types& outputs) {
  outputs[0].elements = InputElements(node, 0);
  return absl::OkStatus();
}

absl::Status InferIdentity(const Node& node, Types& outputs) {
  outputs[0] = InputType(node, 0);
  return KeepElements(node, outputs);
}

absl::Status InferShape(const Node& node, Types& outputs) {
  outputs[0] = Type::OfTensor(DType::kInt64, Dims(1));
  const std::optional<Dims>& dims = InputType(node, 0).dims;
  if (!dims) return absl::OkStatus();
  FOLDC_ASSIGN_OR_RETURN(const AxisRange range, ReadShapeRange(node));
  outputs[0].elements =
      Dims(dims->begin() + range.begin, dims->begin() + std::max(range.begin, range.end));
  outputs[0].dims = Dims{std::ssize(*outputs[0].elements)};
  return absl::OkStatus();
}

absl::Status InferSize(const Node& node, Types& outputs) {
  outputs[0] = Type::OfShape(DType::kInt64, {});
  if (const auto& dims = InputType(node, 0).dims) outputs[0].elements = Dims{ProductOf(*dims)};
  return absl::OkStatus();
}

absl::Status InferGather(const Node& node, Types& outputs) {
  const std::optional<Dims> data = InputElements(node, 0);
  std::optional<Dims> picked = InputElements(node, 1);
  if (!data || !picked || InputType(node, 0).rank() != 1) return absl::OkStatus();
  for (Dim& element : *picked) {
    const int64_t index = element.number() + (element.number() < 0 ? std::ssize(*data) : 0);
    element =
        element.is_number() && index >= 0 && index < std::ssize(*data) ? (*data)[index] : Dim();
  }
  outputs[0].elements = std::move(picked);
  return absl::OkStatus();
}

absl::Status InferConcat(const Node& node, Types& outputs) {
  const ValueSpan parts =
      node.inputs().first(std::max(node.num_inputs() - (IsConcatV2(node) ? 1 : 0), 0));
  if (parts.empty() || std::ranges::count(node.inputs(), nullptr) > 0)
    return Invalid("it lacks an input");
  outputs[0] = Type::OfTensor(parts[0]->dtype());
  const absl::StatusOr<ConcatView> view = ReadConcat(node);
  if (view.ok()) return InferConcatenation(parts, view->axis, outputs[0]);
  if (!IsDeclined(view.status())) return view.status();
  if (parts[0]->rank() > 1) outputs[0].dims = Dims(parts[0]->rank());
  return absl::OkStatus();
}

// Divides out the sizes that both sides share first: they need not be polynomials' factors.
Dim RemainingSize(Dims input, const Dims& others) {
  Dim divisor = 1;
  for (const Dim& size : others) {
    const auto twin =
        std::ranges::find_if(input, [&](const Dim& dim) { return dim.SurelyEquals(size); });
    if (twin != input.end() && !size.Is(0)) {
      input.erase(twin);
    } else {
      divisor = divisor * size;
    }
  }
  const Dim total = ProductOf(input);
  if (const std::optional<Dim> exact = total.ExactlyDividedBy(divisor)) return *exact;
  return divisor.number() > 0 && total.is_symbolic() ? total.FloorDividedBy(divisor.number())
                                                     : Dim();
}

absl::Status InferReshape(const Node& node, Types& outputs) {
  const Type& input = InputType(node, 0);
  outputs[0] = Type::OfTensor(input.dtype);
  std::optional<Dims> target = InputSizes(node, 1);
  if (!target) return absl::OkStatus();
  const absl::StatusOr<Shape> shape = ReadReshape(node);
  if (shape.ok()) {
    outputs[0].dims = Dims(shape->begin(), shape->end());
    return KeepElements(node, outputs);
  }
  if (!IsDeclined(shape.status())) return shape.status();
  const bool copies_zero = node.attributes().Int("allowzero", 0) == 0;
  for (int axis = 0; axis < std::ssize(*target); ++axis) {
    Dim& size = (*target)[axis];
    if (size.Is(0) && copies_zero) {
      size = input.dim(axis);
    } else if (!size.SurelyAtLeast(0)) {
      size = Dim();
    }
  }
  if (input.dims && std::ranges::count_if(*target, &Dim::is_unknown) == 1) {
    Dims others = *target;
    std::erase_if(others, [](const Dim& size) { return size.is_unknown(); });
    *std::ranges::find_if(*target, &Dim::is_unknown) = RemainingSize(*input.dims, others);
  }
  outputs[0].dims = std::move(target);
  return KeepElements(node, outputs);
}

absl::Status InferFlatten(const Node& node, Types& outputs) {
  const std::optional<Dims>& dims = InputType(node, 0).dims;
  outputs[0].dims = Dims(2);
  if (!dims) return absl::OkStatus();
  int64_t axis = node.attributes().Int("axis", 1);
  if (axis < 0) axis += std::ssize(*dims);
  if (axis < 0 || axis > std::ssize(*dims)) return Invalid("its axis is outside its input's rank");
  const absl::Span<const Dim> all = *dims;
  outputs[0].dims = Dims{ProductOf(all.first(axis)), ProductOf(all.subspan(axis))};
  return KeepElements(node, outputs);
}

absl::Status InferSqueeze(const Node& node, Types& outputs) {
  const Type& input = InputType(node, 0);
  outputs[0] = Type::OfTensor(input.dtype);
  if (!input.dims) return absl::OkStatus();
  FOLDC_ASSIGN_OR_RETURN(const Ints axes,
                         node.Is("Squeeze") ? ReadSqueeze(node) : ReadUnsqueeze(node));
  Dims dims = *input.dims;
  for (size_t i = 0; i < axes.size(); ++i) {
    if (node.Is("Squeeze")) {
      dims.erase(dims.begin() + axes[axes.size() - 1 - i]);
    } else {
      dims.insert(dims.begin() + axes[i], Dim(1));
    }
  }
  outputs[0].dims = std::move(dims);
  return KeepElements(node, outputs);
}

// Where a forward slice's start or end lies on an axis of `size`.
Dim Position(const Dim& index, const Dim& size) {
  if (index.is_number() && !size.is_number()) {
    if (index.number() >= kPastAnyEnd) return size;
    if (index.number() <= -kPastAnyEnd) return 0;
  }
  if (index.SurelyAtLeast(0)) return Dim::Min(index, size);
  return (-1 - index).SurelyAtLeast(0) ? size - Dim::Min(0 - index, size) : Dim();
}

// Of a forward slice, on an axis of any size.
bool TakesNothing(int64_t start, int64_t end) {
  return end == 0 || (start >= end && (start < 0 || end > 0));
}

Dim SliceSize(const Dim& start, const Dim& end, const Dim& step, const Dim& size) {
  if (!step.is_number() || step.Is(0)) return {};
  if (start.is_number() && end.is_number() && size.is_number()) {
    return ClampSlice({.start = start.number(), .end = end.number(), .step = step.number()},
                      size.number())
        .size;
  }
  if (step.number() < 0) {
    const bool reverses = step.Is(-1) && (start.Is(-1) || start.number() >= kPastAnyEnd) &&
                          end.number() <= -kPastAnyEnd;
    return reverses ? size : Dim();
  }
  if (start.is_number() && end.is_number() && TakesNothing(start.number(), end.number())) return 0;
  const Dim length = Dim::Max(Position(end, size) - Position(start, size), 0);
  return (length + (step - 1)).FloorDividedBy(step.number());
}

struct SliceOperands {
  Dims starts;
  Dims ends;
  Dims axes;
  Dims steps;
};

std::optional<SliceOperands> ReadSymbolicSlice(const Node& node) {
  const auto read = [&](int index, std::string_view attribute) -> std::optional<Dims> {
    if (node.opset() >= 10) return node.input(index) == nullptr ? Dims() : InputSizes(node, index);
    const Ints values = node.attributes().IntList(attribute);
    return Dims(values.begin(), values.end());
  };
  const std::array lists = {read(1, "starts"), read(2, "ends"), read(3, "axes"), read(4, "steps")};
  if (!lists[0] || !lists[1] || !lists[2] || !lists[3]) return std::nullopt;
  SliceOperands slice = {*lists[0], *lists[1], *lists[2], *lists[3]};
  const size_t count = slice.starts.size();
  if (slice.steps.empty()) slice.steps.assign(count, 1);
  if (slice.axes.empty()) {
    for (int axis = 0; axis < std::ssize(slice.starts); ++axis) slice.axes.emplace_back(axis);
  }
  const bool usable = slice.ends.size() == count && slice.axes.size() == count &&
                      slice.steps.size() == count &&
                      std::ranges::all_of(slice.axes, &Dim::is_number);
  return usable ? std::optional(std::move(slice)) : std::nullopt;
}

absl::Status InferSlice(const Node& node, Types& outputs) {
  const Type& input = InputType(node, 0);
  outputs[0] = Type::OfTensor(input.dtype);
  if (!input.dims) return absl::OkStatus();
  const absl::StatusOr<SliceView> view = ReadSlice(node);
  if (!view.ok() && !IsDeclined(view.status())) return view.status();
  const std::optional<SliceOperands> slice = ReadSymbolicSlice(node);
  Dims& dims = outputs[0].dims.emplace(slice ? *input.dims : Dims(input.rank()));
  for (size_t i = 0; slice && i < slice->axes.size(); ++i) {
    FOLDC_ASSIGN_OR_RETURN(const int axis, NormalizeAxis(slice->axes[i].number(), input.rank()));
    dims[axis] = SliceSize(slice->starts[i], slice->ends[i], slice->steps[i], input.dim(axis));
  }
  const std::optional<Dims> elements = InputElements(node, 0);
  if (elements && view.ok() && input.rank() == 1) {
    const SliceAxis& axis = view->axes[0];
    Dims& picked = outputs[0].elements.emplace();
    for (int64_t i = 0; i < axis.size; ++i)
      picked.push_back((*elements)[axis.start + (i * axis.step)]);
  }
  return absl::OkStatus();
}

absl::Status InferSplit(const Node& node, Types& outputs) {
  const Type& input = InputType(node, 0);
  if (!input.dims) return absl::OkStatus();
  FOLDC_ASSIGN_OR_RETURN(const int axis,
                         NormalizeAxis(node.attributes().Int("axis", 0), input.rank()));
  std::optional<Dims> sizes = InputElements(node, 1);
  if (const absl::StatusOr<SplitView> view = ReadSplit(node); view.ok()) {
    sizes = Dims(view->sizes.begin(), view->sizes.end());
  }
  if (!sizes || sizes->size() != outputs.size()) sizes = Dims(outputs.size());
  const std::optional<Dims> elements = input.rank() == 1 ? InputElements(node, 0) : std::nullopt;
  Dim begin = 0;
  for (size_t i = 0; i < outputs.size(); ++i) {
    outputs[i].dims = input.dims;
    (*outputs[i].dims)[axis] = AsSize((*sizes)[i]);
    const Dim end = begin + (*sizes)[i];
    if (elements && begin.number() >= 0 && end.number() >= begin.number() &&
        end.number() <= std::ssize(*elements)) {
      outputs[i].elements =
          Dims(elements->begin() + begin.number(), elements->begin() + end.number());
    }
    begin = end;
  }
  return absl::OkStatus();
}

absl::Status InferExpand(const Node& node, Types& outputs) {
  std::optional<Dims> target = InputSizes(node, 1);
  if (target) std::ranges::transform(*target, target->begin(), AsSize);
  FOLDC_ASSIGN_OR_RETURN(outputs[0].dims, BroadcastDims(InputType(node, 0).dims, target));
  return KeepElements(node, outputs);
}

absl::Status InferConstantOfShape(const Node& node, Types& outputs) {
  outputs[0].dims = InputSizes(node, 0);
  if (outputs[0].dims) std::ranges::transform(*outputs[0].dims, outputs[0].dims->begin(), AsSize);
  return absl::OkStatus();
}

absl::Status InferTile(const Node& node, Types& outputs) {
  const Type& input = InputType(node, 0);
  std::optional<Dims> dims = InputSizes(node, 1);
  if (!dims || std::ssize(*dims) != input.rank()) return absl::OkStatus();
  for (int axis = 0; axis < input.rank(); ++axis)
    (*dims)[axis] = AsSize((*dims)[axis]) * input.dim(axis);
  outputs[0].dims = std::move(dims);
  return absl::OkStatus();
}

absl::Status InferPad(const Node& node, Types& outputs) {
  const Type& input = InputType(node, 0);
  if (!input.dims) return absl::OkStatus();
  std::optional<Dims> pads = node.input(3) == nullptr ? InputElements(node, 1) : std::nullopt;
  if (const absl::StatusOr<PadView> view = ReadPad(node); view.ok()) {
    pads = Dims(view->begin.begin(), view->begin.end());
    pads->insert(pads->end(), view->end.begin(), view->end.end());
  }
  Dims& dims = outputs[0].dims.emplace(input.rank());
  for (int axis = 0; pads && pads->size() == 2 * dims.size() && axis < input.rank(); ++axis) {
    dims[axis] = input.dim(axis) + (*pads)[axis] + (*pads)[axis + input.rank()];
  }
  return absl::OkStatus();
}

constexpr auto kRules = std::to_array<Rule>({
    {"Identity", InferIdentity, true},
    {"Shape", InferShape, true},
    {"Size", InferSize, true},
    {"Gather", InferGather},
    {"Concat ConcatV2", InferConcat, true},
    {"Reshape", InferReshape, true},
    {"Flatten", InferFlatten},
    {"Squeeze Unsqueeze", InferSqueeze, true},
    {"Slice", InferSlice, true},
    {"Split", InferSplit},
    {"Expand", InferExpand},
    {"ConstantOfShape", InferConstantOfShape},
    {"Tile", InferTile},
    {"Pad", InferPad},
});

}  // namespace

absl::Span<const Rule> MovementRules() { return kRules; }

absl::Status InferConcatenation(ValueSpan parts, int64_t axis, Type& output) {
  int rank = -1;
  for (const Value* part : parts) rank = std::max(rank, part->rank());
  if (rank < 0) return absl::OkStatus();
  FOLDC_ASSIGN_OR_RETURN(const int joined, NormalizeAxis(axis, rank));
  Dims dims(rank);
  dims[joined] = 0;
  std::optional<Dims> elements = rank == 1 ? std::optional(Dims()) : std::nullopt;
  for (const Value* part : parts) {
    const Type& type = part->type();
    if (output.dtype == DType::kUndefined) output.dtype = type.dtype;
    if (type.rank() == 1 && type.dim(0).Is(0)) continue;
    for (int i = 0; i < rank; ++i) {
      if (i == joined) {
        dims[i] = dims[i] + type.dim(i);
      } else if (dims[i].is_unknown() || (type.dim(i).is_number() && dims[i].is_symbolic())) {
        dims[i] = type.dim(i);
      }
    }
    if (!dims[joined].is_number() || dims[joined].number() > kMaxKnownElements) elements.reset();
    if (elements) {
      const Dims more = KnownElements(*part).value_or(Dims(type.dim(0).number()));
      elements->insert(elements->end(), more.begin(), more.end());
    }
  }
  output.dims = std::move(dims);
  output.elements = std::move(elements);
  return absl::OkStatus();
}

}  // namespace foldc
