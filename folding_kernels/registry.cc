#include "folding_kernels/registry.h"

#include "absl/base/no_destructor.h"
#include "absl/container/flat_hash_map.h"
#include "compiler/ir/qualified_name.h"

namespace foldc {
namespace {

using KernelIndex = absl::flat_hash_map<std::string_view, const Kernel*>;

KernelIndex IndexKernels() {
  KernelIndex index;
  for (const Kernels kernels :
       {ConcatKernels(),   ControlFlowKernels(), ConvKernels(),          DetectionKernels(),
        SignalKernels(),   StringKernels(),      ElementwiseKernels(),   GatherKernels(),
        MatMulKernels(),   MovementKernels(),    NormalizationKernels(), PoolKernels(),
        QuantizeKernels(), RandomKernels(),      ReduceKernels(),        ResizeKernels(),
        ScatterKernels(),  SelectionKernels(),   SequenceKernels(),      ShapeKernels(),
        UnaryKernels()}) {
    for (const Kernel& kernel : kernels) index.emplace(kernel.op, &kernel);
  }
  return index;
}

}  // namespace

const Kernel* FindKernel(const OpName& op) {
  static const absl::NoDestructor<KernelIndex> kIndex(IndexKernels());
  const bool any_domain = op.type == "ConcatV2";
  const auto found = kIndex->find(any_domain ? op.type : QualifiedName(op));
  return found == kIndex->end() ? nullptr : found->second;
}

}  // namespace foldc
