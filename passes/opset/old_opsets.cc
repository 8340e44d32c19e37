// Opsets 1 to 6. Inference does not know their ways, so these nodes are rewritten before any pass.
#include <numeric>

#include "absl/strings/ascii.h"
#include "compiler/base/status.h"
#include "compiler/infer/infer.h"
#include "compiler/onnx/schema_facts.h"
#include "compiler/onnx/schemas.h"
#include "passes/opset/opset.h"
#include "passes/simplify/match.h"

namespace foldc {
namespace {

void Infer(Node& node) {
  absl::StatusOr<std::vector<Type>> types = InferOutputs(node);
  for (Value* output : node.outputs()) {
    if (output != nullptr && types.ok()) SetInferredType(*output, (*types)[output->output_index()]);
  }
}

// Input 1 was laid against input 0 from `axis` on; now their last axes meet.
absl::Status AlignAt(Node& node, int64_t axis) {
  if (node.input(0) == nullptr || node.input(1) == nullptr) return absl::OkStatus();
  const int rank = node.input(0)->rank();
  const int own = node.input(1)->rank();
  if (rank < 0 || own < 0)
    return Declined("it broadcasts along an axis of a tensor of unknown rank");
  if (axis < 0) axis += rank;
  if (axis < 0 || axis > rank) return Invalid("its axis is out of range");
  if (axis + own >= rank) return absl::OkStatus();
  Ints axes(rank - axis - own);
  std::iota(axes.begin(), axes.end(), own);
  Node& widen =
      node.graph().AddNode({.type = "Unsqueeze", .opset = kOldestOpset}, {node.input(1)}, &node);
  widen.mutable_attributes().Set("axes", std::move(axes));
  widen.origins = node.origins;
  node.SetInput(1, widen.AddOutput(node.input(1)->name() + "_aligned"));
  Infer(widen);
  return absl::OkStatus();
}

// Of the operators that were replaced before opset 6.
absl::Status UpgradeFirstVersion(Node& node) {
  const Attributes old = node.attributes();
  Attributes& attributes = node.mutable_attributes();
  if (node.Is("Reshape")) {
    node.SetInput(1, node.graph().AddConstant("shape", Tensor::Vector(old.IntList("shape"))));
  } else if (node.Is("Concat")) {
    attributes.Set("axis", old.Int("axis", 1));
  } else if (node.Is("Pad")) {
    attributes.Set("pads", old.IntList("paddings"));
  } else if (IsAnyOf(node, "LpPool GlobalLpPool")) {
    const float p = old.Float("p", 2);
    if (!(p >= 1 && p < 1e6F) || p != std::floor(p)) return Declined("its p is no integer");
    attributes.Set("p", static_cast<int64_t>(p));
  } else if (node.Is("Selu")) {
    attributes.Set("alpha", old.Float("alpha", 1.6732F));
    attributes.Set("gamma", old.Float("gamma", 1.0507F));
  } else if (node.Is("Upsample")) {
    attributes.Set(
        "scales", std::vector{1.F, 1.F, old.Float("height_scale", 1), old.Float("width_scale", 1)});
    if (old.String("mode", "") == "bilinear") attributes.Set("mode", std::string("linear"));
  } else if (node.Is("Cast") && old.Find<std::string>("to") != nullptr) {
    const std::string name = absl::AsciiStrToLower(old.String("to", ""));
    for (int64_t number = 1; DTypeFromOnnx(number); ++number) {
      if (absl::StrCat(*DTypeFromOnnx(number)) == name) attributes.Set("to", number);
    }
  } else if (node.Is("Split") && node.input(1) != nullptr) {
    return Declined("it takes its sizes as an input, which only opset 1 does");
  } else if (node.Is("Tile") && node.num_inputs() == 3) {
    return Declined("it takes an axis as an input, which only opset 1 does");
  }
  return absl::OkStatus();
}

absl::Status Upgrade(Node& node) {
  if (SinceVersion(node.op()) == 1) {
    const OpName newer{.type = node.op().type, .opset = kOldestOpset};
    if (SinceVersion(newer) > 1) FOLDC_RETURN_IF_ERROR(UpgradeFirstVersion(node));
  }
  const Attributes& attributes = node.attributes();
  if (attributes.Int("broadcast", 0) != 0 && attributes.Has("axis")) {
    FOLDC_RETURN_IF_ERROR(AlignAt(node, attributes.Int("axis", 0)));
  } else if (node.Is("PRelu") && node.input(1) != nullptr && node.input(1)->rank() == 1 &&
             !node.input(1)->type().dim(0).Is(1)) {
    FOLDC_RETURN_IF_ERROR(AlignAt(node, 1));  // A slope for each channel.
  }
  node.set_op({.type = node.op().type, .opset = kOldestOpset});
  if (!IsInOpset(node.op())) return absl::OkStatus();
  for (const Attribute& attribute : std::vector(attributes.list())) {
    if (!TakesAttribute(node.op(), attribute.name)) node.mutable_attributes().Erase(attribute.name);
  }
  return absl::OkStatus();
}

absl::Status UpgradeGraph(Graph& graph) {
  for (Node* node : graph.Nodes()) {
    if (node->op().domain.empty()) {
      FOLDC_RETURN_IF_ERROR(WithSubject(Upgrade(*node), node->Describe()));
    }
    if (!node->subgraphs().empty()) InferSubgraphInputs(*node);
    for (const Subgraph& body : node->subgraphs()) FOLDC_RETURN_IF_ERROR(UpgradeGraph(*body.graph));
    Infer(*node);
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status UpgradeOldOpset(Model& model) {
  const int opset = model.OpsetOf();
  if (opset == 0 || opset >= kOldestOpset) return absl::OkStatus();
  // Models of classic machine learning import an old opset for a few operators that never changed.
  bool has_changed = false;
  ForEachNode(*model.graph, [&](const Node& node) {
    has_changed |= node.op().domain.empty() &&
                   SinceVersion({.type = node.op().type, .opset = kOldestOpset}) > opset;
  });
  if (!has_changed) return absl::OkStatus();
  InferInputs(*model.graph);
  FOLDC_RETURN_IF_ERROR(UpgradeGraph(*model.graph));
  DeclareOpset(model, kOldestOpset);
  return absl::OkStatus();
}

}  // namespace foldc
