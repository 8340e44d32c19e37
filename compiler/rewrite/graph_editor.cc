#include "compiler/rewrite/graph_editor.h"

#include <algorithm>

#include "compiler/base/status.h"
#include "compiler/infer/infer.h"
#include "compiler/ir/clone.h"

namespace foldc {
namespace {

// The least that a node takes in a file.
constexpr int64_t kNodeBytes = 24;

bool IsDead(const Node& node) {
  // A node without outputs can only be there for its effects.
  return node.num_outputs() > 0 && std::ranges::none_of(node.outputs(), [](const Value* output) {
           return output != nullptr && output->is_used();
         });
}

bool SameKnowledge(const std::optional<Dims>& a, const std::optional<Dims>& b) {
  if (!a || !b) return !a && !b;
  return std::ranges::equal(*a, *b, [](const Dim& x, const Dim& y) {
    return x.SurelyEquals(y) || (x.is_unknown() && y.is_unknown());
  });
}

bool SameType(const Type& a, const Type& b) {
  if (a.content && b.content) return a.kind == b.kind && SameType(*a.content, *b.content);
  return a.kind == b.kind && a.dtype == b.dtype && SameKnowledge(a.dims, b.dims) &&
         SameKnowledge(a.elements, b.elements);
}

// Adds to `type` what `other`, of the same value, knows better.
void Learn(Type& type, const Type& other) {
  if (type.kind == Type::Kind::kUnknown) type = other;
  if (!type.is_tensor() || !other.is_tensor()) return;
  if (type.dtype == DType::kUndefined) type.dtype = other.dtype;
  if (!type.dims) type.dims = other.dims;
  for (int axis = 0; axis < type.rank() && type.rank() == other.rank(); ++axis) {
    Dim& size = (*type.dims)[axis];
    if (size.is_unknown() || (size.is_symbolic() && other.dim(axis).is_number()))
      size = other.dim(axis);
  }
}

// A symbol that inference made in a body stands for another size in each copy of it.
void RenewSymbols(Node& node) {
  for (Value* output : node.outputs()) {
    if (output != nullptr) SetInferredType(*output, Declarable(output->type()));
  }
}

}  // namespace

void GraphEditor::BeginVisit(Node& node, Worklist& worklist) {
  visited_ = &node;
  worklist_ = &worklist;
  NodeState& state = states_[&node];
  state.is_visited = true;
  state.is_queued = false;
}

void GraphEditor::Enqueue(Node& node) {
  if (worklist_ == nullptr || node.is_erased()) return;
  Node* holder = &node;
  while (holder != nullptr && &holder->graph() != worklist_->graph)
    holder = holder->graph().parent();
  // The sweep has yet to reach a node that is not visited, and the next one reaches outer graphs.
  if (holder == nullptr || holder->is_return()) return;
  NodeState& state = states_[holder];
  if (state.is_visited && !std::exchange(state.is_queued, true)) worklist_->nodes.push_back(holder);
}

void GraphEditor::TouchReaders(const Value& value) {
  for (const Use& use : value.uses()) {
    MarkStale(*use.node);
    Enqueue(*use.node);
  }
}

absl::Status GraphEditor::Refresh(Node& node) {
  if (!IsStale(node)) return absl::OkStatus();
  FOLDC_ASSIGN_OR_RETURN(std::vector<Type> types, InferOutputs(node));
  NodeState& state = states_[&node];
  state.is_stale = false;
  const bool was_edited = std::exchange(state.is_edited, false);
  for (Value* output : node.outputs()) {
    if (output == nullptr) continue;
    Type& type = types[output->output_index()];
    if (!was_edited) Learn(type, output->type());
    if (SameType(type, output->type())) continue;
    SetInferredType(*output, std::move(type));
    TouchReaders(*output);
  }
  return absl::OkStatus();
}

// A node may be invalid in the middle of a change. If it stays so, its next visit fails.
void GraphEditor::InferEdited() {
  for (Node* node : uninferred_) {
    if (!node->is_erased()) Refresh(*node).IgnoreError();
  }
  uninferred_.clear();
}

void GraphEditor::NoteInserted(Node& node) {
  states_[&node].is_visited = true;
  change_.inserted.push_back(&node);
  Enqueue(node);
  uninferred_.push_back(&node);
  growth_ += kNodeBytes;
}

void GraphEditor::NoteEdited(Node& node) {
  if (node.is_return()) return;
  NodeState& state = states_[&node];
  state.is_stale = true;
  state.is_edited = true;
  if (change_.edited.empty() || change_.edited.back() != &node) change_.edited.push_back(&node);
  uninferred_.push_back(&node);
  Enqueue(node);
}

Node& GraphEditor::Insert(OpName op, ValueSpan inputs, Attributes attributes, int num_outputs) {
  if (op.opset == 0) op.opset = model_->OpsetOf(op.domain);
  Node& node = visited_->graph().AddNode(std::move(op), inputs, visited_);
  node.mutable_attributes() = std::move(attributes);
  constexpr size_t kLongestStem = 128;
  const std::string stem =
      visited_->output() == nullptr ? "" : visited_->output()->name().substr(0, kLongestStem);
  for (int i = 0; i < num_outputs; ++i) node.AddOutput(absl::StrCat(stem, "_", node.op().type));
  NoteInserted(node);
  InferEdited();
  return node;
}

Value* GraphEditor::Constant(Tensor tensor, std::string_view name_hint) {
  growth_ += static_cast<int64_t>(tensor.byte_size());
  change_.constants.push_back(
      constants_.Add(visited_->graph(), std::string(name_hint), std::move(tensor)));
  return change_.constants.back();
}

std::vector<Value*> GraphEditor::Inline(const Graph& body, ValueSpan inputs) {
  InlinedGraph inlined = InlineGraph(body, inputs, visited_->graph(), visited_);
  // Inlining a body many times must not store its weights as often.
  for (Value* copy : inlined.constants) {
    Value* first = FirstIdentical(copy);
    copy->ReplaceAllUsesWith(first);
    std::ranges::replace(inlined.outputs, copy, first);
    growth_ += static_cast<int64_t>(copy->constant()->byte_size());
    change_.constants.push_back(copy);
  }
  for (Node* node : inlined.nodes) {
    RenewSymbols(*node);
    for (const Subgraph& subgraph : node->subgraphs()) ForEachNode(*subgraph.graph, RenewSymbols);
    NoteInserted(*node);
  }
  ForEachNode(body, [&](const Node& node) {
    const OpName& op = node.op();
    if (op.opset != 0 && model_->OpsetOf(op.domain) == 0)
      model_->opsets.push_back({op.domain, op.opset});
  });
  InferEdited();
  return std::move(inlined.outputs);
}

void GraphEditor::Replace(Value* old_value, Value* new_value) {
  if (old_value == new_value) return;
  if (Node* producer = new_value->producer()) {
    const auto recent =
        std::span(change_.inserted).last(std::min<size_t>(change_.inserted.size(), 16));
    if (std::ranges::find(recent, producer) != recent.end()) {
      new_value->set_name(old_value->name());
      if (old_value->producer() != nullptr) new_value->passthrough = old_value->passthrough;
      Type type = new_value->type();
      Learn(type, old_value->type());
      new_value->set_type(std::move(type));
    }
  }
  change_.replaced_by_constant |= new_value->constant() != nullptr;
  TouchReaders(*old_value);
  old_value->ReplaceAllUsesWith(new_value);
  change_.abandoned.push_back(old_value);
}

void GraphEditor::SetInput(Node& node, int index, Value* value) {
  Value* old = node.input(index);
  node.SetInput(index, value);
  if (old != nullptr) change_.abandoned.push_back(old);
  NoteEdited(node);
}

void GraphEditor::SetInputs(Node& node, ValueSpan values) {
  for (Value* old : node.inputs()) {
    if (old != nullptr) change_.abandoned.push_back(old);
  }
  node.SetInputs(values);
  NoteEdited(node);
}

void GraphEditor::Changed(Node& node) {
  change_.redefined = true;
  NoteEdited(node);
  InferEdited();
}

void GraphEditor::Erase(Node& node) {
  const auto note = [&](Node& gone) {
    change_.erased.push_back(&gone);
    growth_ -= kNodeBytes;
    for (Value* input : gone.inputs()) {
      if (input != nullptr) change_.abandoned.push_back(input);
    }
  };
  note(node);
  for (const Subgraph& subgraph : node.subgraphs()) ForEachNode(*subgraph.graph, note);
  if (!node.subgraphs().empty())
    std::ranges::copy(node.CapturedValues(), std::back_inserter(change_.abandoned));
  node.graph().Erase(node);
}

void GraphEditor::Collect(Value& value) {
  Node* producer = value.producer();
  if (value.has_one_use()) Enqueue(*value.uses()[0].node);
  if (value.constant() != nullptr && !value.is_used()) {
    growth_ -= static_cast<int64_t>(value.constant()->byte_size());
    constants_.Drop(value);
  } else if (producer != nullptr && !producer->is_erased()) {
    if (IsDead(*producer)) {
      Erase(*producer);
    } else if (value.uses().size() <= 1) {
      Enqueue(*producer);
    }
  }
}

void GraphEditor::Settle(std::string_view pass, Journal& journal) {
  InferEdited();
  std::vector<Value*>& pending = change_.abandoned;
  pending.insert(pending.begin(), change_.constants.begin(), change_.constants.end());
  for (const Node* node : change_.inserted) {
    if (node->output() != nullptr) pending.insert(pending.end(), node->output());
  }
  // NOLINTNEXTLINE(modernize-loop-convert): erasing a node adds its inputs.
  for (size_t i = 0; i < pending.size(); ++i) Collect(*pending[i]);
  RecordChange(change_, pass, journal);
  change_.Clear();
}

void GraphEditor::EraseDeadNodes(Graph& graph, Journal& journal) {
  for (Node* node : graph.Nodes()) {
    if (node->is_erased()) continue;
    if (IsDead(*node)) {
      Erase(*node);
      Settle("", journal);
      continue;
    }
    for (const Subgraph& subgraph : node->subgraphs()) EraseDeadNodes(*subgraph.graph, journal);
  }
}

}  // namespace foldc
