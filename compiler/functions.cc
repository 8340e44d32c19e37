#include "compiler/functions.h"

#include "compiler/infer/onnx_bridge.h"
#include "compiler/io/graph_reader.h"
#include "compiler/io/onnx_fields.h"
#include "compiler/status.h"

namespace foldc {

const Function* FindFunction(const Model& model, const Node& call) {
  for (const Function& function : model.functions) {
    if (function.name == call.op().type && function.domain == call.op().domain &&
        function.overload == TextField(call.passthrough, NodeField::kOverload)) {
      return &function;
    }
  }
  return nullptr;
}

absl::StatusOr<std::unique_ptr<Graph>> LocalFunctionBody(const Function& function,
                                                         const Node& call) {
  return ReadFunctionBody({.file = function.proto, .external_data = function.external_data.get()},
                          call);
}

bool HasSchemaFunction(const Node& call) { return SchemaHasFunction(call.op()); }

absl::StatusOr<std::unique_ptr<Graph>> SchemaFunctionBody(const Node& call,
                                                          absl::Span<const Type> input_types) {
  FOLDC_RETURN_IF_ERROR(CheckAgainstSchema(call));
  FOLDC_ASSIGN_OR_RETURN(const SchemaFunction function, BuildSchemaFunction(call, input_types));
  return ReadFunctionBody({.file = Bytes::Copy(function.proto.data(), function.proto.size())}, call,
                          function.defaults);
}

}  // namespace foldc
