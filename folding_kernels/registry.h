#ifndef FOLDC_FOLDING_KERNELS_REGISTRY_H_
#define FOLDC_FOLDING_KERNELS_REGISTRY_H_

#include <string>

#include "absl/types/span.h"
#include "folding_kernels/call.h"

namespace foldc {

// Null if no kernel evaluates the operator.
const Kernel* FindKernel(const OpName& op);

// Each source file lists its own.
using Kernels = absl::Span<const Kernel>;
Kernels ConcatKernels();
Kernels ControlFlowKernels();
Kernels ConvKernels();
Kernels DetectionKernels();
Kernels ElementwiseKernels();
Kernels GatherKernels();
Kernels MatMulKernels();
Kernels MovementKernels();
Kernels NormalizationKernels();
Kernels PoolKernels();
Kernels QuantizeKernels();
Kernels RandomKernels();
Kernels ReduceKernels();
Kernels ResizeKernels();
Kernels ScatterKernels();
Kernels SelectionKernels();
Kernels SequenceKernels();
Kernels ShapeKernels();
Kernels SignalKernels();
Kernels StringKernels();
Kernels UnaryKernels();

}  // namespace foldc

#endif  // FOLDC_FOLDING_KERNELS_REGISTRY_H_
