#include "compiler/io/graph_reader.h"

#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "compiler/base/limits.h"
#include "compiler/base/mapped_file.h"
#include "compiler/base/status.h"
#include "compiler/io/census.h"
#include "compiler/io/passed_graphs.h"
#include "compiler/ir/qualified_name.h"
#include "compiler/ir/sort.h"
#include "compiler/onnx/attribute_proto.h"
#include "compiler/onnx/fields.h"
#include "compiler/onnx/node_proto.h"
#include "compiler/onnx/sparse_tensor.h"
#include "compiler/onnx/type_proto.h"

namespace foldc {
namespace {

using Views = std::vector<std::string_view>;

// The repeated fields of a GraphProto or FunctionProto.
struct GraphFields {
  Views nodes;
  Views initializers;
  Views sparse_initializers;
  Views inputs;
  Views outputs;
  Views value_infos;
};

// A node whose inputs may be defined further down.
struct PendingNode {
  Node* node;
  absl::InlinedVector<std::string_view, 4> inputs;
  std::vector<AttributeMessage> subgraphs;
};

struct Scope {
  struct Entry {
    Value* value;      // Null for a function's omitted input.
    int64_t position;  // Of its producer among the nodes; -1 without one.
  };

  Graph* graph;
  Scope* outer = nullptr;
  int depth = 0;
  absl::flat_hash_map<std::string_view, Entry> names;
  // Initializers that cannot be read. Runtimes take them as long as nothing uses them.
  absl::flat_hash_map<std::string_view, absl::Status> broken;
  int64_t position = 0;  // Of the node being connected.
  bool is_sorted = true;
};

absl::Status TooMany(std::string_view what, int64_t limit) {
  return WithRemedy(Declined("the model has more than ", limit, " ", what, ", which is the limit"),
                    "split it into several models");
}

std::string_view SparseName(std::string_view proto) {
  return TextField(TextField(proto, SparseTensorField::kValues), TensorField::kName);
}

class GraphReader {
 public:
  GraphReader(const ProtoSource& source, absl::Span<const OpsetImport> opsets)
      : source_(&source), opsets_(opsets) {}

  absl::Status ReadMain(std::string_view proto, Model& model) {
    model_ = &model;
    main_proto_ = proto;
    Scope scope{.graph = model.graph.get()};
    return ReadGraph(proto, scope);
  }

  absl::Status ReadBody(const GraphFields& fields, const Node& call, Attributes arguments,
                        Graph& body) {
    arguments_ = {.call = &call, .attributes = std::move(arguments)};
    if (call.inputs().size() > fields.inputs.size() ||
        call.outputs().size() > fields.outputs.size()) {
      return Invalid("it has more inputs or outputs than the function that it calls");
    }
    Scope scope{.graph = &body};
    for (int i = 0; i < std::ssize(fields.inputs); ++i) {
      Value* input = nullptr;
      if (i < call.num_inputs()) input = body.AddInput({.name = std::string(fields.inputs[i])});
      FOLDC_RETURN_IF_ERROR(
          Define(scope, fields.inputs[i], call.input(i) == nullptr ? nullptr : input));
    }
    passed_graphs_.emplace(call, body);
    FOLDC_RETURN_IF_ERROR(ReadNodes(fields, scope));
    for (int i = 0; i < call.num_outputs(); ++i) {
      Value* output = nullptr;
      if (call.output(i) != nullptr) {
        FOLDC_ASSIGN_OR_RETURN(output, Resolve(scope, fields.outputs[i], "returns"));
        if (output == nullptr) return Invalid("its function returns an input that was omitted");
      }
      body.AddOutput({.name = std::string(fields.outputs[i])}, output);
    }
    return absl::OkStatus();
  }

 private:
  absl::Status SplitGraph(std::string_view proto, Graph& graph, GraphFields& fields) {
    WireReader reader(proto);
    while (reader.Next()) {
      Views* list = nullptr;
      switch (reader.number()) {
        case GraphField::kNode:
          if (++num_nodes_ > kMaxNodes) return TooMany("nodes", kMaxNodes);
          fields.nodes.push_back(reader.Text());
          break;
        case GraphField::kName:
          graph.name = reader.Text();
          break;
        case GraphField::kInitializer:
          list = &fields.initializers;
          break;
        case GraphField::kSparseInitializer:
          list = &fields.sparse_initializers;
          break;
        case GraphField::kInput:
          list = &fields.inputs;
          break;
        case GraphField::kOutput:
          list = &fields.outputs;
          break;
        case GraphField::kValueInfo:
          list = &fields.value_infos;
          break;
        default:
          graph.passthrough += reader.field();
      }
      if (list != nullptr) list->push_back(reader.Text());
      if (list != nullptr && std::ssize(*list) > kMaxValues) return TooMany("values", kMaxValues);
      Passed(reader.field());
    }
    return reader.status();
  }

