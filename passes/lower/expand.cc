#include <algorithm>

#include "compiler/base/status.h"
#include "compiler/io/functions.h"
#include "compiler/ops/definitions.h"
#include "passes/fold/passes.h"
#include "passes/lower/passes.h"

namespace foldc {

bool ExpandDefinition(Node& node, Rewriter& rewriter) {
  const bool is_own = HasDefinition(node.op());
  if ((!is_own && !HasSchemaFunction(node)) ||
      rewriter.State<DeviceKernels>().has_kernel(node.op())) {
    return false;
  }
  const bool has_ranks = std::ranges::all_of(
      node.inputs(), [](const Value* input) { return input == nullptr || input->rank() >= 0; });
  if (!has_ranks) return rewriter.Missed(node, "the ranks of its inputs are not known");
  const absl::StatusOr<std::unique_ptr<Graph>> body =
      is_own ? DefinitionOf(node) : SchemaFunctionBody(node);
  if (!body.ok()) {
    const bool is_fatal = !IsDeclined(body.status()) && node.graph().parent() == nullptr;
    return is_fatal ? rewriter.Fail(node, body.status())
                    : rewriter.Missed(node, body.status().message());
  }
  const ValueSpan results = (*body)->outputs();
  for (const Value* output : node.outputs()) {
    if (output == nullptr || !output->is_used()) continue;
    if (output->output_index() >= std::ssize(results) ||
        results[output->output_index()] == nullptr) {
      return rewriter.Missed(node, "its body does not give all its outputs");
    }
  }
  ReplaceOutputs(node, rewriter.Inline(**body, node.inputs()), rewriter);
  return true;
}

}  // namespace foldc
