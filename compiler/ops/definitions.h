// foldc's own function bodies: operators written in terms of simpler ones, for given ranks. The
// evaluator uses them where it has no kernel, and lowering where OpenCL has none.
#ifndef FOLDC_COMPILER_OPS_DEFINITIONS_H_
#define FOLDC_COMPILER_OPS_DEFINITIONS_H_

#include <memory>

#include "compiler/ir/qualified_name.h"
#include "compiler/ops/operands.h"

namespace foldc {

bool HasDefinition(const OpName& op);

// A body as compiler/io/functions.h describes them. Declines unless the inputs' ranks are known.
absl::StatusOr<std::unique_ptr<Graph>> DefinitionOf(const Operands& operands);

}  // namespace foldc

#endif  // FOLDC_COMPILER_OPS_DEFINITIONS_H_
