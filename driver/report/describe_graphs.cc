// The nodes and values of the model before and after.
#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_join.h"
#include "compiler/infer/infer.h"
#include "compiler/ir/clone.h"
#include "compiler/ops/definitions.h"
#include "driver/common/model_request.h"
#include "driver/report/describe.h"
#include "driver/report/wording.h"
#include "folding_kernels/evaluator.h"

namespace foldc::report {
namespace {

// Previews are for shapes and indexes, not worth folding large weights a second time.
constexpr EvaluationLimits kPreviewLimits{.output_bytes = 1 << 16, .work = 1 << 18, .threads = 1};
constexpr size_t kPreviewedDims = 16;

using Contents = absl::flat_hash_map<const Value*, Tensor>;

std::optional<Tensor> ContentOf(const Value& value, const Contents& contents) {
  if (value.constant() != nullptr) return *value.constant();
  if (const auto found = contents.find(&value); found != contents.end()) return found->second;
  const Type& type = value.type();
  const std::optional<Shape> shape = type.StaticShape();
  if (!type.elements || !shape || type.dtype != DType::kInt64) return std::nullopt;
  Ints numbers;
  for (const Dim& element : *type.elements) {
    if (!element.is_number()) return std::nullopt;
    numbers.push_back(element.number());
  }
  return Tensor::Of<int64_t>(*shape, numbers);
}

// The optimiser drops a folded result once it is consumed, so small ones are computed again.
void Refold(const Node& node, Contents& contents) {
  if (!node.subgraphs().empty()) return;
  std::vector<Datum> inputs(node.num_inputs());
  for (int i = 0; i < node.num_inputs(); ++i) {
    if (node.input(i) == nullptr) continue;
    const std::optional<Tensor> content = ContentOf(*node.input(i), contents);
    if (!content) return;
    inputs[i] = *content;
  }
  const auto results = EvaluateNode(node, inputs, kPreviewLimits);
  for (int i = 0; results.ok() && i < node.num_outputs(); ++i) {
    if ((*results)[i].is_tensor()) contents[node.output(i)] = (*results)[i].tensor();
  }
}

class GraphWriter {
 public:
  GraphWriter(GraphInfo& info, Contents contents) : info_(info), contents_(std::move(contents)) {}

  void WritePorts(const Graph& graph) {
    for (size_t i = 0; i < graph.inputs().size(); ++i) {
      WritePort(graph.input_ports()[i], graph.inputs()[i], *info_.add_inputs());
    }
    for (size_t i = 0; i < graph.outputs().size(); ++i) {
      WritePort(graph.output_ports()[i], graph.outputs()[i], *info_.add_outputs());
    }
  }

  // `node`'s parent must have been written.
  void WriteNode(const Node& node, int index) {
    node_indexes_[&node] = index;
    NodeInfo& info = *info_.mutable_nodes(index);
    for (const Value* input : node.inputs()) info.add_inputs(IndexOf(input));
    for (const Value* output : node.outputs()) info.add_outputs(IndexOf(output));
    for (const Subgraph& subgraph : node.subgraphs()) {
      for (const Value* output : subgraph.graph->outputs()) {
        info.add_subgraph_outputs(IndexOf(output));
      }
    }
    if (const Node* parent = node.graph().parent()) info.set_parent(node_indexes_[parent]);
    for (const Attribute& attribute : node.attributes().list()) {
      info.add_attributes(AttributeText(attribute));
    }
  }

  int AddNode(std::string_view name, std::string_view op) {
    NodeInfo& info = *info_.add_nodes();
    info.set_name(Printable(name));
    info.set_op(Printable(op));
    ++(*info_.mutable_operators())[info.op()];
    info_.set_node_count(info_.nodes_size());
    return info_.nodes_size() - 1;
  }

 private:
  void WritePort(const Port& port, const Value* value, PortInfo& info) {
    info.set_name(Printable(port.name));
    info.set_value(IndexOf(value));
    info.set_has_default(port.default_value.has_value());
    if (port.default_value) AddConstantBytes(*port.default_value);
  }

  int IndexOf(const Value* value) {
    if (value == nullptr) return -1;
    const auto [entry, is_new] = value_indexes_.try_emplace(value, info_.values_size());
    if (is_new) WriteValue(*value, *info_.add_values());
    return entry->second;
  }

