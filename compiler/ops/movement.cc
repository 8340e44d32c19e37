#include "compiler/ops/movement.h"

#include <algorithm>
#include <numeric>
#include <string_view>

#include "compiler/base/status.h"

namespace foldc {
namespace {

absl::StatusOr<int64_t> ReadConcatAxis(const Operands& operands, int num_parts) {
  if (!IsConcatV2(operands.node())) {
    if (const auto* axis = operands.attributes().Find<int64_t>("axis")) return *axis;
    return Invalid("it has no attribute \"axis\"");
  }
  const DType type = operands.dtype(num_parts);
  if (type != DType::kUndefined && type != DType::kInt32 && type != DType::kInt64) {
    return Invalid("its last input, the axis, is ", type, " and not int32 or int64");
  }
  if (operands.has(num_parts) && operands.tensor(num_parts) == nullptr) {
    return WithRemedy(Declined("its axis ", Quoted(operands.node().input(num_parts)->name()),
                               " is not a constant"),
                      "give the input that it depends on a value with --input-value");
  }
  return operands.KnownInt(num_parts);
}

absl::Status CheckConcatTypes(const Operands& operands, int num_parts) {
  DType common = DType::kUndefined;
  for (int i = 0; i < num_parts; ++i) {
    if (!operands.has(i)) return Invalid("input ", i, " is missing");
    const DType type = operands.dtype(i);
    if (common == DType::kUndefined) common = type;
    if (type != DType::kUndefined && type != common) {
      return Invalid("input ", i, " is ", type, ", but earlier inputs are ", common);
    }
  }
  return absl::OkStatus();
}

// Converters leave these for lists that were empty, whatever the other parts' rank.
bool IsEmptyVector(const Operands& operands, int index) {
  return operands.rank(index) == 1 && operands.dim(index, 0) == 0;
}

absl::StatusOr<int> ConcatRank(const Operands& operands, int num_parts) {
  int undecided = -1;
  for (int i = 0; i < num_parts; ++i) {
    if (operands.rank(i) < 0) undecided = i;
    if (operands.rank(i) >= 0 && !IsEmptyVector(operands, i)) return operands.rank(i);
  }
  return operands.KnownRank(std::max(undecided, 0));
}

absl::Status AddConcatPart(const Operands& operands, int index, ConcatView& view) {
  const int rank = static_cast<int>(view.output.size());
  if (operands.rank(index) >= 0 && operands.rank(index) != rank) {
    return Invalid("input ", index, " has rank ", operands.rank(index), ", but others have rank ",
                   rank);
  }
  for (int axis = 0; axis < rank; ++axis) {
    const int64_t size = operands.dim(index, axis);
    int64_t& total = view.output[axis];
    if (axis == view.axis) {
      if (size < 0 || total < 0 || __builtin_add_overflow(total, size, &total)) total = -1;
    } else if (total < 0) {
      total = size;
    } else if (size >= 0 && size != total) {
      return Invalid("input ", index, " has size ", size, " on axis ", axis,
                     ", but earlier inputs have ", total, "; only axis ", view.axis, " may differ");
    }
  }
  if (operands.dim(index, view.axis) != 0) view.parts.push_back(index);
  return absl::OkStatus();
}

absl::StatusOr<Ints> SortedAxes(IntSpan axes, int64_t rank) {
  FOLDC_ASSIGN_OR_RETURN(Ints sorted, NormalizeAxes(axes, rank));
  std::ranges::sort(sorted);
  return sorted;
}

absl::StatusOr<Shape> ResolveTarget(const Operands& operands, const Shape& input) {
  FOLDC_ASSIGN_OR_RETURN(const Ints target, operands.KnownInts(1));
  const bool zero_copies = operands.attributes().Int("allowzero", 0) == 0;
  const auto mismatch = [&] {
    return Invalid("shape ", ShapeText(input), " cannot become ", ShapeText(target));
  };
  Shape shape = target;
  int64_t* inferred = nullptr;
  for (size_t i = 0; i < shape.size(); ++i) {
    if (shape[i] == 0 && zero_copies) {
      if (i >= input.size()) return mismatch();
      shape[i] = input[i];
    } else if (shape[i] == -1 && inferred == nullptr) {
      inferred = &shape[i];
      shape[i] = 1;
    }
  }
  const std::optional<int64_t> count = CheckedCount(shape);
  if (!count) return mismatch();
  if (inferred != nullptr) {
    if (*count == 0) return Declined("the -1 in ", ShapeText(target), " could be any size");
    *inferred = Count(input) / *count;
  }
  if (Count(shape) != Count(input)) return mismatch();
  return shape;
}

absl::StatusOr<Shape> Flattened(const Operands& operands, IntSpan input) {
  int64_t axis = operands.attributes().Int("axis", 1);
  if (axis != std::ssize(input)) {
    FOLDC_ASSIGN_OR_RETURN(axis, NormalizeAxis(axis, std::ssize(input)));
  }
  return Shape{Count(input.first(axis)), Count(input.subspan(axis))};
}

}  // namespace

absl::StatusOr<ConcatView> ReadConcat(const Operands& operands) {
  ConcatView view{.num_parts =
                      operands.node().num_inputs() - (IsConcatV2(operands.node()) ? 1 : 0)};
  if (view.num_parts < 1) return Invalid("it has nothing to concatenate");
  FOLDC_RETURN_IF_ERROR(CheckConcatTypes(operands, view.num_parts));
  FOLDC_ASSIGN_OR_RETURN(const int64_t axis, ReadConcatAxis(operands, view.num_parts));
  FOLDC_ASSIGN_OR_RETURN(const int rank, ConcatRank(operands, view.num_parts));
  FOLDC_ASSIGN_OR_RETURN(view.axis, NormalizeAxis(axis, rank));
  view.output.assign(rank, -1);
  view.output[view.axis] = 0;
  for (int i = 0; i < view.num_parts; ++i) {
    if (!IsEmptyVector(operands, i)) FOLDC_RETURN_IF_ERROR(AddConcatPart(operands, i, view));
  }
  return view;
}

absl::StatusOr<std::vector<SliceRange>> ReadSliceRanges(const Operands& operands) {
  FOLDC_ASSIGN_OR_RETURN(const Ints starts, operands.ListOf("starts", 1));
  FOLDC_ASSIGN_OR_RETURN(const Ints ends, operands.ListOf("ends", 2));
  FOLDC_ASSIGN_OR_RETURN(Ints axes, operands.ListOf("axes", 3));
  FOLDC_ASSIGN_OR_RETURN(Ints steps, operands.ListOf("steps", 4));
  if (axes.empty()) axes = AllAxes(std::ssize(starts));
  if (steps.empty()) steps.assign(starts.size(), 1);
  if (ends.size() != starts.size() || axes.size() != starts.size() ||
      steps.size() != starts.size()) {
    return Invalid("its starts, ends, axes and steps differ in length");
  }
  int rank = operands.rank(0);
  if (rank < 0) {
    constexpr int kAnyRank = 1024;
    if (std::ranges::any_of(axes, [](int64_t axis) { return axis < 0; })) {
      return operands.KnownRank(0).status();
    }
    rank = kAnyRank;
  }
  FOLDC_ASSIGN_OR_RETURN(axes, NormalizeAxes(axes, rank));
  std::vector<SliceRange> ranges;
  for (size_t i = 0; i < starts.size(); ++i) {
    if (steps[i] == 0) return Invalid("its step on axis ", axes[i], " is 0");
    ranges.push_back(
        {.axis = static_cast<int>(axes[i]), .start = starts[i], .end = ends[i], .step = steps[i]});
  }
  return ranges;
}

SliceAxis ClampSlice(const SliceRange& range, int64_t input_size) {
  if (input_size == 0) return {};
  const bool forward = range.step > 0;
  const auto clamp = [&](int64_t position, int64_t lowest) {
    return std::clamp(position < 0 ? position + input_size : position, lowest,
                      forward ? input_size : input_size - 1);
  };
  const int64_t start = clamp(range.start, 0);
  const int64_t end = clamp(range.end, forward ? 0 : -1);
  const int64_t step = std::clamp(range.step, -input_size, input_size);
  const int64_t distance = forward ? end - start : start - end;
  if (distance <= 0) return {};
  const int64_t size = CeilDiv(distance, std::abs(step));
  return {.start = start, .step = size == 1 ? 1 : step, .size = size};
}

absl::StatusOr<SliceView> ReadSlice(const Operands& operands) {
  SliceView view;
  FOLDC_ASSIGN_OR_RETURN(view.output, operands.KnownShape(0));
  FOLDC_ASSIGN_OR_RETURN(const std::vector<SliceRange> ranges, ReadSliceRanges(operands));
  for (const int64_t size : view.output) view.axes.push_back({.size = size});
  for (const SliceRange& range : ranges) {
    view.axes[range.axis] = ClampSlice(range, view.output[range.axis]);
    view.output[range.axis] = view.axes[range.axis].size;
  }
  return view;
}

absl::StatusOr<SplitView> ReadSplit(const Operands& operands) {
  SplitView view;
  FOLDC_ASSIGN_OR_RETURN(view.axis, operands.Axis(0));
  FOLDC_ASSIGN_OR_RETURN(view.sizes, operands.ListOf("split", 1));
  const int64_t total = operands.dim(0, view.axis);
  const int count = operands.node().num_outputs();
  if (view.sizes.empty() && count > 0) {
    if (total < 0) return operands.KnownShape(0).status();
    const int64_t size = operands.opset() >= 18 ? CeilDiv(total, count) : total / count;
    view.sizes.assign(count, size);
    if (operands.opset() >= 18) view.sizes.back() = total - (size * (count - 1));
  }
  int64_t sum = 0;
  bool valid = std::ssize(view.sizes) == count;
  for (const int64_t size : view.sizes)
    valid &= size >= 0 && !__builtin_add_overflow(sum, size, &sum);
  if (!valid || (total >= 0 && sum != total)) {
    return Invalid("sizes ", ShapeText(view.sizes), " do not split axis ", view.axis, " of size ",
                   total, " into ", count, " outputs");
  }
  return view;
}

absl::StatusOr<Ints> ReadTranspose(const Operands& operands) {
  const auto* stated = operands.attributes().Find<Ints>("perm");
  if (stated == nullptr) {
    FOLDC_ASSIGN_OR_RETURN(const int rank, operands.KnownRank(0));
    Ints reversed = AllAxes(rank);
    std::ranges::reverse(reversed);
    return reversed;
  }
  if (operands.rank(0) >= 0 && operands.rank(0) != std::ssize(*stated)) {
    return Invalid("perm ", ShapeText(*stated), " does not fit an input of rank ",
                   operands.rank(0));
  }
  return NormalizeAxes(*stated, std::ssize(*stated));
}

Ints Permuted(IntSpan values, IntSpan permutation) {
  Ints result;
  for (const int64_t index : permutation) result.push_back(values[index]);
  return result;
}

absl::StatusOr<Ints> ReadSqueeze(const Operands& operands) {
  FOLDC_ASSIGN_OR_RETURN(const int rank, operands.KnownRank(0));
  FOLDC_ASSIGN_OR_RETURN(Ints axes, operands.ListOf("axes", 1));
  if (axes.empty()) {
    FOLDC_ASSIGN_OR_RETURN(const Shape shape, operands.KnownShape(0));
    for (int axis = 0; axis < rank; ++axis) {
      if (shape[axis] == 1) axes.push_back(axis);
    }
  }
  FOLDC_ASSIGN_OR_RETURN(axes, SortedAxes(axes, rank));
  for (const int64_t axis : axes) {
    if (const int64_t size = operands.dim(0, static_cast<int>(axis)); size >= 0 && size != 1) {
      return Invalid("axis ", axis, " has size ", size, ", not 1");
    }
  }
  return axes;
}

absl::StatusOr<Ints> ReadUnsqueeze(const Operands& operands) {
  FOLDC_ASSIGN_OR_RETURN(const int rank, operands.KnownRank(0));
  FOLDC_ASSIGN_OR_RETURN(const Ints axes, operands.ListOf("axes", 1));
  return SortedAxes(axes, rank + std::ssize(axes));
}

absl::StatusOr<Shape> ReadReshape(const Operands& operands) {
  FOLDC_ASSIGN_OR_RETURN(Shape shape, operands.KnownShape(0));
  const Node& node = operands.node();
  if (node.Is("Reshape")) return ResolveTarget(operands, shape);
  if (node.Is("Flatten")) return Flattened(operands, shape);
  if (node.Is("Squeeze")) {
    FOLDC_ASSIGN_OR_RETURN(const Ints axes, ReadSqueeze(operands));
    for (size_t i = axes.size(); i > 0; --i) shape.erase(shape.begin() + axes[i - 1]);
    return shape;
  }
  FOLDC_ASSIGN_OR_RETURN(const Ints axes, ReadUnsqueeze(operands));
  for (const int64_t axis : axes) shape.insert(shape.begin() + axis, 1);
  return shape;
}

absl::StatusOr<BlockShuffle> ReadBlockShuffle(const Operands& operands) {
  FOLDC_ASSIGN_OR_RETURN(const Shape input, operands.KnownShape(0));
  const int64_t block = operands.attributes().Int("blocksize", 0);
  const bool to_depth = operands.node().Is("SpaceToDepth");
  const bool fits =
      input.size() == 4 && block > 0 && CheckedCount({block, block}) &&
      (to_depth ? input[2] % block == 0 && input[3] % block == 0 : input[1] % (block * block) == 0);
  if (!fits) return Invalid("blocksize ", block, " does not fit shape ", ShapeText(input));
  const int64_t n = input[0];
  const int64_t c = input[1];
  const int64_t h = input[2];
  const int64_t w = input[3];
  if (to_depth) {
    return BlockShuffle{.split = {n, c, h / block, block, w / block, block},
                        .permutation = {0, 3, 5, 1, 2, 4},
                        .output = {n, c * block * block, h / block, w / block}};
  }
  const int64_t depth = c / (block * block);
  const Shape output = {n, depth, h * block, w * block};
  if (operands.attributes().String("mode", "DCR") == "CRD") {
    return BlockShuffle{.split = {n, depth, block, block, h, w},
                        .permutation = {0, 1, 4, 2, 5, 3},
                        .output = output};
  }
  return BlockShuffle{
      .split = {n, block, block, depth, h, w}, .permutation = {0, 3, 4, 1, 5, 2}, .output = output};
}

absl::StatusOr<AxisRange> ReadShapeRange(const Operands& operands) {
  FOLDC_ASSIGN_OR_RETURN(const int rank, operands.KnownRank(0));
  const auto read = [&](std::string_view name, int fallback) {
    const int64_t axis = operands.attributes().Int(name, fallback);
    return static_cast<int>(std::clamp<int64_t>(axis < 0 ? axis + rank : axis, 0, rank));
  };
  const int begin = read("start", 0);
  return AxisRange{.begin = begin, .end = std::max(begin, read("end", rank))};
}

}  // namespace foldc
