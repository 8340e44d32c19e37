#ifndef FOLDC_COMPILER_REWRITE_REWRITER_H_
#define FOLDC_COMPILER_REWRITE_REWRITER_H_

#include <map>
#include <memory>
#include <string_view>
#include <typeindex>
#include <vector>

#include "compiler/ir/model.h"

namespace foldc {

// How a pass changes a graph while the pass manager visits one node. It keeps types, the worklist
// and the record of what happened up to date; nodes that a change leaves unused are erased after
// it.
class Rewriter {
 public:
  virtual ~Rewriter() = default;

  virtual const Model& model() const = 0;

  // Adds a node in front of the visited one and infers its types. It is visited later, and so is
  // folded if its inputs are constant. `op.opset` 0 means the model's.
  virtual Node& Insert(OpName op, ValueSpan inputs, Attributes attributes, int num_outputs) = 0;
  // The same for a standard operator with one output.
  Value* Emit(std::string_view op, ValueSpan inputs, Attributes attributes = {}) {
    return Insert({.type = std::string(op)}, inputs, std::move(attributes), 1).output();
  }
  virtual Value* Constant(Tensor tensor, std::string_view name_hint) = 0;
  // Copies `body` in front of the visited node, with `inputs` for its own. Returns its outputs.
  virtual std::vector<Value*> Inline(const Graph& body, ValueSpan inputs) = 0;
  // The first constant seen, in this graph or around it, that is identical to `constant`; at
  // worst that itself.
  virtual Value* FirstIdentical(Value* constant) = 0;

  // Makes every reader of `old_value` read `new_value`, which must be defined before them all.
  virtual void Replace(Value* old_value, Value* new_value) = 0;
  virtual void SetInput(Node& node, int index, Value* value) = 0;
  virtual void SetInputs(Node& node, ValueSpan values) = 0;
  // Call after changing a node's operator, attributes, outputs or subgraphs in place.
  virtual void Changed(Node& node) = 0;

  // Whether the size budget allows a change that adds `net_bytes` of constants to the file. It only
  // checks: bytes count once the constants are made.
  virtual bool Afford(int64_t net_bytes) = 0;
  // Whether the user asked to leave `node` alone. Only patterns of several nodes need to ask.
  virtual bool IsSkipped(const Node& node) const = 0;

  // Records why a near match was left alone. Returns false, for `return rewriter.Missed(...)`.
  virtual bool Missed(const Node& node, std::string_view reason, std::string_view remedy) = 0;
  bool Missed(const Node& node, std::string_view reason) { return Missed(node, reason, ""); }
  // Stops the run because `node` makes the model invalid. Returns false.
  virtual bool Fail(const Node& node, absl::Status status) = 0;

  // What a pass remembers between visits: one T for the whole run, made on first use.
  template <typename T>
  T& State() {
    std::shared_ptr<void>& state = states_[typeid(T)];
    if (state == nullptr) state = std::make_shared<T>();
    return *static_cast<T*>(state.get());
  }

 private:
  std::map<std::type_index, std::shared_ptr<void>> states_;
};

struct Pass {
  std::string_view name;     // As --skip-pass and the report spell it.
  std::string_view summary;  // One line.
  std::string_view ops;      // The operator types it starts from, between spaces; empty for all.
  // Returns whether the graph changed.
  bool (*apply)(Node& node, Rewriter& rewriter);
  bool only_for_files = false;  // A device gains nothing by it.
};

}  // namespace foldc

#endif  // FOLDC_COMPILER_REWRITE_REWRITER_H_
