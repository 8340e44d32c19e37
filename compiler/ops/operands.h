#ifndef FOLDC_COMPILER_OPS_OPERANDS_H_
#define FOLDC_COMPILER_OPS_OPERANDS_H_

#include <optional>
#include <string_view>

#include "compiler/ir/graph.h"
#include "compiler/ops/sizes.h"
#include "compiler/tensor/datum.h"

namespace foldc {

// A node with what is known of its inputs. The views in this folder read operators through it, so
// one view serves inference, passes and code generation (which know constants and types) and
// folding kernels (which know everything). A size that a view cannot tell is an unknown Dim; for
// anything else that it lacks, it declines.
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
  // Nothing unless every size is a number.
  std::optional<Shape> shape(int index) const;
  // Unknown if there is no such axis. A negative one counts from the end.
  Dim dim(int index, int axis) const;
  // Of a small integer tensor that is at least partly known, in row-major order.
  std::optional<Dims> elements(int index) const;
  DType dtype(int index) const {
    if (const Tensor* known = tensor(index)) return known->dtype();
    return has(index) ? node_->input(index)->dtype() : DType::kUndefined;
  }

  // These are invalid if the input is omitted, and decline if it is not known well enough.
  absl::StatusOr<int> KnownRank(int index) const;
  absl::StatusOr<Dims> KnownDims(int index) const;  // Needs only the rank.
  absl::StatusOr<Shape> KnownShape(int index) const;
  absl::StatusOr<const Tensor*> KnownTensor(int index) const;
  absl::StatusOr<Ints> KnownInts(int index) const;
  absl::StatusOr<double> KnownNumber(int index) const;  // Of a tensor with one element.
  absl::StatusOr<int64_t> KnownInt(int index) const;    // The same.
  // The elements of a list of integers, for which it is enough to know how many there are.
  absl::StatusOr<Dims> Sizes(int index) const;
  absl::StatusOr<Dim> Size(int index) const;  // Of a tensor with one element.

  // The attribute `axis`, within the rank of input 0.
  absl::StatusOr<int> Axis(int64_t fallback) const;
  // A list that was the attribute `name` until it became input `index`. Empty if it is neither.
  absl::StatusOr<Ints> ListOf(std::string_view name, int index) const;
  absl::StatusOr<Dims> SizesOf(std::string_view name, int index) const;

 protected:
  // From now on the inputs have these types, one for each. They must outlive this.
  void SetTypes(absl::Span<const Type> types) { types_ = types; }

 private:
  const Type& type(int index) const {
    return types_.empty() ? node_->input(index)->type() : types_[index];
  }
  absl::Status NotKnown(int index, std::string_view what) const;

  const Node* node_;
  absl::Span<const Datum> data_;
  absl::Span<const Type> types_;
};

// The integers in a small constant or partly known tensor, in row-major order.
std::optional<Dims> KnownElements(const Value& value);

// Maps each axis to [0, rank), keeping the order. A repeated axis is invalid.
absl::StatusOr<Ints> NormalizeAxes(IntSpan axes, int64_t rank);

// 0, 1, ..., rank - 1
Ints AllAxes(int64_t rank);

}  // namespace foldc

#endif  // FOLDC_COMPILER_OPS_OPERANDS_H_
