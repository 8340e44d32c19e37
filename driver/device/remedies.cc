#include "driver/device/remedies.h"

#include <algorithm>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "codegen/ops/refusals.h"
#include "compiler/base/remedy.h"
#include "compiler/infer/infer.h"
#include "compiler/ir/clone.h"
#include "driver/common/random_input.h"
#include "driver/device/build.h"
#include "driver/device/job.h"
#include "folding_kernels/evaluator.h"
#include "passes/interface.h"
#include "passes/opset/opset.h"
#include "passes/sizes/made_up_sizes.h"

namespace foldc {
namespace {

using Origins = absl::flat_hash_set<int32_t>;
using Values = absl::flat_hash_set<const Value*>;

std::vector<Value*> ReadBy(const Node& node) {
  std::vector<Value*> values = node.CapturedValues();
  values.insert(values.begin(), node.inputs().begin(), node.inputs().end());
  std::erase(values, nullptr);
  return values;
}

bool HoldsAny(const Node& node, const Origins& origins) {
  const auto is_listed = [&](const Node& each) {
    return std::ranges::any_of(each.origins, [&](int32_t id) { return origins.contains(id); });
  };
  bool holds = is_listed(node);
  for (const Subgraph& subgraph : node.subgraphs()) {
    ForEachNode(*subgraph.graph, [&](const Node& inner) { holds = holds || is_listed(inner); });
  }
  return holds;
}

bool IsNoPort(const Value& value) {
  return value.dtype() == DType::kString ||
         (!value.type().is_tensor() && value.type().kind != Type::Kind::kUnknown);
}

// The outputs that do not depend on a refused node, and all that the rest of the graph reads of the
// part that gives them.
std::vector<std::string> CutBefore(const Graph& graph, const Origins& refused) {
  const std::vector<Node*> nodes = graph.Nodes();
  Values live(graph.inputs().begin(), graph.inputs().end());  // What is not constant.
  absl::flat_hash_set<const Node*> dropped;
  const auto is_lost = [&](const Value* value) {
    return dropped.contains(value->producer()) || (value->is_graph_input() && IsNoPort(*value));
  };
  for (const Node* node : nodes) {
    const std::vector<Value*> read = ReadBy(*node);
    if (HoldsAny(*node, refused) || std::ranges::any_of(read, is_lost)) dropped.insert(node);
    if (std::ranges::any_of(read, [&](const Value* value) { return live.contains(value); })) {
      live.insert(node->outputs().begin(), node->outputs().end());
    }
  }
  std::vector<const Value*> wanted(graph.outputs().begin(), graph.outputs().end());
  for (const Node* node : nodes) {
    if (dropped.contains(node)) std::ranges::copy(ReadBy(*node), std::back_inserter(wanted));
  }
  std::vector<std::string> names;
  Values seen;
  for (size_t i = 0; i < wanted.size(); ++i) {
    const Value& value = *wanted[i];
    if (value.producer() == nullptr || is_lost(&value) || !live.contains(&value) ||
        !seen.insert(&value).second) {
      continue;
    }
    if (IsNoPort(value)) {
      std::ranges::copy(ReadBy(*value.producer()), std::back_inserter(wanted));
    } else {
      names.push_back(value.name());
    }
  }
  return names;
}

absl::Status TryCompiling(const Model& loaded, const OptimizeOptions& options) {
  Observer silent;
  FOLDC_ASSIGN_OR_RETURN(const CodegenOptions codegen,
                         ResolveKernelRequest({.targets = {"cpu"}}, nullptr));
  FOLDC_ASSIGN_OR_RETURN(const Model lowered, LowerForDevice(loaded, options, silent));
  return BuildPlan({lowered.graph.get()}, codegen).status();
}

// A cut can bring to light what the first refusal hid, so it takes a few tries.
std::vector<std::string> FindCut(absl::Status status, const Model& loaded,
                                 OptimizeOptions options) {
  constexpr int kMostTries = 6;
  // Functions stay calls, since --outputs takes only the names of the graph as it was loaded.
  Model uncut = CloneModel(loaded);
  if (!UpgradeOldOpset(uncut).ok() || !ChangeInterface(uncut, options).ok() ||
      !InferTypes(*uncut.graph).ok())
    return {};
  EraseUnusedNodes(*uncut.graph);
  Origins refused;
  for (int tries = 0; tries < kMostTries && IsRefusal(status); ++tries) {
    for (const RefusedNode& node : RefusedNodes(status)) {
      refused.insert(node.origins.begin(), node.origins.end());
    }
    std::vector<std::string> cut = CutBefore(*uncut.graph, refused);
    if (cut.empty() || cut == options.outputs) break;
    options.outputs = std::move(cut);
    status = TryCompiling(loaded, options);
    if (status.ok()) return options.outputs;
  }
  return {};
}

bool EvaluatorTakes(const Model& loaded, const OptimizeOptions& options) {
  const absl::StatusOr<Model> model = WithInterface(loaded, options);
  if (!model.ok()) return false;
  const Graph& graph = *model->graph;
  bool knows_all = true;
  ForEachNode(graph, [&](const Node& node) { knows_all = knows_all && CanEvaluate(node.op()); });
  if (!knows_all) return false;
  // A kernel may still decline a type or an attribute, which only running it shows.
  std::vector<Datum> inputs(graph.inputs().size());
  const std::vector<Shape> shapes = MakeUpShapes(graph, {}, kTrialSizes[0]);
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (graph.input_ports()[i].default_value) continue;
    const absl::StatusOr<Tensor> value = RandomInput(*graph.inputs()[i], shapes[i], i);
    if (!value.ok()) return true;
    inputs[i] = *value;
  }
  constexpr int64_t kWork = int64_t{1} << 32;
  const absl::Status outcome =
      EvaluateGraph(graph, inputs, {.limits = {.work = kWork, .open_loop_work = kWork / 16}})
          .status();
  return !IsDeclined(outcome) || ExceedsLoopLimit(outcome) ||
         absl::StrContains(outcome.message(), absl::StrCat(kWork));
}

std::string ShellWord(std::string_view word) {
  const auto is_plain = [](char letter) {
    return absl::ascii_isalnum(letter) || absl::StrContains("_-+=./:,@", letter);
  };
  if (std::ranges::all_of(word, is_plain)) return std::string(word);
  if (std::ranges::any_of(word, absl::ascii_iscntrl)) {
    const std::string escaped = Quoted(word);
    return absl::StrCat("$'", escaped.substr(1, escaped.size() - 2), "'");
  }
  return absl::StrCat("'", absl::StrReplaceAll(word, {{"'", R"('\'')"}}), "'");
}

std::string OutputsFlag(absl::Span<const std::string> names) {
  std::string text;
  for (const std::string& name : names) {
    // A list of values ends at what looks like a flag or a model.
    if (name.starts_with('-') || name.ends_with(".onnx") || name.ends_with(".onnxtxt")) {
      absl::StrAppend(&text, " ", ShellWord("--outputs=" + name));
    } else {
      absl::StrAppend(&text, text.empty() ? " --outputs " : " ", ShellWord(name));
    }
  }
  return text;
}

}  // namespace

absl::Status WithRemedies(absl::Status status, const Model& loaded,
                          const OptimizeOptions& options) {
  if (!IsRefusal(status)) return status;
  std::vector<std::string> remedies;
  if (EvaluatorTakes(loaded, options)) {
    remedies.emplace_back("run the whole model on the CPU with `foldc run --device cpu`");
  }
  if (const std::vector<std::string> cut = FindCut(status, loaded, options); !cut.empty()) {
    remedies.push_back(absl::StrCat("compile the part before that",
                                    options.outputs.empty() ? "" : ", in place of your outputs,",
                                    " with", OutputsFlag(cut)));
  }
  if (const std::string own = RemedyOf(status); !own.empty())
    remedies.insert(remedies.begin(), own);
  if (remedies.empty()) remedies.emplace_back("export the model without what is named above");
  return WithRemedy(WithoutRemedy(std::move(status)), absl::StrJoin(remedies, kNextLine));
}

}  // namespace foldc
