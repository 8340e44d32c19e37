#include <array>

#include "compiler/ops/indexing.h"
#include "folding_kernels/registry.h"
#include "folding_kernels/support/copy.h"
#include "folding_kernels/support/indices.h"

namespace foldc {
namespace {

absl::Status Gather(Call& call) {
  const Tensor& data = call.input(0);
  FOLDC_ASSIGN_OR_RETURN(const int axis, call.Axis(0));
  FOLDC_ASSIGN_OR_RETURN(Ints positions, call.KnownInts(1));
  for (int64_t& position : positions) {
    FOLDC_ASSIGN_OR_RETURN(position, NormalizeIndex(position, data.dim(axis)));
  }
  FOLDC_ASSIGN_OR_RETURN(const Tensor taken, TakeAlong(call, data, axis, positions));
  Shape shape = WithoutAxis(data.shape(), axis);
  shape.insert(shape.begin() + axis, call.input(1).shape().begin(), call.input(1).shape().end());
  return call.Return(taken.Reshaped(shape));
}

absl::Status GatherSlices(Call& call) {
  const Tensor& data = call.input(0);
  FOLDC_ASSIGN_OR_RETURN(const Slices slices,
                         call.node().Is("GatherND") ? NamedByTuples(call) : NamedElements(call));
  if (slices.size == 0) return call.ReturnOr(call.Allocate(data.dtype(), slices.shape));
  FOLDC_ASSIGN_OR_RETURN(const Tensor taken,
                         TakeAlong(call, data.Reshaped({data.count() / slices.size, slices.size}),
                                   0, slices.positions));
  return call.Return(taken.Reshaped(slices.shape));
}

constexpr auto kKernels = std::to_array<Kernel>({
    {"Gather", 2, Gather, kAnyTensors, Role::kSelects},
    {"GatherElements", 2, GatherSlices, kAnyTensors, Role::kSelects},
    {"GatherND", 2, GatherSlices, kAnyTensors, Role::kSelects},
});

}  // namespace

Kernels GatherKernels() { return kKernels; }

}  // namespace foldc