  // Looking at the start of each weight makes much of the file resident, unless it is given back.
  void Passed(std::string_view field) {
    constexpr size_t kReleaseEvery = size_t{16} << 20;
    passed_bytes_ += field.size();
    if (passed_bytes_ < kReleaseEvery) return;
    passed_bytes_ = 0;
    ReleasePages(source_->file);
  }

  // Building a graph up to the limits takes seconds and a gigabyte, so one that turns out larger
  // than real models are is counted before it goes on.
  absl::Status NoteBuilt() {
    constexpr int64_t kUsualParts = 150'000;
    if (++built_parts_ != kUsualParts) return absl::OkStatus();
    const Census census = TakeCensus(main_proto_);
    if (census.nodes > kMaxNodes) return TooMany("nodes", kMaxNodes);
    return census.values > kMaxValues ? TooMany("values", kMaxValues) : absl::OkStatus();
  }

  absl::Status ReadGraph(std::string_view proto, Scope& scope) {
    if (scope.depth > kMaxNesting) {
      return Declined("subgraphs nest deeper than ", kMaxNesting, " levels, which is the limit");
    }
    GraphFields fields;
    FOLDC_RETURN_IF_ERROR(SplitGraph(proto, *scope.graph, fields));
    scope.names.reserve(fields.nodes.size() + fields.initializers.size() + fields.inputs.size());
    FOLDC_RETURN_IF_ERROR(ReadInputsAndInitializers(fields, scope));
    FOLDC_RETURN_IF_ERROR(ReadNodes(fields, scope));
    for (const std::string_view info : fields.value_infos) NoteValueInfo(info, scope);
    for (const std::string_view output : fields.outputs) {
      FOLDC_ASSIGN_OR_RETURN(Port port, ReadValueInfo(output));
      FOLDC_ASSIGN_OR_RETURN(Value * value, Resolve(scope, port.name, "has the output"));
      if (value == nullptr) return Invalid("its output ", Quoted(port.name), " was omitted");
      NoteElementType(*value, port.declared);
      scope.graph->AddOutput(std::move(port), value);
    }
    return absl::OkStatus();
  }

  absl::Status ReadInputsAndInitializers(const GraphFields& fields, Scope& scope) {
    absl::flat_hash_map<std::string_view, std::optional<Tensor>> defaults;
    for (const std::string_view input : fields.inputs) {
      FOLDC_RETURN_IF_ERROR(NoteBuilt());
      defaults[TextField(input, ValueInfoField::kName)];
    }
    // Before IR version 4 every weight had to be listed as an input.
    const bool overridable = scope.outer == nullptr && model_->ir_version >= 4;
    for (const std::string_view proto : fields.initializers) {
      absl::StatusOr<NamedTensor> read = ReadTensorProto(proto, *source_);
      Passed(proto);
      if (!read.ok()) {
        const std::string_view name = TextField(proto, TensorField::kName);
        if (defaults.contains(name) || fields.outputs.empty()) return read.status();
        scope.broken[name] = read.status();
        continue;
      }
      NamedTensor& named = *read;
      const auto input = defaults.find(named.name);
      if (input != defaults.end()) {
        if (input->second) return Invalid("the name ", Quoted(named.name), " is defined twice");
        input->second = named.tensor;
        if (overridable) continue;
      }
      Value* value = scope.graph->AddConstant(std::string(named.name), std::move(named.tensor));
      value->passthrough = std::move(named.passthrough);
      FOLDC_RETURN_IF_ERROR(Define(scope, named.name, value));
    }
    for (const std::string_view proto : fields.sparse_initializers) {
      const auto input = defaults.find(SparseName(proto));
      if (input == defaults.end() || !overridable) {
        if (input != defaults.end()) input->second = Tensor();
        FOLDC_RETURN_IF_ERROR(ReadSparseInitializer(proto, scope));
      } else {
        FOLDC_ASSIGN_OR_RETURN(input->second, ReadSparseTensor(proto, *source_));
      }
    }
    for (const std::string_view proto : fields.inputs) {
      const std::string_view name = TextField(proto, ValueInfoField::kName);
      FOLDC_ASSIGN_OR_RETURN(Port port, ReadValueInfo(proto));
      port.default_value = defaults[name];
      if (port.default_value && !overridable) continue;
      FOLDC_RETURN_IF_ERROR(Define(scope, name, scope.graph->AddInput(std::move(port))));
    }
    return absl::OkStatus();
  }

