// The changes to operators that their schemas do not explain.
#ifndef FOLDC_PASSES_OPSET_STEPS_H_
#define FOLDC_PASSES_OPSET_STEPS_H_

#include <functional>
#include <string_view>
#include <vector>

#include "compiler/rewrite/rewriter.h"

namespace foldc {

// A node on its way to the next older or newer version of its operator.
struct Step {
  bool is_up() const { return op.opset > node.opset(); }
  Value* input(int index) const { return index < std::ssize(inputs) ? inputs[index] : nullptr; }
  void SetInput(int index, Value* value);
  void SetConstant(int index, Tensor tensor, std::string_view name);
  // A node of the given opset, which is converted in its turn.
  Value* Emit(int opset, std::string_view type, ValueSpan operands, Attributes settings = {}) const;

  const Node& node;
  Rewriter& rewriter;
  int version = 0;  // The opset in which the operator changed.
  int target = 0;
  // What the node becomes.
  OpName op;
  std::vector<Value*> inputs;
  Attributes attributes;
  std::function<Value*(Value*)> finish;  // If set, gives the old result from the new one.
};

// Declines, with the reason, if the node has no such form.
absl::Status Adapt(Step& step);

}  // namespace foldc

#endif  // FOLDC_PASSES_OPSET_STEPS_H_
