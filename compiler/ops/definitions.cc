#include "compiler/ops/definitions.h"

#include "compiler/status.h"

namespace foldc {

std::string QualifiedName(const OpName& op) {
  return op.domain.empty() ? op.type : absl::StrCat(op.domain, ".", op.type);
}

bool HasDefinition(const OpName& /*op*/) { return false; }

absl::StatusOr<std::unique_ptr<Graph>> DefinitionOf(const Operands& operands) {
  return Declined("foldc has no definition of ", Quoted(QualifiedName(operands.node().op())));
}

}  // namespace foldc
