// Sequences of known length become a SequenceConstruct, whose readers then take its inputs.
#include <algorithm>
#include <numeric>

#include "compiler/tensor/elements.h"
#include "passes/fold/passes.h"
#include "passes/limits.h"
#include "passes/simplify/build.h"

namespace foldc {
namespace {

constexpr int64_t kLongestSequence = 1024;

std::optional<std::vector<Value*>> Items(const Value& sequence) {
  if (sequence.ProducedBy("SequenceEmpty") != nullptr) return std::vector<Value*>();
  const Node* construct = sequence.ProducedBy("SequenceConstruct");
  if (construct == nullptr || construct->num_inputs() > kLongestSequence) return std::nullopt;
  return std::vector<Value*>(construct->inputs().begin(), construct->inputs().end());
}

// In [0, last]; `fallback` if the input is omitted.
std::optional<int64_t> PositionOf(const Value* given, int64_t length, int64_t last,
                                  int64_t fallback) {
  const std::optional<Ints> values = given == nullptr ? Ints{fallback} : given->ConstantInts();
  if (!values || values->size() != 1) return std::nullopt;
  const int64_t position = values->front() + (values->front() < 0 ? length : 0);
  return position >= 0 && position <= last ? std::optional(position) : std::nullopt;
}

std::optional<Ints> SplitSizes(const Node& node, const Dim& size) {
  const Value* given = node.input(1);
  std::optional<Ints> values = given == nullptr ? Ints{1} : given->ConstantInts();
  if (!values || values->empty()) return std::nullopt;
  if (given != nullptr && given->rank() > 0) return values;
  const int64_t chunk = values->front();
  if (size.number() < 1 || chunk < 1 || size.number() / chunk > kLongestSequence)
    return std::nullopt;
  Ints sizes(size.number() / chunk, chunk);
  if (size.number() % chunk != 0) sizes.push_back(size.number() % chunk);
  return sizes;
}

bool CanResolve(const Use& use) {
  const Node& reader = *use.node;
  return reader.Is("SequenceLength") || reader.Is("ConcatFromSequence") ||
         reader.Is("SequenceInsert") || reader.Is("SequenceErase") ||
         (reader.Is("SequenceAt") && reader.input(1) != nullptr &&
          reader.input(1)->constant() != nullptr);
}

Value* ResolveSplit(const Node& node, Rewriter& rewriter) {
  const int64_t axis = node.attributes().Int("axis", 0);
  const std::optional<Ints> sizes = SplitSizes(node, node.input(0)->type().dim(axis));
  const auto takes_items = [&](const Use& use) {
    return CanResolve(use) || (LimitsOf(rewriter).unrolls_stacks && use.node->is_return() &&
                               use.node->graph().parent() == nullptr);
  };
  if (!sizes || !std::ranges::all_of(node.output()->uses(), takes_items)) return nullptr;
  const ValueSpan pieces =
      EmitSplit(node.input(0), static_cast<int>(axis), *sizes, rewriter).outputs();
  std::vector<Value*> parts(pieces.begin(), pieces.end());
  if (node.input(1) == nullptr && node.attributes().Int("keepdims", 1) == 0) {
    for (Value*& part : parts) part = EmitWithAxes("Squeeze", part, {axis}, rewriter);
  }
  return rewriter.Emit("SequenceConstruct", parts);
}

// What the node's output is, or null.
Value* Resolve(const Node& node, std::vector<Value*> items, Rewriter& rewriter) {
  const int64_t length = std::ssize(items);
  if (node.Is("SequenceLength"))
    return rewriter.Constant(Tensor::Scalar(length), node.output()->name());
  if (node.Is("SequenceInsert")) {
    const std::optional<int64_t> position = PositionOf(node.input(2), length, length, length);
    if (!position) return nullptr;
    items.insert(items.begin() + *position, node.input(1));
    return rewriter.Emit("SequenceConstruct", items);
  }
  if (items.empty()) return nullptr;
  if (node.Is("ConcatFromSequence")) {
    const int64_t axis = node.attributes().Int("axis", 0);
    if (node.attributes().Int("new_axis", 0) != 0) return EmitStack(rewriter, items, axis);
    return rewriter.Emit("Concat", items, {{"axis", axis}});
  }
  const std::optional<int64_t> position = PositionOf(node.input(1), length, length - 1, length - 1);
  if (!position) return nullptr;
  if (node.Is("SequenceAt")) return items[*position];
  items.erase(items.begin() + *position);
  return items.empty() ? nullptr : rewriter.Emit("SequenceConstruct", items);
}

// One copy of the body for each item, which only compiling needs.
bool UnrollMap(Node& node, Rewriter& rewriter) {
  const std::optional<std::vector<Value*>> first = Items(*node.input(0));
  if (!LimitsOf(rewriter).unrolls_stacks || !first || first->empty()) return false;
  std::vector<std::vector<Value*>> calls(first->size());
  for (Value* input : node.inputs()) {
    const std::optional<std::vector<Value*>> items =
        input->type().is_tensor() ? std::vector(calls.size(), input) : Items(*input);
    if (!items || items->size() != calls.size()) return false;
    for (size_t i = 0; i < calls.size(); ++i) calls[i].push_back((*items)[i]);
  }
  for (std::vector<Value*>& call : calls) call = rewriter.Inline(*node.subgraph("body"), call);
  for (int output = 0; output < node.num_outputs(); ++output) {
    if (node.output(output) == nullptr) continue;
    std::vector<Value*> items;
    items.reserve(calls.size());
    for (const std::vector<Value*>& results : calls) items.push_back(results[output]);
    rewriter.Replace(node.output(output), rewriter.Emit("SequenceConstruct", items));
  }
  return true;
}

bool IsSurelyPresent(const Value& value) {
  // A loop may carry an optional that starts as a tensor.
  if (value.is_graph_input() && value.graph().parent() != nullptr) return false;
  return value.type().is_tensor() || value.type().kind == Type::Kind::kSequence;
}

}  // namespace

Value* EmitStack(Rewriter& rewriter, ValueSpan parts, int64_t axis) {
  std::vector<Value*> slices;
  for (Value* part : parts) slices.push_back(EmitWithAxes("Unsqueeze", part, {axis}, rewriter));
  return rewriter.Emit("Concat", slices, {{"axis", axis}});
}

bool ResolveSequence(Node& node, Rewriter& rewriter) {
  if (!node.op().domain.empty() || node.opset() < 11) return false;
  if (node.Is("SequenceMap")) return UnrollMap(node, rewriter);
  Value* result = nullptr;
  if (node.Is("SplitToSequence")) {
    result = ResolveSplit(node, rewriter);
  } else if (std::optional<std::vector<Value*>> items = Items(*node.input(0))) {
    result = Resolve(node, *std::move(items), rewriter);
  }
  if (result == nullptr)
    return rewriter.Missed(node, "the sequence's length or the position is only known at run time");
  rewriter.Replace(node.output(), result);
  return true;
}

bool ResolveOptional(Node& node, Rewriter& rewriter) {
  if (!node.op().domain.empty() || node.opset() < 15) return false;
  Value* content = node.input(0);
  if (content != nullptr && content->ProducedBy("Optional") != nullptr) {
    content = content->producer()->input(0);
  } else if (content != nullptr && !IsSurelyPresent(*content)) {
    return false;
  }
  if (node.Is("OptionalHasElement"))
    content = rewriter.Constant(MakeScalar(DType::kBool, content == nullptr ? 0 : 1),
                                node.output()->name());
  if (content == nullptr) return false;
  rewriter.Replace(node.output(), content);
  return true;
}

}  // namespace foldc
