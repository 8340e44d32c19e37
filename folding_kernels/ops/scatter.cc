#include <array>

#include "compiler/ops/indexing.h"
#include "folding_kernels/registry.h"
#include "folding_kernels/support/arithmetic.h"
#include "folding_kernels/support/blocks.h"
#include "folding_kernels/support/copy.h"
#include "folding_kernels/support/indices.h"

namespace foldc {
namespace {

template <typename T>
T Combined(ScatterReduction reduction, T present, T update) {
  switch (reduction) {
    case ScatterReduction::kAdd:
      return kAdd(present, update);
    case ScatterReduction::kMul:
      return kMultiply(present, update);
    case ScatterReduction::kMax:
      return kMax(present, update);
    default:
      return kMin(present, update);
  }
}

template <typename T>
void Combine(ScatterReduction reduction, const Slices& slices, const Tensor& updates,
             Tensor& output) {
  std::vector<T> present(slices.size);
  std::vector<T> update(slices.size);
  for (int64_t i = 0; i < std::ssize(slices.positions); ++i) {
    ReadElements<T>(output, slices.positions[i] * slices.size, present);
    ReadElements<T>(updates, i * slices.size, update);
    for (int64_t k = 0; k < slices.size; ++k)
      present[k] = Combined(reduction, present[k], update[k]);
    WriteElements<T>(present, output, slices.positions[i] * slices.size);
  }
}

// In order, so the last of several updates of one element stays.
absl::Status Scatter(Call& call) {
  const Tensor& updates = call.input(2);
  FOLDC_ASSIGN_OR_RETURN(const ScatterReduction reduction, ReadScatterReduction(call));
  FOLDC_ASSIGN_OR_RETURN(const Slices slices,
                         call.node().Is("ScatterND") ? NamedByTuples(call) : NamedElements(call));
  if (updates.dtype() != call.dtype(0) || updates.shape() != slices.shape) {
    return Invalid("its updates are ", updates.dtype(), ShapeText(updates.shape()), ", not ",
                   call.dtype(0), ShapeText(slices.shape));
  }
  FOLDC_ASSIGN_OR_RETURN(Tensor output, MutableCopy(call, call.input(0)));
  if (reduction == ScatterReduction::kNone) {
    const Copier copier(updates, output);
    for (int64_t i = 0; i < std::ssize(slices.positions); ++i) {
      copier.Copy(slices.positions[i] * slices.size, i * slices.size, slices.size);
    }
  } else if (IsNumeric(output.dtype())) {
    WithWideType(output.dtype(),
                 [&]<typename T>(T) { Combine<T>(reduction, slices, updates, output); });
  } else {
    return Declined("foldc does not reduce ", output.dtype(), " tensors");
  }
  return call.Return(output);
}

constexpr auto kKernels = std::to_array<Kernel>({
    {"Scatter", 3, Scatter, kAnyTensors, Role::kSelects},
    {"ScatterElements", 3, Scatter, kAnyTensors, Role::kSelects},
    {"ScatterND", 3, Scatter, kAnyTensors, Role::kSelects},
});

}  // namespace

Kernels ScatterKernels() { return kKernels; }

}  // namespace foldc
