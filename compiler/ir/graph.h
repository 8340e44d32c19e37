// The IR: graphs of nodes that read and define values.
//
// A graph's outputs are the inputs of its return node, so "is an output" is one more use and
// replacing a value needs no special case; the outputs' names live in Graph::output_ports(). A node
// in a subgraph reads outer values directly, and that too is an ordinary use. Names are only hints:
// saving makes them unique.
#ifndef FOLDC_COMPILER_IR_GRAPH_H_
#define FOLDC_COMPILER_IR_GRAPH_H_

#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/ir/attributes.h"
#include "compiler/ir/type.h"
#include "compiler/tensor/tensor.h"

namespace foldc {

class Graph;
class Node;
class Value;

using ValueSpan = absl::Span<Value* const>;

struct Use {
  Node* node;
  int index;
};

class Value {
 public:
  Value(Graph* graph, std::string name) : graph_(graph), name_(std::move(name)) {}
  Value(const Value&) = delete;
  Value& operator=(const Value&) = delete;
  ~Value() = default;

  Graph& graph() const { return *graph_; }
  const std::string& name() const { return name_; }
  void set_name(std::string name) { name_ = std::move(name); }

  // Null for graph inputs and constants.
  Node* producer() const { return producer_; }
  int output_index() const { return output_index_; }
  // The producer if it is the standard operator `op`, else null.
  Node* ProducedBy(std::string_view op) const;
  bool is_graph_input() const { return is_graph_input_; }

  const Type& type() const { return type_; }
  void set_type(Type type) { type_ = std::move(type); }
  DType dtype() const { return type_.dtype; }
  int rank() const { return type_.rank(); }

  // Null unless this is a constant. A default that the caller may override is none.
  const Tensor* constant() const { return constant_ ? &*constant_ : nullptr; }
  std::optional<Ints> ConstantInts() const;

  // In no particular order.
  const std::vector<Use>& uses() const { return uses_; }
  bool is_used() const { return !uses_.empty(); }
  bool has_one_use() const { return uses_.size() == 1; }
  void ReplaceAllUsesWith(Value* other);

  // Fields of a constant's TensorProto that foldc only passes through.
  std::string passthrough;

 private:
  friend class Graph;
  friend class Node;

  Graph* graph_;
  std::string name_;
  Node* producer_ = nullptr;
  int output_index_ = 0;
  bool is_graph_input_ = false;
  Type type_;
  std::optional<Tensor> constant_;
  std::vector<Use> uses_;
};

struct Subgraph {
  std::string attribute;
  std::unique_ptr<Graph> graph;
  bool in_list = false;  // One of several graphs under this attribute.
};

// The standard domain is "", however the file spells it.
struct OpName {
  std::string type;
  std::string domain;
  int opset = 0;  // The version of `domain` that the model imports.
};

class Node {
 public:
  Node(Graph* graph, OpName op);
  Node(const Node&) = delete;
  Node& operator=(const Node&) = delete;
  ~Node();

  Graph& graph() const { return *graph_; }
  const OpName& op() const { return op_; }
  void set_op(OpName op) { op_ = std::move(op); }
  int opset() const { return op_.opset; }
  bool Is(std::string_view type) const { return op_.type == type && op_.domain.empty(); }
  bool is_return() const;
  bool is_erased() const { return erased_; }

  // For messages: node "/neck/Resize" (Resize, opset 17).
  std::string Describe() const;

  // An omitted input is null, as is one past the end.
  ValueSpan inputs() const { return inputs_; }
  int num_inputs() const { return static_cast<int>(inputs_.size()); }
  Value* input(int index) const { return index < num_inputs() ? inputs_[index] : nullptr; }
  void SetInput(int index, Value* value);  // Grows the list as needed.
  void SetInputs(ValueSpan values);

  // An omitted output is null, as is one past the end.
  ValueSpan outputs() const { return outputs_; }
  int num_outputs() const { return static_cast<int>(outputs_.size()); }
  Value* output(int index = 0) const { return index < num_outputs() ? outputs_[index] : nullptr; }
  Value* AddOutput(std::string hint);
  void AddOmittedOutput() { outputs_.push_back(nullptr); }
  // The output must be unused.
  void OmitOutput(int index);

  const Attributes& attributes() const { return attributes_; }
  Attributes& mutable_attributes() { return attributes_; }

