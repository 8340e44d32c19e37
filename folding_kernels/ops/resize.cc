#include "compiler/ops/resize.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "folding_kernels/registry.h"
#include "folding_kernels/support/copy.h"

namespace foldc {
namespace {

absl::StatusOr<Tensor> Interpolate(Call& call, const Tensor& input, int axis,
                                   const ResizeTable& table) {
  Shape shape = input.shape();
  const int64_t size = shape[axis] = std::ssize(table.indices) / table.taps;
  FOLDC_ASSIGN_OR_RETURN(Tensor output, Tensor::Allocate(DType::kFloat64, shape));
  FOLDC_RETURN_IF_ERROR(call.Spend(static_cast<double>(output.count()) * table.taps));
  const AxisSplit split(input.shape(), axis);
  call.ParallelFor(split.outer * size, split.inner * table.taps, [&](int64_t begin, int64_t end) {
    for (int64_t line = begin; line < end; ++line) {
      const std::span<double> to =
          output.mutable_values<double>().subspan(line * split.inner, split.inner);
      const double* plane =
          input.values<double>().data() + (line / size * split.size * split.inner);
      const int64_t first = line % size * table.taps;
      std::ranges::fill(to, 0);
      for (int64_t entry = first; entry < first + table.taps; ++entry) {
        const double* from = plane + (table.indices[entry] * split.inner);
        for (int64_t i = 0; i < split.inner; ++i) to[i] += table.weights[entry] * from[i];
      }
    }
  });
  return output;
}

absl::StatusOr<Tensor> ResizeAxes(Call& call, const ResizeView& view,
                                  absl::Span<const ResizeTable> tables) {
  FOLDC_ASSIGN_OR_RETURN(
      Tensor result, view.is_nearest() ? call.input(0) : AlignedAs(call.input(0), DType::kFloat64));
  for (int axis = result.rank() - 1; axis >= 0; --axis) {
    const ResizeTable& table = tables[axis];
    if (table.is_identity()) continue;
    FOLDC_ASSIGN_OR_RETURN(result, view.is_nearest()
                                       ? TakeAlong(call, result, axis,
                                                   Ints(table.indices.begin(), table.indices.end()))
                                       : Interpolate(call, result, axis, table));
  }
  return Cast(result, call.dtype(0));
}

absl::Status Resize(Call& call) {
  const DType type = call.dtype(0);
  FOLDC_ASSIGN_OR_RETURN(const ResizeView view, ReadResize(call));
  if (!view.is_nearest() && !IsFloat(type))
    return Declined("ONNX does not say how interpolated ", type, " is rounded");
  const Shape shape = FixedShape(view.OutputShape());
  FOLDC_RETURN_IF_ERROR(call.CheckSize(type, shape));
  if (Count(shape) == 0) return call.ReturnOr(call.Allocate(type, shape));
  std::vector<ResizeTable> tables;
  for (int axis = 0; axis < std::ssize(shape); ++axis) {
    FOLDC_ASSIGN_OR_RETURN(tables.emplace_back(), Tabulate(call, view, axis));
  }
  FOLDC_ASSIGN_OR_RETURN(Tensor result, ResizeAxes(call, view, tables));
  for (int axis = 0; axis < result.rank(); ++axis) {
    const std::vector<bool>& outside = tables[axis].outside;
    if (outside.empty()) continue;
    std::vector<int64_t> positions(outside.size());
    for (int64_t i = 0; i < std::ssize(positions); ++i) positions[i] = outside[i] ? -1 : i;
    FOLDC_ASSIGN_OR_RETURN(result, TakeAlong(call, result, axis, positions,
                                             MakeScalar(type, view.extrapolation_value)));
  }
  return call.Return(result);
}

constexpr auto kKernels = std::to_array<Kernel>({
    {"Resize", 1, Resize},
    {"Upsample", 1, Resize},
    {"foldc.Resize", 1, Resize, Role::kUnknown},
});

}  // namespace

Kernels ResizeKernels() { return kKernels; }

}  // namespace foldc
