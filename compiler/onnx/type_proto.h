#ifndef FOLDC_COMPILER_ONNX_TYPE_PROTO_H_
#define FOLDC_COMPILER_ONNX_TYPE_PROTO_H_

#include <string_view>

#include "compiler/ir/graph.h"
#include "compiler/onnx/wire.h"

namespace foldc {

// A negative size, as some exporters write for an unknown one, is unknown.
absl::StatusOr<Type> ReadTypeProto(std::string_view proto);

// Dimensions that are neither numbers nor names are written as unknown.
void WriteTypeProto(const Type& type, WireWriter& out);

// ValueInfoProto. Errors name the value.
absl::StatusOr<Port> ReadValueInfo(std::string_view proto);
void WriteValueInfo(std::string_view name, const Type& type, std::string_view passthrough,
                    WireWriter& out);

}  // namespace foldc

#endif  // FOLDC_COMPILER_ONNX_TYPE_PROTO_H_