  const std::vector<Subgraph>& subgraphs() const { return subgraphs_; }
  Graph* subgraph(std::string_view attribute) const;
  Graph& AddSubgraph(std::string attribute, bool in_list = false);
  // The values from outside this node that its subgraphs read, in order of first use.
  std::vector<Value*> CapturedValues() const;

  // Neighbours in the graph's order; null at the ends.
  Node* next() const { return next_; }
  Node* previous() const { return previous_; }
  // For two nodes of one graph, neither its return node. Takes constant time.
  bool IsBefore(const Node& other) const { return label_ < other.label_; }

  std::string name;
  // The nodes of the loaded model that this one stands for, numbered in the order of loading.
  absl::InlinedVector<int32_t, 2> origins;
  // Fields of the NodeProto that foldc only passes through.
  std::string passthrough;

 private:
  friend class Graph;

  Graph* graph_;
  OpName op_;
  absl::InlinedVector<Value*, 3> inputs_;
  absl::InlinedVector<int, 3> use_positions_;  // Where each input lists this use: O(1) removal.
  absl::InlinedVector<Value*, 1> outputs_;
  Attributes attributes_;
  std::vector<Subgraph> subgraphs_;
  Node* previous_ = nullptr;
  Node* next_ = nullptr;
  uint64_t label_ = 0;  // Grows along the graph's order, with gaps for insertions.
  bool erased_ = false;
};

// An input or output of a graph as the file declares it.
struct Port {
  std::string name;
  Type declared;
  std::optional<Tensor> default_value;  // An initializer that the caller may override.
  std::string passthrough;              // The ValueInfoProto's other fields.
};

// Owns its nodes and values. Pointers to them stay valid for the graph's life, erased or not.
class Graph {
 public:
  explicit Graph(Node* parent = nullptr);
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;
  ~Graph();

  // The node that holds this subgraph; null for a model's main graph.
  Node* parent() const { return parent_; }

  ValueSpan inputs() const { return inputs_; }
  const std::vector<Port>& input_ports() const { return input_ports_; }
  Port& mutable_input_port(int index) { return input_ports_[index]; }
  Value* AddInput(Port port);
  // Removes the inputs for which `remove` holds, given their index. They must be unused.
  void RemoveInputsIf(absl::FunctionRef<bool(int)> remove);

  ValueSpan outputs() const { return return_node_.inputs(); }
  const std::vector<Port>& output_ports() const { return output_ports_; }
  Port& mutable_output_port(int index) { return output_ports_[index]; }
  void AddOutput(Port port, Value* value);
  void RemoveOutputsIf(absl::FunctionRef<bool(int)> remove);
  const Node& return_node() const { return return_node_; }
  Node& return_node() { return return_node_; }

  // Constants have no producer and no place in the order. Only those in use are saved.
  Value* AddConstant(std::string hint, Tensor tensor);
  // Frees an unused constant's elements.
  static void DropConstant(Value& value);
  // The constants of this graph that are in use, in order of creation.
  std::vector<Value*> UsedConstants() const;

  // Nodes are kept in topological order. The new node has no outputs yet; it goes in front of
  // `before`, or last if that is null or the return node.
  Node& AddNode(OpName op, ValueSpan inputs, Node* before = nullptr);
  void MoveNode(Node& node, Node* before);
  // The node's outputs must be unused.
  void Erase(Node& node);

  Node* first_node() const { return first_; }
  Node* last_node() const { return last_; }
  int64_t num_nodes() const { return num_nodes_; }
  // A snapshot, so the graph may change during the walk.
  std::vector<Node*> Nodes() const;

  std::string name;
  // Fields of the GraphProto that foldc only passes through.
  std::string passthrough;

 private:
  friend class Node;

  Value* NewValue(std::string hint);
  void Link(Node& node, Node* before);
  void Unlink(Node& node);
  static void Label(Node& node);

  Node* parent_;
  mutable std::deque<Value> values_;
  std::deque<Node> nodes_;
  Node return_node_;
  Node* first_ = nullptr;
  Node* last_ = nullptr;
  int64_t num_nodes_ = 0;
  std::vector<Value*> inputs_;
  std::vector<Port> input_ports_;
  std::vector<Port> output_ports_;
};

// Calls `visit` for every node of `graph` and, after each, for those of its subgraphs.
void ForEachNode(const Graph& graph, absl::FunctionRef<void(Node&)> visit);

}  // namespace foldc

#endif  // FOLDC_COMPILER_IR_GRAPH_H_
