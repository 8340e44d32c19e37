// Slice and Split.
#include <algorithm>

#include "compiler/base/status.h"
#include "compiler/ops/movement.h"

namespace foldc {
namespace {

struct Bounds {
  int axis = 0;
  Dim start;
  Dim end;
  Dim step;
};

absl::StatusOr<std::vector<Bounds>> ReadBounds(const Operands& operands) {
  FOLDC_ASSIGN_OR_RETURN(const Dims starts, operands.SizesOf("starts", 1));
  FOLDC_ASSIGN_OR_RETURN(const Dims ends, operands.SizesOf("ends", 2));
  FOLDC_ASSIGN_OR_RETURN(Ints axes, operands.ListOf("axes", 3));
  FOLDC_ASSIGN_OR_RETURN(Dims steps, operands.SizesOf("steps", 4));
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
  std::vector<Bounds> bounds;
  for (size_t i = 0; i < starts.size(); ++i) {
    if (steps[i].Is(0)) return Invalid("its step on axis ", axes[i], " is 0");
    bounds.push_back({static_cast<int>(axes[i]), starts[i], ends[i], steps[i]});
  }
  return bounds;
}

// Where `index` points on an axis of `size`, or anywhere further out if that is outside.
Dim Position(const Dim& index, const Dim& size) {
  const int64_t far = size.is_number() ? size.number() : kPastAnyEnd - 1;
  if (index.is_number() && index.number() > far) return size;
  if (index.is_number() && index.number() < -far) return -1;
  const Dim is_negative = IsLess(index, 0);
  return is_negative.Is(0) ? index : index + (is_negative * size);
}

// Of a forward slice, on an axis of any size.
bool TakesNothing(const Dim& start, const Dim& end) {
  return end.Is(0) || (start.is_number() && end.is_number() && start.number() >= end.number() &&
                       (start.number() < 0 || end.number() > 0));
}

struct Taken {
  Dim start = 0;
  int64_t step = 1;
  Dim size = 0;
};

Taken Take(const Bounds& bounds, const Dim& size) {
  if (!bounds.step.is_number()) return {.start = Dim(), .size = Dim()};
  const int64_t longest = size.is_number() ? std::max<int64_t>(size.number(), 1) : kPastAnyEnd;
  const int64_t step = std::clamp(bounds.step.number(), -longest, longest);
  if (step > 0 && TakesNothing(bounds.start, bounds.end)) return {};
  const Dim first = Position(bounds.start, size);
  const Dim end = Position(bounds.end, size);
  // The last three of n start at n - min(n, 3), so that min(n, 3) is what is left.
  const bool counts_back = step > 0 && (size - first).is_number();
  Dim start = counts_back ? size - Dim::Min(size - first, size) : Dim::Max(first, 0);
  if (step < 0) start = Dim::Min(start, size - 1);
  const Dim distance = step > 0 ? Dim::Min(end, size) - start : start - Dim::Max(end, -1);
  const Dim count = CeilDiv(Dim::Max(distance, 0), std::abs(step));
  if (count.Is(0)) return {};
  return {.start = start, .step = count.Is(1) ? 1 : step, .size = count};
}

}  // namespace

absl::StatusOr<std::vector<SliceRange>> ReadSliceRanges(const Operands& operands) {
  FOLDC_ASSIGN_OR_RETURN(const std::vector<Bounds> bounds, ReadBounds(operands));
  std::vector<SliceRange> ranges;
  for (const auto& [axis, start, end, step] : bounds) {
    if (!AreNumbers({start, end, step})) return Declined("its bounds are not known ahead of time");
    ranges.push_back({axis, start.number(), end.number(), step.number()});
  }
  return ranges;
}

SliceAxis ClampSlice(const SliceRange& range, int64_t input_size) {
  const Taken taken = Take({range.axis, range.start, range.end, range.step}, input_size);
  return {.start = taken.start.Fixed(), .step = taken.step, .size = taken.size.Fixed()};
}

absl::StatusOr<SliceView> ReadSlice(const Operands& operands) {
  FOLDC_ASSIGN_OR_RETURN(const Dims input, operands.KnownDims(0));
  FOLDC_ASSIGN_OR_RETURN(const std::vector<Bounds> bounds, ReadBounds(operands));
  SliceView view{.starts = Dims(input.size(), 0), .steps = Ints(input.size(), 1), .output = input};
  for (const Bounds& each : bounds) {
    const Taken taken = Take(each, input[each.axis]);
    view.starts[each.axis] = taken.start;
    view.steps[each.axis] = taken.step;
    view.output[each.axis] = taken.size;
  }
  return view;
}

absl::StatusOr<SplitView> ReadSplit(const Operands& operands) {
  SplitView view;
  FOLDC_ASSIGN_OR_RETURN(view.axis, operands.Axis(0));
  FOLDC_ASSIGN_OR_RETURN(view.sizes, operands.SizesOf("split", 1));
  const Dim total = operands.dim(0, view.axis);
  const int count = operands.node().num_outputs();
  if (view.sizes.empty() && count > 0) {
    const Dim size = operands.opset() >= 18 ? CeilDiv(total, count) : total.FloorDividedBy(count);
    view.sizes.assign(count, size);
    if (operands.opset() >= 18) view.sizes.back() = total - (size * (count - 1));
  }
  Dim sum = 0;
  for (const Dim& size : view.sizes) sum = sum + size;
  if (std::ssize(view.sizes) != count || std::ranges::any_of(view.sizes, IsNegative) ||
      !MayEqual(sum, total) || (AreNumbers(view.sizes) && sum.is_unknown())) {
    return Invalid("sizes ", ShapeText(view.sizes), " do not split axis ", view.axis, " of size ",
                   total.ToString(), " into ", count, " outputs");
  }
  return view;
}

}  // namespace foldc
