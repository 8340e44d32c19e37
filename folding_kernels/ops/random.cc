#include "compiler/ops/random.h"

#include <array>

#include "folding_kernels/registry.h"

namespace foldc {
namespace {

absl::Status RandomUniformLike(Call& call) {
  FOLDC_ASSIGN_OR_RETURN(const UniformView view, ReadUniform(call));
  FOLDC_RETURN_IF_ERROR(call.CheckSize(view.dtype, call.input(0).shape()));
  const uint64_t key = Subkey(call.random_key(), view.stream);
  std::vector<double> values(call.input(0).count());
  for (uint64_t i = 0; i < values.size(); ++i)
    values[i] = view.low + (view.step * static_cast<double>(Subkey(key, i) >> (64 - view.bits)));
  return call.ReturnOr(call.TensorOf(view.dtype, call.input(0).shape(), values));
}

constexpr auto kKernels = std::to_array<Kernel>({
    {"RandomUniformLike", 1, RandomUniformLike, kAnyTensors},
});

}  // namespace

Kernels RandomKernels() { return kKernels; }

}  // namespace foldc
