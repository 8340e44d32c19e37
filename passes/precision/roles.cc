#include "passes/precision/roles.h"

#include <array>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_split.h"
#include "compiler/ops/definitions.h"
#include "compiler/ops/operands.h"
#include "folding_kernels/registry.h"

namespace foldc::precision {
namespace {

// Of the operators that have only a body, and so no row among the folding kernels.
constexpr auto kRolesOfBodies = std::to_array<std::pair<Role, std::string_view>>({
    {Role::kSelects, "CenterCropPad Crop Dropout MaxUnpool OneHot TensorScatter foldc.WriteRows"},
    {Role::kActivates,
     "com.microsoft.BiasGelu com.microsoft.FastGelu com.microsoft.Gelu com.microsoft.QuickGelu"},
    {Role::kBounds,
     "GRU GroupNormalization LSTM LpNormalization MeanVarianceNormalization RMSNormalization RNN "
     "SimplifiedLayerNormalization"},
    {Role::kSums, "DFT GlobalLpPool STFT"},
    {Role::kProduct, "Attention DeformConv Einsum"},
});

// The same position among the values of a node and of its body, from the end.
const Value* Counterpart(ValueSpan values, size_t index, size_t count) {
  return count - index <= values.size() ? values[values.size() - (count - index)] : nullptr;
}

}  // namespace

Role RoleOf(const Node& node) {
  static const auto* const kByOp = [] {
    auto* roles = new absl::flat_hash_map<std::string_view, Role>;
    for (const auto& [role, ops] : kRolesOfBodies) {
      for (const std::string_view op : absl::StrSplit(ops, ' ')) (*roles)[op] = role;
    }
    return roles;
  }();
  if (const Kernel* kernel = FindKernel(node.op())) {
    const std::string_view reduction = node.attributes().String("reduction", "none");
    const bool accumulates = reduction == "add" || reduction == "mul";
    return kernel->role == Role::kSelects && accumulates ? Role::kSums : kernel->role;
  }
  const auto found = kByOp->find(QualifiedName(node.op()));
  if (found != kByOp->end()) return found->second;
  return node.op().domain.empty() ? Role::kBlends : Role::kUnknown;
}

bool Compares(const Node& node) {
  static const auto* const kOps = new absl::flat_hash_set<std::string_view>(absl::StrSplit(
      "ArgMax ArgMin Equal Greater GreaterOrEqual Hardmax IsInf Less LessOrEqual NonMaxSuppression "
      "NonZero Shrink Sign ThresholdedRelu TopK Unique",
      ' '));
  if (node.Is("MaxPool")) return node.output(1) != nullptr && node.output(1)->is_used();
  if (RoleOf(node) == Role::kCasts) return node.output()->dtype() == DType::kBool;
  return node.op().domain.empty() && kOps->contains(node.op().type);
}

std::optional<double> ExponentOf(const Node& node) {
  if (node.Is("Sqrt")) return 0.5;
  if (node.Is("Mul") && node.input(0) == node.input(1)) return 2;
  if (!node.Is("Pow")) return std::nullopt;
  const absl::StatusOr<double> exponent = Operands(node).KnownNumber(1);
  return exponent.ok() ? std::optional(*exponent) : std::nullopt;
}

const Tensor* TableOf(const Node& node) {
  if (!node.Is("Gather")) return nullptr;
  const Node* transpose = node.input(0)->ProducedBy("Transpose");
  return (transpose == nullptr ? node : *transpose).input(0)->constant();
}

bool Reaches(const Value& value, bool (*is_wanted)(const Node&), int most_steps) {
  return std::ranges::any_of(value.uses(), [&](const Use& use) {
    const Role role = RoleOf(*use.node);
    const bool hands_on = (role == Role::kSelects || role == Role::kCasts) && most_steps > 0;
    return is_wanted(*use.node) || (hands_on && use.node->output() != nullptr &&
                                    Reaches(*use.node->output(), is_wanted, most_steps - 1));
  });
}

std::vector<const Value*> SourcesOf(const Value& value) {
  std::vector<const Value*> sources;
  const Node* parent = value.graph().parent();
  if (const Node* node = value.producer()) {
    for (const Subgraph& body : node->subgraphs()) {
      sources.push_back(
          Counterpart(body.graph->outputs(), value.output_index(), node->num_outputs()));
    }
  } else if (value.is_graph_input() && parent != nullptr) {
    const Graph& body = value.graph();
    const size_t index = std::ranges::find(body.inputs(), &value) - body.inputs().begin();
    sources.push_back(Counterpart(parent->inputs(), index, body.inputs().size()));
    // What the iteration before gave. A Loop's body has one more input in front.
    const int64_t output = static_cast<int64_t>(index) - (parent->Is("Loop") ? 1 : 0);
    const int64_t scanned = parent->attributes().Int("num_scan_inputs", 0);
    if (output >= 0 && std::cmp_less(index, std::ssize(body.inputs()) - scanned)) {
      sources.push_back(body.return_node().input(static_cast<int>(output)));
    }
  }
  std::erase(sources, nullptr);
  return sources;
}

}  // namespace foldc::precision
