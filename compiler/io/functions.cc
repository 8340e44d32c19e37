#include "compiler/io/functions.h"

#include <tuple>

#include "absl/container/flat_hash_map.h"
#include "compiler/base/limits.h"
#include "compiler/base/status.h"
#include "compiler/infer/onnx_bridge.h"
#include "compiler/io/graph_reader.h"
#include "compiler/onnx/fields.h"

namespace foldc {
namespace {

// Walks the calls that a model's graph makes, directly or not, without loading any body.
class CallWalker {
 public:
  struct Expansion {
    int64_t nodes = 0;
    int depth = 0;  // Of calls and subgraphs together.
  };

  explicit CallWalker(const Model& model) {
    for (const Function& function : model.functions) {
      functions_.try_emplace({function.domain, function.name, function.overload}, &function);
    }
    ForEachNode(*model.graph, [&](const Node& node) {
      const Name name = {node.op().domain, node.op().type,
                         TextField(node.passthrough, NodeField::kOverload)};
      Add(total_, OfCall(name, 0));
    });
  }

  const absl::Status& status() const { return status_; }
  bool IsCalled(const Function& function) const { return expansions_.contains(&function); }

 private:
  using Name = std::tuple<std::string_view, std::string_view, std::string_view>;

  void Add(Expansion& sum, Expansion part) {
    sum = {.nodes = sum.nodes + part.nodes, .depth = std::max(sum.depth, part.depth)};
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

  Expansion OfBody(std::string_view proto, int node_field, int depth) {
    Expansion sum{.nodes = 1};
    for (WireReader reader(proto); CheckDepth(depth) && reader.Next();) {
      if (reader.number() == node_field) Add(sum, OfNode(reader.Text(), depth));
    }
    ++sum.depth;
    return sum;
  }

  Expansion OfNode(std::string_view proto, int depth) {
    Expansion sum =
        OfCall({NormalizedDomain(TextField(proto, NodeField::kDomain)),
                TextField(proto, NodeField::kOp), TextField(proto, NodeField::kOverload)},
               depth);
    for (WireReader node(proto); node.Next();) {
      if (node.number() != NodeField::kAttribute) continue;
      for (WireReader field(node.Text()); field.Next();) {
        if (field.number() == AttributeField::kGraph || field.number() == AttributeField::kGraphs) {
          Add(sum, OfBody(field.Text(), GraphField::kNode, depth + 1));
        }
      }
    }
    return sum;
  }

  absl::flat_hash_map<Name, const Function*> functions_;
  absl::flat_hash_map<const Function*, std::optional<Expansion>>
      expansions_;  // Nothing while open.
  Expansion total_;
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
