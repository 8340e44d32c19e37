// Asks ONNX's library about one node. Only this file's source reads ONNX's generated messages.
#ifndef FOLDC_COMPILER_INFER_ONNX_BRIDGE_H_
#define FOLDC_COMPILER_INFER_ONNX_BRIDGE_H_

#include <string>
#include <vector>

#include "compiler/ir/graph.h"

namespace foldc {

// Checks the number of inputs and outputs, and the presence and kinds of attributes.
absl::Status CheckAgainstSchema(const Node& node);

// For a node without subgraphs that has a schema. Sizes that the library cannot tell are unknown.
absl::StatusOr<std::vector<Type>> InferWithSchema(const Node& node);

struct SchemaFunction {
  std::string proto;  // A FunctionProto.
  Attributes defaults;
};

bool SchemaHasFunction(const OpName& op);
absl::StatusOr<SchemaFunction> BuildSchemaFunction(const Node& call,
                                                   absl::Span<const Type> input_types);

}  // namespace foldc

#endif  // FOLDC_COMPILER_INFER_ONNX_BRIDGE_H_
