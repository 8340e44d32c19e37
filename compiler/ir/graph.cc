#include "compiler/ir/graph.h"

#include <algorithm>

#include "absl/container/flat_hash_set.h"
#include "compiler/base/status.h"
#include "compiler/ir/qualified_name.h"

namespace foldc {
namespace {

// Calls `visit` for every node below `node`, return nodes included.
void ForEachInnerNode(const Node& node, absl::FunctionRef<void(Node&)> visit) {
  for (const Subgraph& subgraph : node.subgraphs()) {
    for (Node* inner = subgraph.graph->first_node(); inner != nullptr; inner = inner->next()) {
      visit(*inner);
      ForEachInnerNode(*inner, visit);
    }
    visit(subgraph.graph->return_node());
  }
}

bool IsInside(const Graph& graph, const Node& node) {
  for (const Node* owner = graph.parent(); owner != nullptr; owner = owner->graph().parent()) {
    if (owner == &node) return true;
  }
  return false;
}

template <typename Values>
void RemovePortsIf(std::vector<Port>& ports, Values& values, absl::FunctionRef<bool(int)> remove) {
  std::vector<bool> removed(ports.size());
  for (int i = 0; i < std::ssize(ports); ++i) removed[i] = remove(i);
  std::vector<Port> kept_ports;
  Values kept_values;
  for (size_t i = 0; i < ports.size(); ++i) {
    if (removed[i]) continue;
    kept_ports.push_back(std::move(ports[i]));
    kept_values.push_back(values[i]);
  }
  ports = std::move(kept_ports);
  values = std::move(kept_values);
}

}  // namespace

Node* Value::ProducedBy(std::string_view op) const {
  return producer_ != nullptr && producer_->Is(op) ? producer_ : nullptr;
}

std::optional<Ints> Value::ConstantInts() const {
  return constant_ ? constant_->ToInts() : std::nullopt;
}

void Value::ReplaceAllUsesWith(Value* other) {
  if (other == this) return;
  while (!uses_.empty()) uses_.back().node->SetInput(uses_.back().index, other);
}

Node::Node(Graph* graph, OpName op) : graph_(graph), op_(std::move(op)) {}
Node::~Node() = default;

bool Node::is_return() const { return this == &graph_->return_node(); }

std::string Node::Describe() const {
  std::string text = "node ";
  if (!name.empty()) {
    text += Quoted(name);
  } else if (output() != nullptr) {
    absl::StrAppend(&text, "of output ", Quoted(output()->name()));
  } else {
    text += "without a name";
  }
  const std::string op = Quoted(QualifiedName(op_));
  return absl::StrCat(text, " (", op.substr(1, op.size() - 2), ", opset ", op_.opset, ")");
}

void Node::SetInput(int index, Value* value) {
  if (index >= num_inputs()) {
    inputs_.resize(index + 1, nullptr);
    use_positions_.resize(index + 1, 0);
  }
  if (Value* old = inputs_[index]) {
    const Use last = old->uses_.back();
    old->uses_[use_positions_[index]] = last;
    last.node->use_positions_[last.index] = use_positions_[index];
    old->uses_.pop_back();
  }
  inputs_[index] = value;
  if (value == nullptr) return;
  use_positions_[index] = static_cast<int>(value->uses_.size());
  value->uses_.push_back({.node = this, .index = index});
}

void Node::SetInputs(ValueSpan values) {
  const absl::InlinedVector<Value*, 4> copy(values.begin(), values.end());  // May be inputs_.
  for (int i = 0; i < num_inputs(); ++i) SetInput(i, nullptr);
  inputs_.clear();
  use_positions_.clear();
  for (Value* value : copy) SetInput(num_inputs(), value);
}

Value* Node::AddOutput(std::string hint) {
  Value* value = graph_->NewValue(std::move(hint));
  value->producer_ = this;
  value->output_index_ = num_outputs();
  outputs_.push_back(value);
  return value;
}

void Node::OmitOutput(int index) {
  outputs_[index] = nullptr;
  while (!outputs_.empty() && outputs_.back() == nullptr) outputs_.pop_back();
}

Graph* Node::subgraph(std::string_view attribute) const {
  const auto found = std::ranges::find(subgraphs_, attribute, &Subgraph::attribute);
  return found == subgraphs_.end() ? nullptr : found->graph.get();
}

Graph& Node::AddSubgraph(std::string attribute, bool in_list) {
  subgraphs_.push_back({.attribute = std::move(attribute),
                        .graph = std::make_unique<Graph>(this),
                        .in_list = in_list});
  return *subgraphs_.back().graph;
}

std::vector<Value*> Node::CapturedValues() const {
  std::vector<Value*> captured;
  absl::flat_hash_set<const Value*> seen;
  ForEachInnerNode(*this, [&](const Node& inner) {
    for (Value* value : inner.inputs()) {
      if (value != nullptr && !IsInside(value->graph(), *this) && seen.insert(value).second) {
        captured.push_back(value);
      }
    }
  });
  return captured;
}

Graph::Graph(Node* parent) : parent_(parent), return_node_(this, {.type = "<return>"}) {}
Graph::~Graph() = default;

Value* Graph::NewValue(std::string hint) { return &values_.emplace_back(this, std::move(hint)); }

Value* Graph::AddInput(Port port) {
  Value* value = NewValue(port.name);
  value->is_graph_input_ = true;
  value->type_ = port.declared;
  inputs_.push_back(value);
  input_ports_.push_back(std::move(port));
  return value;
}

void Graph::RemoveInputsIf(absl::FunctionRef<bool(int)> remove) {
  RemovePortsIf(input_ports_, inputs_, remove);
}

void Graph::AddOutput(Port port, Value* value) {
  output_ports_.push_back(std::move(port));
  return_node_.SetInput(return_node_.num_inputs(), value);
}

void Graph::RemoveOutputsIf(absl::FunctionRef<bool(int)> remove) {
  std::vector<Value*> values(outputs().begin(), outputs().end());
  RemovePortsIf(output_ports_, values, remove);
  return_node_.SetInputs(values);
}

Value* Graph::AddConstant(std::string hint, Tensor tensor) {
  Value* value = NewValue(std::move(hint));
  value->type_ = Type::OfShape(tensor.dtype(), tensor.shape());
  value->constant_ = std::move(tensor);
  return value;
}

void Graph::DropConstant(Value& value) { value.constant_.reset(); }

std::vector<Value*> Graph::UsedConstants() const {
  std::vector<Value*> constants;
  for (Value& value : values_) {
    if (value.constant_ && value.is_used()) constants.push_back(&value);
  }
  return constants;
}

void Graph::Link(Node& node, Node* before) {
  if (before == &return_node_) before = nullptr;
  node.next_ = before;
  node.previous_ = before == nullptr ? last_ : before->previous_;
  (node.previous_ == nullptr ? first_ : node.previous_->next_) = &node;
  (before == nullptr ? last_ : before->previous_) = &node;
  ++num_nodes_;
  Label(node);
}

// Spreads out the shortest run of n nodes whose labels have more than n * n numbers to share, which
// relabels O(log n) nodes an insertion on average.
void Graph::Label(Node& node) {
  constexpr uint64_t kStepAtEnd = uint64_t{1} << 24;
  const uint64_t base = node.previous_ == nullptr ? 0 : node.previous_->label_;
  uint64_t gaps = 2;
  Node* end = node.next_;
  for (; end != nullptr && end->label_ - base <= gaps * gaps; end = end->next_) ++gaps;
  const uint64_t step = end == nullptr ? kStepAtEnd : (end->label_ - base) / gaps;
  uint64_t label = base;
  for (Node* moved = &node; moved != end; moved = moved->next_) moved->label_ = label += step;
}

void Graph::Unlink(Node& node) {
  (node.previous_ == nullptr ? first_ : node.previous_->next_) = node.next_;
  (node.next_ == nullptr ? last_ : node.next_->previous_) = node.previous_;
  --num_nodes_;
}

Node& Graph::AddNode(OpName op, ValueSpan inputs, Node* before) {
  Node& node = nodes_.emplace_back(this, std::move(op));
  for (Value* value : inputs) node.SetInput(node.num_inputs(), value);
  Link(node, before);
  return node;
}

void Graph::MoveNode(Node& node, Node* before) {
  if (&node == before) return;
  Unlink(node);
  Link(node, before);
}

void Graph::Erase(Node& node) {
  const auto detach = [](Node& gone) {
    gone.SetInputs({});
    gone.attributes_ = {};
    gone.erased_ = true;
  };
  ForEachInnerNode(node, detach);
  detach(node);
  Unlink(node);
}

std::vector<Node*> Graph::Nodes() const {
  std::vector<Node*> nodes;
  nodes.reserve(num_nodes_);
  for (Node* node = first_; node != nullptr; node = node->next_) nodes.push_back(node);
  return nodes;
}

void ForEachNode(const Graph& graph, absl::FunctionRef<void(Node&)> visit) {
  for (Node* node = graph.first_node(); node != nullptr; node = node->next()) {
    visit(*node);
    for (const Subgraph& subgraph : node->subgraphs()) ForEachNode(*subgraph.graph, visit);
  }
}

}  // namespace foldc
