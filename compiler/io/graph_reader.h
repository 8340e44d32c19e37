#ifndef FOLDC_COMPILER_IO_GRAPH_READER_H_
#define FOLDC_COMPILER_IO_GRAPH_READER_H_

#include <memory>
#include <string_view>
#include <vector>

#include "compiler/ir/model.h"
#include "compiler/onnx/node_proto.h"
#include "compiler/onnx/tensor_proto.h"

namespace foldc {

absl::StatusOr<OpsetImport> ReadOpsetImport(std::string_view proto);

// Fills the graph and origins of `model`, whose IR version and opsets are set, from a GraphProto.
absl::Status ReadMainGraph(std::string_view proto, const ProtoSource& source, Model& model);

// The body of the FunctionProto that is all of `source`, as compiler/io/functions.h describes it.
// `defaults` apply to the attributes that neither the call nor the function gives.
absl::StatusOr<std::unique_ptr<Graph>> ReadFunctionBody(const ProtoSource& source, const Node& call,
                                                        const Attributes& defaults = {});

}  // namespace foldc

#endif  // FOLDC_COMPILER_IO_GRAPH_READER_H_
