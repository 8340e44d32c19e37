#ifndef FOLDC_COMPILER_ONNX_NODE_PROTO_H_
#define FOLDC_COMPILER_ONNX_NODE_PROTO_H_

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/ir/graph.h"
#include "compiler/onnx/attribute_proto.h"

namespace foldc {

// "" for the standard domain, however the file spells it.
inline std::string_view NormalizedDomain(std::string_view domain) {
  return domain == "ai.onnx" ? "" : domain;
}

struct NodeFields {
  OpName op;
  std::string_view name;
  absl::InlinedVector<std::string_view, 4> inputs;
  absl::InlinedVector<std::string_view, 2> outputs;
  Attributes attributes;
  std::vector<AttributeMessage> subgraphs;
  std::string passthrough;
};

// What the attribute references in a function's body stand for.
struct CallArguments {
  const Node* call = nullptr;  // Null outside a function.
  Attributes attributes;
};

// Whether an AttributeProto stands for a graph that its function is passed.
bool NamesAGraph(std::string_view attribute);

// Leaves the operator's opset 0.
absl::Status ReadNodeProto(std::string_view proto, const ProtoSource& source,
                           const CallArguments& arguments, NodeFields& node);

// Of a Constant node. Nothing for a sparse value, which stays a node.
std::optional<Tensor> ValueOfConstant(const Attributes& attributes);

}  // namespace foldc

#endif  // FOLDC_COMPILER_ONNX_NODE_PROTO_H_
