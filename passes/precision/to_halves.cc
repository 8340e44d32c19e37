#include <algorithm>
#include <cmath>

#include "compiler/base/mapped_file.h"
#include "compiler/onnx/half_support.h"
#include "compiler/tensor/elements.h"
#include "passes/precision/casts.h"
#include "passes/precision/convert.h"
#include "passes/precision/magnitudes.h"
#include "passes/precision/roles.h"

namespace foldc {
namespace {

using precision::IsFloat32;
// A limit such as Clip's 3.4e38 stays finite.
absl::StatusOr<Tensor> SaturatedHalves(const Tensor& floats) {
  constexpr int64_t kBlock = 4096;
  constexpr auto kLimit = static_cast<float>(precision::kLargestHalf);
  FOLDC_ASSIGN_OR_RETURN(Tensor halves, Tensor::Allocate(DType::kFloat16, floats.shape()));
  std::vector<float> buffer(kBlock);
  for (int64_t first = 0; first < floats.count(); first += kBlock) {
    const std::span<float> block(buffer.data(), std::min(kBlock, floats.count() - first));
    ReadElements<float>(floats, first, block);
    for (float& element : block) {
      if (std::isfinite(element)) element = std::clamp(element, -kLimit, kLimit);
    }
    WriteElements<float>(block, halves, first);
  }
  ReleasePages(floats.bytes());
  return halves;
}

// Embeddings are weights like a product's, whatever is done with the rows that are read.
bool ReadsEmbeddings(const Node& node) {
  constexpr int64_t kFewestElements = 1 << 20;
  constexpr double kLargestEntry = 64;
  const Tensor* table = precision::TableOf(node);
  if (table == nullptr || table->rank() != 2 || table->count() < kFewestElements) return false;
  const precision::Magnitudes sizes = precision::MagnitudesOf(*table);
  return sizes.FitHalves() && sizes.largest <= kLargestEntry;
}

class Halver {
 public:
  Halver(Model& model, const PrecisionPlan& plan, const ConvertOptions& options)
      : model_(model), plan_(plan), options_(options) {}

  absl::Status Run() && {
    Graph& graph = *model_.graph;
    // Decided first, while all types are still those that the plan was made for.
    std::vector<Change> changes;
    ForEachNode(graph, [&](Node& node) {
      changes.push_back(ChangeOf(node));
      for (const Subgraph& body : node.subgraphs()) {
        changes.push_back({.node = &body.graph->return_node()});
      }
    });
    for (const Change& change : changes) {
      for (Value* output : change.node->outputs()) {
        if (change.computes_halves && IsFloat32(output)) Halve(*output);
      }
    }
    if (options_.converts_ports) HalvePorts(graph, changes.emplace_back());
    if (!options_.converts_ports) changes.push_back({.node = &graph.return_node()});
    for (const Change& change : changes) FOLDC_RETURN_IF_ERROR(Apply(change));
    return absl::OkStatus();
  }

 private:
  struct Change {
    Node* node = nullptr;
    bool computes_halves = false;
    bool takes_any_type = false;
    std::vector<int> half_inputs;
  };

  Change ChangeOf(Node& node) const {
    Change change{.node = &node};
    const Role role = precision::RoleOf(node);
    change.takes_any_type = node.Is("Cast") || role == Role::kIgnores;
    const bool results_allow = std::ranges::all_of(node.outputs(), [&](const Value* output) {
      return output == nullptr || plan_.MayBeHalf(*output);
    });
    if (plan_.ReadsFloats(node) || role == Role::kBranches) return change;
    if (!results_allow && !ReadsEmbeddings(node)) return change;
    if (!change.takes_any_type) change.half_inputs = InputsToHalve(node);
    change.computes_halves =
        !change.half_inputs.empty() || (node.Is("Cast") && IsFloat32(node.output()));
    return change;
  }

  void Halve(Value& value) {
    SetElementType(value, DType::kFloat16);
    halved_.insert(&value);
  }

  void HalvePorts(Graph& graph, Change& returning) {
    for (int i = 0; i < std::ssize(graph.inputs()); ++i) {
      Port& port = graph.mutable_input_port(i);
      if (!IsFloat32(graph.inputs()[i]) || port.default_value) continue;
      port.declared.dtype = DType::kFloat16;
      Halve(*graph.inputs()[i]);
    }
    returning.node = &graph.return_node();
    for (int i = 0; i < std::ssize(graph.outputs()); ++i) {
      if (!WasFloat(graph.outputs()[i])) continue;
      graph.mutable_output_port(i).declared.dtype = DType::kFloat16;
      returning.half_inputs.push_back(i);
    }
  }

  bool WasFloat(const Value* value) const { return IsFloat32(value) || halved_.contains(value); }

  absl::StatusOr<Value*> AsHalves(Value* value) {
    if (halved_.contains(value)) return value;
    if (const auto found = other_form_.find(value); found != other_form_.end())
      return found->second;
    if (value->constant() == nullptr) {
      return other_form_[value] = AddCast(model_, *value, DType::kFloat16);
    }
    FOLDC_ASSIGN_OR_RETURN(Tensor halves, SaturatedHalves(*value->constant()));
    return other_form_[value] = value->graph().AddConstant(value->name(), std::move(halves));
  }

  Value* AsFloats(Value* value) {
    if (IsFloat32(value)) return value;
    const auto [entry, is_new] = other_form_.try_emplace(value);
    if (is_new) entry->second = AddCast(model_, *value, DType::kFloat32);
    return entry->second;
  }

  // Whether a node that computes in fp32 gets this input by way of halves.
  bool IsRounded(const Node& node, int index) const {
    const Value& input = *node.input(index);
    const bool is_factor = !node.is_return() && precision::RoleOf(node) == Role::kProduct &&
                           index < 2 && !plan_.ReadsFloats(node);
    if (input.constant() != nullptr) return is_factor;
    const bool is_stored = input.producer() != nullptr && plan_.MayBeHalf(input);
    return options_.rounds_all && (is_factor || is_stored);
  }

  absl::Status Apply(const Change& change) {
    Node& node = *change.node;
    if (change.computes_halves && node.Is("Cast")) {
      node.mutable_attributes().Set("to", static_cast<int64_t>(DType::kFloat16));
    }
    for (int i = 0; i < node.num_inputs() && !change.takes_any_type; ++i) {
      Value* input = node.input(i);
      if (!WasFloat(input)) continue;
      const bool wants_halves = std::ranges::binary_search(change.half_inputs, i);
      if (wants_halves || IsRounded(node, i)) {
        FOLDC_ASSIGN_OR_RETURN(input, AsHalves(input));
      }
      node.SetInput(i, wants_halves ? input : AsFloats(input));
    }
    return absl::OkStatus();
  }

  Model& model_;
  const PrecisionPlan& plan_;
  ConvertOptions options_;
  absl::flat_hash_set<const Value*> halved_;
  absl::flat_hash_map<const Value*, Value*> other_form_;
};

}  // namespace

absl::Status ConvertToHalves(Model& model, const PrecisionPlan& plan,
                             const ConvertOptions& options) {
  return Halver(model, plan, options).Run();
}

}  // namespace foldc