  absl::Status ReadSparseInitializer(std::string_view proto, Scope& scope) {
    const std::string_view name = SparseName(proto);
    WireWriter attribute;
    attribute.Text(AttributeField::kName, "sparse_value");
    attribute.Text(AttributeField::kSparseTensor, proto);
    attribute.Integer(AttributeField::kType, AttributeKind::kSparseTensor);
    Node& node = scope.graph->AddNode({.type = "Constant", .opset = OpsetOf("")}, {});
    node.mutable_attributes().Set("sparse_value", OpaqueAttribute{attribute.Flatten()});
    return Define(scope, name, node.AddOutput(std::string(name)));
  }

  // Inference cannot tell what an operator of another domain returns. Shapes go stale when a model
  // is edited, so only the element type is believed.
  static void NoteElementType(Value& value, const Type& declared) {
    if (value.producer() != nullptr && !value.producer()->op().domain.empty() &&
        declared.is_tensor()) {
      value.set_type(Type::OfTensor(declared.dtype));
    }
  }

  static void NoteValueInfo(std::string_view proto, const Scope& scope) {
    const auto entry = scope.names.find(TextField(proto, ValueInfoField::kName));
    if (entry == scope.names.end() || entry->second.position < 0) return;
    Value& value = *entry->second.value;
    value.passthrough = proto;
    if (value.producer()->op().domain.empty()) return;
    if (const absl::StatusOr<Port> info = ReadValueInfo(proto); info.ok()) {
      NoteElementType(value, info->declared);
    }
  }

  absl::Status ReadNodes(const GraphFields& fields, Scope& scope) {
    std::vector<PendingNode> pending;
    pending.reserve(fields.nodes.size());
    for (const std::string_view proto : fields.nodes) {
      NodeFields node;
      if (absl::Status status = ReadNodeProto(proto, *source_, arguments_, node); !status.ok()) {
        return WithSubject(status, "node " + Quoted(TextField(proto, NodeField::kName)));
      }
      node.op.opset = OpsetOf(node.op.domain);
      FOLDC_RETURN_IF_ERROR(NoteBuilt());
      FOLDC_RETURN_IF_ERROR(AddNode(node, scope, pending));
      Passed(proto);
    }
    for (const PendingNode& node : pending) {
      if (absl::Status status = Connect(node, scope); !status.ok()) {
        return WithSubject(status, node.node->Describe());
      }
      ++scope.position;
    }
    return scope.is_sorted ? absl::OkStatus() : SortNodes(*scope.graph);
  }

  absl::Status AddNode(NodeFields& fields, Scope& scope, std::vector<PendingNode>& pending) {
    if (model_ != nullptr) {
      const bool is_named = !fields.name.empty() || fields.outputs.empty();
      const OpName& op = fields.op;
      model_->origins.push_back({.name = std::string(is_named ? fields.name : fields.outputs[0]),
                                 .op = QualifiedName(op)});
    }
    if (fields.op.type == "Constant" && fields.op.domain.empty() && fields.outputs.size() == 1) {
      if (std::optional<Tensor> tensor = ValueOfConstant(fields.attributes)) {
        const std::string_view name = fields.outputs[0];
        return Define(scope, name, scope.graph->AddConstant(std::string(name), *std::move(tensor)));
      }
    }
    Node& node = scope.graph->AddNode(std::move(fields.op), {});
    node.name = fields.name;
    node.passthrough = std::move(fields.passthrough);
    node.mutable_attributes() = std::move(fields.attributes);
    if (model_ != nullptr) node.origins = {static_cast<int32_t>(model_->origins.size() - 1)};
    for (const std::string_view name : fields.outputs) {
      if (name.empty()) {
        node.AddOmittedOutput();
      } else if (absl::Status status =
                     Define(scope, name, node.AddOutput(std::string(name)), std::ssize(pending));
                 !status.ok()) {
        return WithSubject(status, node.Describe());
      }
    }
    pending.push_back({&node, std::move(fields.inputs), std::move(fields.subgraphs)});
    return absl::OkStatus();
  }

