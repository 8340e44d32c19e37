// Type and shape inference. It believes the graph's inputs and constants, and nothing else that
// the file declares. An error means that the node is invalid for those inputs.
#ifndef FOLDC_COMPILER_INFER_INFER_H_
#define FOLDC_COMPILER_INFER_INFER_H_

#include <vector>

#include "compiler/ir/graph.h"
#include "compiler/ops/operands.h"

namespace foldc {

// The types of the node's outputs, from those of its inputs and of its subgraphs' outputs. For an
// operator that foldc does not know, the types that the outputs already have.
absl::StatusOr<std::vector<Type>> InferOutputs(const Node& node);

// What foldc's own rule for the node's shapes objects to, if anything.
absl::Status WhyNoShape(const Node& node);

// Sets the types of the main graph's inputs from its ports.
void InferInputs(Graph& graph);

// Sets the types of the inputs of the node's subgraphs. Returns whether that took inferring the
// values inside as well; if not, theirs are stale.
bool InferSubgraphInputs(Node& node);

// Sets the type of an output. Each unknown size becomes a symbol of its own.
void SetInferredType(Value& value, Type type);

// Sets the type of every value. An invalid node in a subgraph only leaves types unknown, since it
// may never run. Errors name the node.
absl::Status InferTypes(Graph& graph);

// `type` with only the sizes that mean something in a file: numbers, and the model's own names.
Type Declarable(Type type);

// Whether `size` is a name that stands for the same size wherever it appears. Exporters write "?"
// and the like for any size that they do not know.
bool NamesOneSize(const Dim& size);

}  // namespace foldc

#endif  // FOLDC_COMPILER_INFER_INFER_H_
