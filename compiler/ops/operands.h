#ifndef FOLDC_COMPILER_OPS_OPERANDS_H_
#define FOLDC_COMPILER_OPS_OPERANDS_H_

#include <optional>

#include "compiler/datum.h"
#include "compiler/graph.h"

namespace foldc {

// A node with what is known of its inputs. The views in this folder read operators through it, so
// one view serves passes and code generation (which know constants and types) and folding kernels
// (which know everything). A view declines when it needs something that is not known.
class Operands {
 public:
  Operands(const Node& node) : node_(&node) {}  // NOLINT(google-explicit-constructor)
  Operands(const Node& node, absl::Span<const Datum> data) : node_(&node), data_(data) {}

  const Node& node() const { return *node_; }
  const Attributes& attributes() const { return node_->attributes(); }
  int opset() const { return node_->opset(); }
  bool has(int index) const { return node_->input(index) != nullptr; }

  // Null if the input is omitted or its elements are not known.
  const Tensor* tensor(int index) const {
    if (!has(index)) return nullptr;
    if (data_.empty()) return node_->input(index)->constant();
    return data_[index].is_tensor() ? &data_[index].tensor() : nullptr;
  }
  // -1 if not known.
  int rank(int index) const {
    if (const Tensor* known = tensor(index)) return known->rank();
    return has(index) ? node_->input(index)->rank() : -1;
  }
  // Nothing unless every size is known.
  std::optional<Shape> shape(int index) const {
    if (const Tensor* known = tensor(index)) return known->shape();
    return has(index) ? node_->input(index)->type().StaticShape() : std::nullopt;
  }

 private:
  const Node* node_;
  absl::Span<const Datum> data_;
};

}  // namespace foldc

#endif  // FOLDC_COMPILER_OPS_OPERANDS_H_
