#include "compiler/infer/disputes.h"

#include "compiler/infer/onnx_bridge.h"
#include "compiler/onnx/schemas.h"

namespace foldc {
namespace {

bool IsDisputed(const Node& node) {
  const bool is_suspect = node.Is("Resize") || node.Is("Upsample") || node.Is("ConvTranspose") ||
                          node.attributes().Int("ceil_mode", 0) != 0;
  if (!is_suspect || node.output() == nullptr || node.output()->rank() < 0 ||
      SinceVersion(node.op()) == 0)
    return false;
  const absl::StatusOr<std::vector<Type>> theirs = InferWithSchema(node);
  for (int axis = 0; theirs.ok() && axis < node.output()->rank(); ++axis) {
    const Dim size = theirs->front().dim(axis);
    if (size.is_number() && !size.SurelyEquals(node.output()->type().dim(axis))) return true;
  }
  return false;
}

}  // namespace

bool HasDisputedSize(const Graph& graph) {
  bool found = false;
  ForEachNode(graph, [&](const Node& node) { found = found || IsDisputed(node); });
  return found;
}

}  // namespace foldc
