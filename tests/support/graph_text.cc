#include <map>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "compiler/infer/infer.h"
#include "compiler/io/load.h"
#include "compiler/tensor/elements.h"
#include "tests/support/graphs.h"
#include "tests/support/results.h"

namespace foldc {
namespace {

std::string TensorText(const Tensor& tensor) {
  std::string elements;
  if (const std::optional<Ints> integers = tensor.ToInts()) {
    elements = absl::StrJoin(*integers, ",");
  } else if (IsNumeric(tensor.dtype())) {
    elements = absl::StrJoin(ToDoubles(tensor), ",", [](std::string* text, double value) {
      absl::StrAppendFormat(text, "%.5g", value);
    });
  } else if (tensor.dtype() == DType::kString) {
    elements = absl::StrJoin(tensor.strings(), ",");
  } else {
    elements = absl::BytesToHexString(tensor.bytes().view());
  }
  return absl::StrCat(tensor.dtype(), ShapeText(tensor.shape()), "{", elements, "}");
}

struct ContentText {
  std::string operator()(int64_t value) const { return absl::StrCat(value); }
  std::string operator()(float value) const { return absl::StrFormat("%.5gf", value); }
  std::string operator()(const std::string& value) const { return Quoted(value); }
  std::string operator()(const Tensor& value) const { return TensorText(value); }
  std::string operator()(const OpaqueAttribute& value) const { return Quoted(value.proto); }
  template <typename List>
  std::string operator()(const List& values) const {
    return absl::StrCat("[", absl::StrJoin(values, ","), "]");
  }
};

// Numbers nodes as a walk from the outputs meets them, and spells constants out where they are
// read.
class CanonicalPrinter {
 public:
  std::string Print(const Graph& graph) {
    std::vector<std::string> inputs;
    for (const Value* input : graph.inputs()) {
      inputs.push_back(graph.parent() == nullptr ? input->name() : NewName());
      names_[input] = inputs.back();
    }
    std::vector<std::string> outputs;
    for (const Value* output : graph.outputs()) outputs.push_back(Name(output));
    for (const Node* node : graph.Nodes()) {
      if (!printed_.contains(node)) PrintNode(*node);
    }
    return absl::StrCat("(", absl::StrJoin(inputs, ", "), ") {\n", lines_[&graph], "} => ",
                        absl::StrJoin(outputs, ", "));
  }

 private:
  std::string NewName() { return absl::StrCat("%", count_++); }

  std::string Name(const Value* value) {
    if (value == nullptr) return "_";
    if (value->constant() != nullptr) return TensorText(*value->constant());
    if (!names_.contains(value)) PrintNode(*value->producer());
    return names_[value];
  }

  void PrintNode(const Node& node) {
    printed_.insert(&node);
    std::vector<std::string> inputs;
    for (const Value* input : node.inputs()) inputs.push_back(Name(input));
    while (!inputs.empty() && inputs.back() == "_") inputs.pop_back();
    std::map<std::string, std::string> attributes;
    for (const Attribute& attribute : node.attributes().list()) {
      attributes[attribute.name] = std::visit(ContentText(), attribute.content);
    }
    std::multimap<std::string, const Graph*> subgraphs;
    for (const Subgraph& subgraph : node.subgraphs())
      subgraphs.emplace(subgraph.attribute, subgraph.graph.get());
    for (const auto& [name, graph] : subgraphs) attributes[name] += Print(*graph);
    std::vector<std::string> outputs;
    for (const Value* output : node.outputs())
      outputs.push_back(output == nullptr ? "_" : names_[output] = NewName());
    absl::StrAppend(&lines_[&node.graph()], "  ", absl::StrJoin(outputs, ", "), " = ",
                    node.op().domain, node.op().domain.empty() ? "" : ".", node.op().type, "<",
                    absl::StrJoin(attributes, ", ", absl::PairFormatter("=")), ">(",
                    absl::StrJoin(inputs, ", "), ")\n");
  }

  absl::flat_hash_map<const Value*, std::string> names_;
  absl::flat_hash_set<const Node*> printed_;
  std::map<const Graph*, std::string> lines_;
  int count_ = 0;
};

}  // namespace

Model ParseModel(std::string_view text, int opset) {
  Model model = ValueOf(ParseModelText(text, opset));
  ThrowIfError(InferTypes(*model.graph));
  return model;
}

std::string CanonicalText(const Model& model) { return CanonicalPrinter().Print(*model.graph); }

}  // namespace foldc
