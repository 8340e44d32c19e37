#include "passes/simplify/match.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_split.h"
#include "compiler/tensor/elements.h"
#include "folding_kernels/registry.h"

namespace foldc {

bool IsAnyOf(const Node& node, std::string_view ops) {
  if (!node.op().domain.empty()) return false;
  for (const std::string_view op : absl::StrSplit(ops, ' ')) {
    if (op == node.op().type) return true;
  }
  return false;
}

bool IsElementwise(const Node& node) {
  const auto is_own = [own = FindKernel(node.op())](const Kernel& kernel) {
    return &kernel == own;
  };
  return std::ranges::any_of(UnaryKernels(), is_own) ||
         std::ranges::any_of(ElementwiseKernels(), is_own) || IsAnyOf(node, "Cast Where");
}

Node* Feeder(const Node& reader, int index, const Rewriter& rewriter) {
  const Value* value = reader.input(index);
  Node* producer = value == nullptr ? nullptr : value->producer();
  if (producer == nullptr || &producer->graph() != &reader.graph()) return nullptr;
  return rewriter.IsSkipped(*producer) ? nullptr : producer;
}

Node* Feeder(const Node& reader, int index, std::string_view ops, const Rewriter& rewriter) {
  Node* feeder = Feeder(reader, index, rewriter);
  return feeder != nullptr && IsAnyOf(*feeder, ops) ? feeder : nullptr;
}

Node* SoleFeeder(const Node& reader, int index, std::string_view ops, const Rewriter& rewriter) {
  const Value* value = reader.input(index);
  return value != nullptr && value->has_one_use() ? Feeder(reader, index, ops, rewriter) : nullptr;
}

std::optional<double> ScalarOf(const Value* value) {
  const Tensor* tensor = value == nullptr ? nullptr : value->constant();
  if (tensor == nullptr || tensor->count() != 1 || !IsNumeric(tensor->dtype())) return std::nullopt;
  return ElementAsDouble(*tensor, 0);
}

bool IsSquareOf(const Node* square, const Value* value) {
  if (square == nullptr || square->input(0) != value) return false;
  if (square->Is("Mul")) return square->input(1) == value;
  return ScalarOf(square->input(1)) == 2 && BroadcastsInto(square->input(1)->type(), value->type());
}

bool IsAbout(double literal, double exact, DType type) {
  const double tolerance = BitsOf(type) < 32 ? 2e-3 : 1e-5;
  return std::abs(literal - exact) <= tolerance * std::abs(exact);
}

bool BroadcastsInto(const Type& operand, const Type& target) {
  if (operand.rank() == 0) return true;
  if (operand.rank() < 0 || operand.rank() > target.rank()) return false;
  for (int axis = -operand.rank(); axis < 0; ++axis) {
    if (!operand.dim(axis).Is(1) && !operand.dim(axis).SurelyEquals(target.dim(axis))) return false;
  }
  return true;
}

int64_t BytesLeftBehind(const Value& constant) {
  return constant.has_one_use() ? 0 : static_cast<int64_t>(constant.constant()->byte_size());
}

}  // namespace foldc
