// What the ONNX library's inference takes for granted, and crashes without.
#ifndef FOLDC_COMPILER_INFER_PRECONDITIONS_H_
#define FOLDC_COMPILER_INFER_PRECONDITIONS_H_

#include "absl/status/status.h"
#include "compiler/ir/graph.h"

namespace foldc {

// Fails for numbers that the library would index or divide by unchecked.
absl::Status CheckPreconditions(const Node& node);

// Whether an Einsum's terms fit its inputs' ranks, with one length for every ellipsis.
bool IsPlainEinsum(const Node& node);

}  // namespace foldc

#endif  // FOLDC_COMPILER_INFER_PRECONDITIONS_H_
