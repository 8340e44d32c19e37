#include <algorithm>
#include <array>

#include "compiler/ops/movement.h"
#include "folding_kernels/registry.h"
#include "folding_kernels/support/copy.h"

namespace foldc {
namespace {

// The output is rows, each made of one row of every part.
struct Segment {
  Copier copier;
  int64_t start;  // In an output row.
  int64_t length;
};

// Fills output elements [begin, end), so that threads share the work evenly whatever the shapes.
void CopyRange(const std::vector<Segment>& segments, int64_t begin, int64_t end) {
  const int64_t row_length = segments.back().start + segments.back().length;
  int64_t row = begin / row_length;
  auto segment = std::ranges::upper_bound(segments, begin % row_length, {}, &Segment::start) - 1;
  int64_t skipped = (begin % row_length) - segment->start;
  while (begin < end) {
    const int64_t count = std::min(segment->length - skipped, end - begin);
    segment->copier.Copy(begin, (row * segment->length) + skipped, count);
    begin += count;
    skipped = 0;
    if (++segment == segments.end()) {
      segment = segments.begin();
      ++row;
    }
  }
}

// The parts have been checked against `shape`, or are empty.
absl::StatusOr<Tensor> Join(Call& call, absl::Span<const Tensor> parts, int axis,
                            const Shape& shape) {
  for (const Tensor& part : parts) {
    if (part.shape() == shape) return part;
  }
  FOLDC_ASSIGN_OR_RETURN(Tensor output, call.Allocate(parts[0].dtype(), shape));
  const int64_t rows = AxisSplit(shape, axis).outer;
  std::vector<Segment> segments;
  int64_t start = 0;
  for (const Tensor& part : parts) {
    if (part.count() == 0) continue;
    segments.push_back(
        {.copier = Copier(part, output), .start = start, .length = part.count() / rows});
    start += segments.back().length;
  }
  call.ParallelFor(output.count(), CopyCost(output, 1),
                   [&](int64_t begin, int64_t end) { CopyRange(segments, begin, end); });
  return output;
}

absl::Status Concat(Call& call) {
  FOLDC_ASSIGN_OR_RETURN(const ConcatView view, ReadConcat(call));
  FOLDC_ASSIGN_OR_RETURN(const std::vector<Tensor> parts, call.Tensors(0, view.num_parts));
  return call.ReturnOr(Join(call, parts, view.axis, FixedShape(view.output)));
}

constexpr auto kKernels = std::to_array<Kernel>({
    {"Concat", 1, Concat, kAnyTensors, Role::kSelects},
    {"ConcatV2", 2, Concat, kAnyTensors, Role::kUnknown},
});

}  // namespace

absl::StatusOr<Tensor> Concatenate(Call& call, absl::Span<const Tensor> parts, int64_t axis) {
  if (parts.empty()) return Invalid("it has nothing to concatenate");
  FOLDC_ASSIGN_OR_RETURN(const int normal, NormalizeAxis(axis, parts[0].rank()));
  Shape shape = parts[0].shape();
  for (const Tensor& part : parts.subspan(1)) {
    if (part.dtype() != parts[0].dtype() || part.rank() != parts[0].rank() ||
        WithoutAxis(part.shape(), normal) != WithoutAxis(shape, normal)) {
      return Invalid(parts[0].dtype(), ShapeText(parts[0].shape()), " and ", part.dtype(),
                     ShapeText(part.shape()), " do not join on axis ", normal);
    }
    shape[normal] += part.dim(normal);
  }
  return Join(call, parts, normal, shape);
}

absl::StatusOr<Tensor> Stack(Call& call, absl::Span<const Tensor> parts, int64_t axis) {
  std::vector<Tensor> slices;
  for (const Tensor& part : parts) {
    FOLDC_ASSIGN_OR_RETURN(const int normal, NormalizeAxis(axis, part.rank() + 1));
    Shape shape = part.shape();
    shape.insert(shape.begin() + normal, 1);
    slices.push_back(part.Reshaped(shape));
  }
  return Concatenate(call, slices, axis);
}

Kernels ConcatKernels() { return kKernels; }

}  // namespace foldc