  void WriteValue(const Value& value, ValueInfo& info) {
    const Type& type = value.type();
    info.set_name(Printable(value.name()));
    info.set_type(Printable(type.ToString()));
    info.set_constant(value.constant() != nullptr);
    if (value.constant() != nullptr) AddConstantBytes(*value.constant());
    if (const std::optional<Tensor> content = ContentOf(value, contents_)) {
      info.set_bytes(static_cast<int64_t>(content->byte_size()));
      info.set_preview(Preview(*content));
      return;
    }
    const std::optional<Shape> shape = type.StaticShape();
    if (shape && CheckedCount(*shape) && BitsOf(type.dtype) > 0) {
      info.set_bytes(static_cast<int64_t>(PayloadBytes(type.dtype, Count(*shape))));
    }
    if (type.elements && type.elements->size() <= kPreviewedDims) {
      const auto append = [](std::string* out, const Dim& dim) { *out += dim.ToString(); };
      const std::string list = Printable(absl::StrJoin(*type.elements, ", ", append));
      info.set_preview(type.rank() == 0 ? list : absl::StrCat("[", list, "]"));
    }
  }

  void AddConstantBytes(const Tensor& tensor) {
    info_.set_constant_bytes(info_.constant_bytes() + static_cast<int64_t>(tensor.byte_size()));
  }

  GraphInfo& info_;
  Contents contents_;
  absl::flat_hash_map<const Value*, int> value_indexes_;
  absl::flat_hash_map<const Node*, int> node_indexes_;
};

// Gives the inputs of `graph` the requested shapes, and returns the requested values.
Contents ApplyRequest(const OptimizeOptions& options, Graph& graph) {
  Contents contents;
  for (size_t i = 0; i < graph.inputs().size(); ++i) {
    Value& input = *graph.inputs()[i];
    const Port port = PinnedPort(graph.input_ports()[i], options.input_shapes);
    input.set_type(port.declared);
    graph.mutable_input_port(static_cast<int>(i)) = port;
    if (options.freeze_initializers && port.default_value) contents[&input] = *port.default_value;
    for (const InputValue& given : options.input_values) {
      if (given.name == port.name) contents[&input] = given.value;
    }
  }
  return contents;
}

void DescribeBefore(const Outcome& outcome, GraphInfo& info) {
  const Model model = CloneModel(outcome.loaded);
  Contents contents = ApplyRequest(outcome.options, *model.graph);
  // The optimiser accepted the model, so an error is in a dead node and only leaves types open.
  InferTypes(*model.graph).IgnoreError();
  ForEachNode(*model.graph, [&](const Node& node) {
    if (node.origins.empty()) return;
    if (outcome.journal.fates[node.origins[0]].kind == Fate::Kind::kFolded) Refold(node, contents);
  });
  GraphWriter writer(info, std::move(contents));
  for (const Origin& origin : model.origins) writer.AddNode(origin.name, origin.op);
  writer.WritePorts(*model.graph);
  ForEachNode(*model.graph, [&](const Node& node) {
    if (!node.origins.empty()) writer.WriteNode(node, node.origins[0]);
  });
}

// A node that a pass made borrows its name, and so its scope, from a node that it replaced.
std::string NameOf(const Node& node, const Model& model) {
  if (!node.name.empty()) return node.name;
  if (!node.origins.empty()) return model.origins[std::ranges::max(node.origins)].name;
  return node.output() != nullptr ? node.output()->name() : node.op().type;
}

void DescribeAfter(const Model& model, GraphInfo& info) {
  GraphWriter writer(info, {});
  writer.WritePorts(*model.graph);
  ForEachNode(*model.graph, [&](const Node& node) {
    const int index = writer.AddNode(NameOf(node, model), QualifiedName(node.op()));
    writer.WriteNode(node, index);
    const std::set<int32_t> origins(node.origins.begin(), node.origins.end());
    info.mutable_nodes(index)->mutable_origins()->Assign(origins.begin(), origins.end());
  });
}

}  // namespace

void DescribeGraphs(const Outcome& outcome, Report& report) {
  DescribeBefore(outcome, *report.mutable_before());
  DescribeAfter(outcome.optimized, *report.mutable_after());
}

}  // namespace foldc::report
