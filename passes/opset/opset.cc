#include "passes/opset/opset.h"

#include <algorithm>

#include "compiler/base/status.h"
#include "compiler/infer/disputes.h"
#include "compiler/io/functions.h"
#include "compiler/io/passed_graphs.h"
#include "compiler/onnx/schema_facts.h"
#include "compiler/onnx/schemas.h"
#include "compiler/ops/definitions.h"
#include "passes/fold/passes.h"
#include "passes/opset/steps.h"

namespace foldc {
namespace {

constexpr std::string_view kPassName = "convert_opset";

OpName InOpset(OpName op, int opset) {
  op.opset = opset;
  return op;
}

// The first opset on the way to `target` in which the operator is another version, or else
// `target`.
int NextOpset(const OpName& op, int target) {
  int opset = op.opset;
  while (opset != target && SinceVersion(InOpset(op, opset)) == SinceVersion(op)) {
    opset += opset < target ? 1 : -1;
  }
  return opset;
}

bool IsAllOnes(const Attribute& attribute) {
  const auto* list = std::get_if<Ints>(&attribute.content);
  return list != nullptr && std::ranges::count(*list, 1) == std::ssize(*list);
}

// Drops what the new version does not know, as long as it asks for nothing.
absl::Status FitToSchema(Step& step) {
  if (!IsInOpset(step.op)) return Declined("opset ", step.op.opset, " has no such operator");
  for (const Attribute& attribute : std::vector(step.attributes.list())) {
    if (TakesAttribute(step.op, attribute.name)) continue;
    if (!IsDefaultAttribute(step.node.op(), attribute) &&
        !(attribute.name == "dilations" && IsAllOnes(attribute))) {
      return Declined("opset ", step.op.opset, " lacks its attribute ", Quoted(attribute.name));
    }
    step.attributes.Erase(attribute.name);
  }
  while (!step.inputs.empty() && step.inputs.back() == nullptr) step.inputs.pop_back();
  for (int i = 0; i < std::ssize(step.inputs); ++i) {
    if (step.inputs[i] == nullptr || TakesInput(step.op, i, step.inputs[i]->dtype())) continue;
    return Declined("in opset ", step.op.opset, " it takes no ", step.inputs[i]->dtype(),
                    " as input ", i);
  }
  for (int i = 0; i < step.node.num_outputs(); ++i) {
    const Value* output = step.node.output(i);
    const DType type = output == nullptr ? DType::kUndefined : output->dtype();
    if (GivesOutput(step.op, i, type)) continue;
    return Declined("in opset ", step.op.opset, " it gives no ", type, " as output ", i);
  }
  return absl::OkStatus();
}

absl::Status TakeStep(Node& node, Rewriter& rewriter) {
  const int target = rewriter.model().OpsetOf();
  const OpName next = InOpset(node.op(), NextOpset(node.op(), target));
  Step step{.node = node,
            .rewriter = rewriter,
            .version = SinceVersion(InOpset(next, std::max(next.opset, node.opset()))),
            .target = target,
            .op = next,
            .inputs = {node.inputs().begin(), node.inputs().end()},
            .attributes = node.attributes()};
  if (SinceVersion(node.op()) == 0) return Declined("ONNX does not know the operator");
  if (SinceVersion(next) != SinceVersion(node.op())) FOLDC_RETURN_IF_ERROR(Adapt(step));
  FOLDC_RETURN_IF_ERROR(FitToSchema(step));
  if (step.finish) {
    Value* result = rewriter.Insert(step.op, step.inputs, step.attributes, 1).output();
    rewriter.Replace(node.output(), step.finish(result));
    return absl::OkStatus();
  }
  node.set_op(step.op);
  node.mutable_attributes() = std::move(step.attributes);
  rewriter.SetInputs(node, step.inputs);
  rewriter.Changed(node);
  return absl::OkStatus();
}

bool IsStandard(const Graph& body) {
  bool is_standard = true;
  ForEachNode(body, [&](const Node& node) { is_standard &= node.op().domain.empty(); });
  return is_standard;
}

// The body's nodes are converted in their turn.
bool Expand(Node& node, Rewriter& rewriter) {
  const Function* local = FindFunction(rewriter.model(), node);
  absl::StatusOr<std::unique_ptr<Graph>> body = Declined("it has no body");
  if (local != nullptr) {
    body = LocalFunctionBody(*local, node);
  } else if (HasSchemaFunction(node)) {
    body = SchemaFunctionBody(node);
  } else if (HasDefinition(node.op())) {
    body = DefinitionOf(node);
  }
  if (!body.ok() || (local == nullptr && !IsStandard(**body))) return false;
  const ValueSpan results = (*body)->outputs();
  for (const Value* output : node.outputs()) {
    if (output == nullptr || !output->is_used()) continue;
    const size_t index = output->output_index();
    if (index >= results.size() || results[index] == nullptr) return false;
  }
  ReplaceOutputs(node, rewriter.Inline(**body, BodyInputs(node)), rewriter);
  return true;
}

bool NeedsConverting(const Node& node, const Model& model) {
  if (node.op().domain.empty()) return node.opset() != model.OpsetOf();
  return FindFunction(model, node) != nullptr;
}

bool ConvertNode(Node& node, Rewriter& rewriter) {
  if (!NeedsConverting(node, rewriter.model())) return false;
  if (!node.op().domain.empty()) return Expand(node, rewriter);
  const OpName wanted = InOpset(node.op(), rewriter.model().OpsetOf());
  if (SinceVersion(wanted) == SinceVersion(node.op()) && IsInOpset(wanted)) {
    node.set_op(wanted);  // It stays as it is.
    return false;
  }
  const absl::Status status = TakeStep(node, rewriter);
  return status.ok() || Expand(node, rewriter) || rewriter.Missed(node, status.message());
}

// Names the node that is furthest from `target`, since the opset that suits it suits the others.
absl::Status CheckConverted(const Model& model, const Journal& journal, int source) {
  const int target = model.OpsetOf();
  const Node* worst = nullptr;
  const auto distance = [&](const Node& node) {
    return std::abs((node.op().domain.empty() ? node.opset() : source) - target);
  };
  ForEachNode(*model.graph, [&](const Node& node) {
    if (NeedsConverting(node, model) && (worst == nullptr || distance(node) > distance(*worst))) {
      worst = &node;
    }
  });
  if (worst == nullptr) return absl::OkStatus();
  std::string reason = "it has no form there";
  for (const int32_t origin : worst->origins) {
    for (const Remark& remark : journal.fates[origin].remarks) {
      if (remark.pass == kPassName) reason = remark.reason;
    }
  }
  return WithSubject(WithRemedy(Declined("it cannot be converted to opset ", target, ": ", reason),
                                absl::StrCat("keep the model's opset, ", source)),
                     worst->Describe());
}

// Before opset 22 ONNX's checker counts a pool's last window in another way than runtimes do.
void ForgetOutputSizes(Graph& graph) {
  for (int i = 0; i < std::ssize(graph.outputs()); ++i) {
    std::optional<Dims>& sizes = graph.mutable_output_port(i).declared.dims;
    if (sizes) std::ranges::replace_if(*sizes, &Dim::is_number, Dim());
  }
}

bool HasNewTypes(const Model& model) {
  bool found = false;
  ForEachNode(*model.graph, [&](const Node& node) {
    for (const ValueSpan values : {node.inputs(), node.outputs()}) {
      found |= std::ranges::any_of(values, [](const Value* value) {
        return value != nullptr && value->dtype() > DType::kBFloat16;
      });
    }
  });
  return found;
}

}  // namespace

void DeclareOpset(Model& model, int opset) {
  if (std::ranges::count(model.opsets, "", &OpsetImport::domain) == 0) model.opsets.emplace_back();
  std::ranges::find(model.opsets, "", &OpsetImport::domain)->version = opset;
  model.ir_version = std::max<int64_t>(model.ir_version, IrVersionOf(opset));
}

absl::Status ConvertOpset(Model& model, int target, const PassOptions& options, Journal& journal) {
  const int source = model.OpsetOf();
  const bool was_disputed = HasDisputedSize(*model.graph);
  DeclareOpset(model, target);
  std::vector<Pass> passes = {{kPassName, "", "", ConvertNode}};
  passes.insert(passes.end(), FoldPasses().begin(), FoldPasses().end());
  // No node can stay behind, and a body's shapes and constants must fold.
  const PassOptions all{.budget = options.budget,
                        .spill_folder = options.spill_folder,
                        .time_passes = options.time_passes};
  const bool skips = !options.skipped_passes.empty() || !options.skipped_ops.empty() ||
                     !options.skipped_nodes.empty();
  FOLDC_RETURN_IF_ERROR(RunPasses(model, absl::MakeConstSpan(passes).first(1), all, &journal));
  if (!skips || !CheckConverted(model, journal, source).ok()) {
    FOLDC_RETURN_IF_ERROR(RunPasses(model, passes, all, &journal));
  }
  FOLDC_RETURN_IF_ERROR(CheckConverted(model, journal, source));
  RemoveUnusedFunctions(model);
  if (!was_disputed && HasDisputedSize(*model.graph)) ForgetOutputSizes(*model.graph);
  // An older runtime, which is what an older opset is for, refuses a newer IR version.
  if (target < source && model.functions.empty() && !HasNewTypes(model)) {
    model.ir_version = std::max(IrVersionOf(target), 4);
  }
  return absl::OkStatus();
}

}  // namespace foldc
