#include "compiler/ops/definitions.h"

#include "compiler/ops/definitions/contrib.h"
#include "compiler/ops/definitions/other_domains.h"

namespace foldc {
namespace {

const Definition* FindDefinition(const OpName& op) {
  const std::string name = QualifiedName(op);
  for (const Definitions definitions :
       {DeterminantDefinitions(), EinsumDefinitions(), IndexingDefinitions(), NormDefinitions(),
        QuantizedDefinitions(), RandomDefinitions(), RecurrentDefinitions(), SamplingDefinitions(),
        SelectionDefinitions(), SpectralDefinitions(), WithdrawnDefinitions(),
        AttentionDefinitions(), DecoderDefinitions(), FusedDefinitions(),
        QuantizedWeightDefinitions(), FeatureDefinitions(), FlexAttentionDefinitions(),
        OptimizerDefinitions()}) {
    for (const Definition& definition : definitions) {
      if (definition.op == name) return &definition;
    }
  }
  return nullptr;
}

}  // namespace

bool HasDefinition(const OpName& op) { return FindDefinition(op) != nullptr; }

absl::StatusOr<std::unique_ptr<Graph>> DefinitionOf(const Operands& operands) {
  const OpName& op = operands.node().op();
  const Definition* definition = FindDefinition(op);
  if (definition == nullptr)
    return Declined("foldc has no definition of ", Quoted(QualifiedName(op)));
  for (int i = 0; i < std::max(definition->required_inputs, operands.node().num_inputs()); ++i) {
    if (i < definition->required_inputs || operands.has(i))
      FOLDC_RETURN_IF_ERROR(operands.KnownDims(i).status());
  }
  Body body(operands);
  FOLDC_RETURN_IF_ERROR(definition->define(body));
  return body.Finish();
}

}  // namespace foldc
