#include "compiler/io/functions.h"

#include <tuple>

#include "absl/container/flat_hash_map.h"
#include "compiler/base/limits.h"
#include "compiler/base/status.h"
#include "compiler/infer/onnx_bridge.h"
#include "compiler/io/graph_reader.h"
#include "compiler/onnx/fields.h"
#include "compiler/onnx/node_proto.h"

namespace foldc {
namespace {

// Walks the calls that a model's graph makes, directly or not, without loading any body.
class CallWalker {
 public:
  struct Expansion {
    int64_t nodes = 0;
    int depth = 0;       // Of calls and subgraphs together.
    int64_t copies = 0;  // Of the graphs that the enclosing function is passed.
  };

  explicit CallWalker(const Model& model) {
    for (const Function& function : model.functions) {
      functions_.try_emplace({function.domain, function.name, function.overload}, &function);
    }
    OfGraph(*model.graph);
  }

  const absl::Status& status() const { return status_; }
  bool IsCalled(const Function& function) const { return expansions_.contains(&function); }

 private:
  using Name = std::tuple<std::string_view, std::string_view, std::string_view>;

  void Add(Expansion& sum, Expansion part) {
    sum = {.nodes = std::min(sum.nodes + part.nodes, kMaxNodes + 1),
           .depth = std::max(sum.depth, part.depth),
           .copies = std::min(sum.copies + part.copies, kMaxNodes + 1)};
    if (sum.nodes > kMaxNodes) {
      status_.Update(
          Declined("its functions expand to more than ", kMaxNodes, " nodes, the limit"));
    }
    CheckDepth(sum.depth);
  }

  bool CheckDepth(int depth) {
    if (depth > kMaxNesting) {
      status_.Update(
          Declined("its functions nest deeper than ", kMaxNesting, " levels, the limit"));
    }
    return status_.ok();
  }

  Expansion OfCall(const Name& name, int depth) {
    const auto found = functions_.find(name);
    if (found == functions_.end()) return {.nodes = 1};
    const Function& function = *found->second;
    const auto [known, is_new] = expansions_.try_emplace(&function);
    if (is_new) {
      const Expansion body = OfBody(function.proto.view(), FunctionField::kNode, depth + 1);
      expansions_[&function] = body;
      return body;
    }
    if (!known->second)
      status_.Update(Invalid("function ", Quoted(function.name), " calls itself"));
    return known->second.value_or(Expansion());
  }

  // A function copies the graphs that it is passed, into its own nodes, as often as it names one.
  Expansion WithGraphs(Expansion call, Expansion graphs) {
    const int64_t times = std::max<int64_t>(std::exchange(call.copies, 0), 1);
    const int depth = graphs.depth + (graphs.nodes + graphs.copies > 0 ? call.depth : 0);
    Add(call, {.nodes = times * graphs.nodes, .depth = depth, .copies = times * graphs.copies});
    return call;
  }

  Expansion OfGraph(const Graph& graph) {
    Expansion sum;
    for (const Node* node = graph.first_node(); node != nullptr; node = node->next()) {
      Expansion graphs;
      for (const Subgraph& subgraph : node->subgraphs()) Add(graphs, OfGraph(*subgraph.graph));
      const Name name = {node->op().domain, node->op().type,
                         TextField(node->passthrough, NodeField::kOverload)};
      Add(sum, WithGraphs(OfCall(name, 0), graphs));
    }
    return sum;
  }

  Expansion OfBody(std::string_view proto, int node_field, int depth) {
    Expansion sum{.nodes = 1};
    for (WireReader reader(proto); CheckDepth(depth) && reader.Next();) {
      if (reader.number() == node_field) Add(sum, OfNode(reader.Text(), depth));
    }
    ++sum.depth;
    return sum;
  }

  Expansion OfAttribute(std::string_view proto, int depth) {
    Expansion sum;
    for (WireReader field(proto); field.Next();) {
      if (field.number() == AttributeField::kGraph || field.number() == AttributeField::kGraphs) {
        Add(sum, OfBody(field.Text(), GraphField::kNode, depth + 1));
      }
    }
    if (NamesAGraph(proto)) ++sum.copies;
    return sum;
  }

  Expansion OfNode(std::string_view proto, int depth) {
    const Expansion call =
        OfCall({NormalizedDomain(TextField(proto, NodeField::kDomain)),
                TextField(proto, NodeField::kOp), TextField(proto, NodeField::kOverload)},
               depth);
    Expansion graphs;
    for (WireReader node(proto); node.Next();) {
      if (node.number() == NodeField::kAttribute) Add(graphs, OfAttribute(node.Text(), depth));
    }
    return WithGraphs(call, graphs);
  }

  absl::flat_hash_map<Name, const Function*> functions_;
  absl::flat_hash_map<const Function*, std::optional<Expansion>>
      expansions_;  // Nothing while open.
  absl::Status status_;
};

}  // namespace

absl::Status CheckFunctionCalls(const Model& model) {
  return model.functions.empty() ? absl::OkStatus() : CallWalker(model).status();
}

void RemoveUnusedFunctions(Model& model) {
  if (model.functions.empty()) return;
  const CallWalker walker(model);
  if (!walker.status().ok()) return;
  std::vector<Function> called;
  for (const Function& function : model.functions) {
    if (walker.IsCalled(function)) called.push_back(function);
  }
  model.functions = std::move(called);
}

const Function* FindFunction(const Model& model, const Node& call) {
  for (const Function& function : model.functions) {
    if (function.name == call.op().type && function.domain == call.op().domain &&
        function.overload == TextField(call.passthrough, NodeField::kOverload)) {
      return &function;
    }
  }
  return nullptr;
}

absl::StatusOr<std::unique_ptr<Graph>> LocalFunctionBody(const Function& function,
                                                         const Node& call) {
  return ReadFunctionBody({.file = function.proto, .external_data = function.external_data.get()},
                          call);
}

bool HasSchemaFunction(const Node& call) { return SchemaHasFunction(call.op()); }

absl::StatusOr<std::unique_ptr<Graph>> SchemaFunctionBody(const Node& call,
                                                          absl::Span<const Type> input_types) {
  FOLDC_RETURN_IF_ERROR(CheckAgainstSchema(call));
  FOLDC_ASSIGN_OR_RETURN(const SchemaFunction function, BuildSchemaFunction(call, input_types));
  return ReadFunctionBody({.file = Bytes::Copy(function.proto.data(), function.proto.size())}, call,
                          function.defaults);
}

}  // namespace foldc