  absl::Status Connect(const PendingNode& pending, Scope& scope) {
    Node& node = *pending.node;
    for (const std::string_view name : pending.inputs) {
      Value* value = nullptr;
      if (!name.empty()) {
        FOLDC_ASSIGN_OR_RETURN(value, Resolve(scope, name, "reads"));
      }
      node.SetInput(node.num_inputs(), value);
    }
    for (const AttributeMessage& attribute : pending.subgraphs) {
      if (!attribute.reference.empty())
        passed_graphs_->Give(attribute.reference, node, attribute.name);
      for (const std::string_view proto : attribute.graphs) {
        Graph& graph = node.AddSubgraph(std::string(attribute.name), attribute.is_graph_list);
        Scope inner{.graph = &graph, .outer = &scope, .depth = scope.depth + 1};
        FOLDC_RETURN_IF_ERROR(ReadGraph(proto, inner));
      }
    }
    return absl::OkStatus();
  }

  absl::Status Define(Scope& scope, std::string_view name, Value* value, int64_t position = -1) {
    if (++num_values_ > kMaxValues) return TooMany("values", kMaxValues);
    if (scope.names.try_emplace(name, Scope::Entry{value, position}).second) return NoteBuilt();
    return Invalid("the name ", Quoted(name), " is defined twice");
  }

  static absl::StatusOr<Value*> Resolve(Scope& innermost, std::string_view name,
                                        std::string_view verb) {
    for (Scope* scope = &innermost; scope != nullptr; scope = scope->outer) {
      const auto entry = scope->names.find(name);
      if (entry == scope->names.end() && scope->broken.contains(name)) return scope->broken[name];
      if (entry == scope->names.end()) continue;
      if (entry->second.position >= scope->position) scope->is_sorted = false;
      return entry->second.value;
    }
    return Invalid("it ", verb, " ", Quoted(name), ", which nothing defines");
  }

  int OpsetOf(std::string_view domain) const {
    const auto found = std::ranges::find(opsets_, domain, &OpsetImport::domain);
    return found == opsets_.end() ? 0 : found->version;
  }

  const ProtoSource* source_;
  absl::Span<const OpsetImport> opsets_;
  Model* model_ = nullptr;   // When reading a main graph.
  CallArguments arguments_;  // When reading a function.
  std::optional<PassedGraphs> passed_graphs_;
  std::string_view main_proto_;
  int64_t built_parts_ = 0;  // Nodes, ports and values.
  int64_t num_nodes_ = 0;
  int64_t num_values_ = 0;
  size_t passed_bytes_ = 0;
};

}  // namespace

absl::StatusOr<OpsetImport> ReadOpsetImport(std::string_view proto) {
  OpsetImport opset;
  WireReader reader(proto);
  while (reader.Next()) {
    if (reader.number() == OpsetField::kDomain) opset.domain = NormalizedDomain(reader.Text());
    if (reader.number() == OpsetField::kVersion) {
      opset.version = static_cast<int>(std::clamp<int64_t>(reader.Integer(), 0, INT32_MAX));
    }
  }
  FOLDC_RETURN_IF_ERROR(reader.status());
  return opset;
}

absl::Status ReadMainGraph(std::string_view proto, const ProtoSource& source, Model& model) {
  return GraphReader(source, model.opsets).ReadMain(proto, model);
}

absl::StatusOr<std::unique_ptr<Graph>> ReadFunctionBody(const ProtoSource& source, const Node& call,
                                                        const Attributes& defaults) {
  GraphFields fields;
  std::vector<OpsetImport> opsets;
  Attributes arguments = defaults;
  WireReader reader(source.file.view());
  while (reader.Next()) {
    const int field = reader.number();
    if (field == FunctionField::kNode) fields.nodes.push_back(reader.Text());
    if (field == FunctionField::kInput) fields.inputs.push_back(reader.Text());
    if (field == FunctionField::kOutput) fields.outputs.push_back(reader.Text());
    if (field == FunctionField::kOpset) {
      FOLDC_ASSIGN_OR_RETURN(opsets.emplace_back(), ReadOpsetImport(reader.Text()));
    }
    if (field == FunctionField::kDefault) {
      FOLDC_ASSIGN_OR_RETURN(AttributeMessage fallback, ReadAttributeProto(reader.Text(), source));
      if (fallback.content) {
        arguments.Set(fallback.name, *std::move(fallback.content));
      } else if (call.subgraph(fallback.name) == nullptr) {
        return Declined("it leaves the graph ", Quoted(fallback.name),
                        " to its function's default");
      }
    }
  }
  FOLDC_RETURN_IF_ERROR(reader.status());
  opsets.push_back({.domain = call.op().domain, .version = call.opset()});
  for (const Attribute& given : call.attributes().list()) arguments.Set(given.name, given.content);
  auto body = std::make_unique<Graph>();
  FOLDC_RETURN_IF_ERROR(
      GraphReader(source, opsets).ReadBody(fields, call, std::move(arguments), *body));
  return body;
}

}  // namespace foldc
