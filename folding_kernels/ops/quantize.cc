#include <algorithm>
#include <array>
#include <cmath>

#include "compiler/ops/quantization.h"
#include "folding_kernels/registry.h"
#include "folding_kernels/support/blocks.h"
#include "folding_kernels/support/copy.h"

namespace foldc {
namespace {

// The scale or the zero point, in a shape that broadcasts over x.
absl::StatusOr<Tensor> ReadParameter(Call& call, int index, const QuantizationView& view) {
  if (!call.has(index)) return Tensor::Scalar(0.0F);
  Tensor parameter = call.input(index).Reshaped(FixedShape(view.parameter_shape));
  if (view.block_size == 1) return parameter;
  Ints blocks = AllAxes(call.extent(0, view.axis));
  for (int64_t& position : blocks) position /= view.block_size;
  return TakeAlong(call, parameter, view.axis, blocks);
}

absl::Status Map(Call& call, const QuantizationView& view, BlockFunction<double> function) {
  FOLDC_ASSIGN_OR_RETURN(const Tensor scale, ReadParameter(call, 1, view));
  FOLDC_ASSIGN_OR_RETURN(const Tensor zero_point, ReadParameter(call, 2, view));
  return call.ReturnOr(MapBlocks<double>(call, {call.input(0), scale, zero_point}, view.output,
                                         function, ReadCastOptions(call)));
}

absl::Status QuantizeLinear(Call& call) {
  FOLDC_ASSIGN_OR_RETURN(const QuantizationView view, ReadQuantization(call));
  const double lowest = LowestOf(view.output);
  const double highest = HighestOf(view.output);
  const bool rounds = !IsFloat(view.output);
  return Map(call, view, [&](auto blocks) {
    for (size_t i = 0; i < blocks[0].size(); ++i) {
      const double steps = static_cast<float>(blocks[0][i] / blocks[1][i]);
      const double zero_point = blocks[2][i];
      if (rounds) {
        blocks[0][i] = std::min(std::max(lowest, std::nearbyint(steps) + zero_point), highest);
      } else {
        blocks[0][i] = steps + zero_point;
      }
    }
  });
}

absl::Status DequantizeLinear(Call& call) {
  FOLDC_ASSIGN_OR_RETURN(const QuantizationView view, ReadQuantization(call));
  return Map(call, view, [](auto blocks) {
    for (size_t i = 0; i < blocks[0].size(); ++i) {
      blocks[0][i] = static_cast<float>(blocks[0][i] - blocks[2][i]) * blocks[1][i];
    }
  });
}

constexpr auto kKernels = std::to_array<Kernel>({
    {"DequantizeLinear", 2, DequantizeLinear, Role::kCasts},
    {"QuantizeLinear", 2, QuantizeLinear},
});

}  // namespace

Kernels QuantizeKernels() { return kKernels; }

}  // namespace foldc
