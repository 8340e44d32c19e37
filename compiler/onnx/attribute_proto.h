#ifndef FOLDC_COMPILER_ONNX_ATTRIBUTE_PROTO_H_
#define FOLDC_COMPILER_ONNX_ATTRIBUTE_PROTO_H_

#include <optional>
#include <string_view>
#include <vector>

#include "compiler/ir/attributes.h"
#include "compiler/onnx/tensor_proto.h"

namespace foldc {

// An AttributeProto holds a content, graphs, or in a function the name of one of the call's.
struct AttributeMessage {
  std::string_view name;
  std::optional<Attribute::Content> content;
  std::vector<std::string_view> graphs;  // GraphProtos.
  bool is_graph_list = false;
  std::string_view reference;
};

// Outside a function a reference means nothing, and the content beside it counts.
absl::StatusOr<AttributeMessage> ReadAttributeProto(std::string_view proto,
                                                    const ProtoSource& source,
                                                    bool is_in_function = false);

void WriteAttributeProto(const Attribute& attribute, WireWriter& out);

}  // namespace foldc

#endif  // FOLDC_COMPILER_ONNX_ATTRIBUTE_PROTO_H_
