#include "codegen/ops/refusals.h"

#include <algorithm>

#include "absl/strings/str_join.h"
#include "compiler/base/status.h"
#include "compiler/ops/definitions.h"
#include "compiler/ops/movement.h"

namespace foldc {
namespace {

std::string Unquoted(std::string_view name) {
  const std::string quoted = Quoted(name);
  return quoted.substr(1, quoted.size() - 2);
}

std::string CutBefore(const Node& node) {
  // Only the main graph's values can become outputs.
  if (const Node* parent = node.graph().parent()) return CutBefore(*parent);
  std::vector<Value*> inputs = node.CapturedValues();
  inputs.insert(inputs.begin(), node.inputs().begin(), node.inputs().end());
  std::vector<std::string> names;
  for (const Value* input : inputs) {
    if (input != nullptr && input->producer() != nullptr) names.push_back(Unquoted(input->name()));
  }
  if (names.empty()) return "run the model with `foldc run --device cpu`";
  return absl::StrCat("cut the graph before ", Unquoted(node.op().type), " with --outputs ",
                      absl::StrJoin(names, " "));
}

}  // namespace

absl::Status Refusals::WhyNoKernel(const Node& node) {
  if (IsConcatV2(node) && node.num_inputs() > 0 && node.inputs().back() != nullptr) {
    const Value& axis = *node.inputs().back();
    return WithRemedy(Declined("its axis ", Quoted(axis.name()), " is only known at run time"),
                      absl::StrCat("make the axis a constant with --input-value ",
                                   axis.is_graph_input() ? Unquoted(axis.name()) : "INPUT", "=N"));
  }
  if (HasDefinition(node.op())) {
    if (const auto body = DefinitionOf(node); IsDeclined(body.status())) return body.status();
  }
  return Declined("foldc has no OpenCL kernel for this operator");
}

void Refusals::AddUnpinnedInput(const Value& input) {
  std::vector<std::string> sizes;
  for (const Dim& size : input.type().dims.value_or(Dims(1))) {
    sizes.push_back(size.is_number() ? size.ToString() : "N");
  }
  Add(absl::StrCat("input ", Quoted(input.name())),
      WithRemedy(Declined("its shape is not pinned: ", Unquoted(input.type().ToString())),
                 absl::StrCat("pin it with --input-shape ", Unquoted(input.name()), ":",
                              absl::StrJoin(sizes, ","))));
}

void Refusals::AddNode(const Node& node, const absl::Status& status) {
  for (Entry& entry : entries_) {
    if (entry.op == node.op().type && entry.cause == status.message()) {
      ++entry.others;
      return;
    }
  }
  Add(node.Describe(), WithRemedy(status, CutBefore(node)));
  entries_.back().op = node.op().type;
}

void Refusals::Add(std::string subject, const absl::Status& status) {
  entries_.push_back({.subject = std::move(subject), .cause = std::string(status.message())});
  std::string remedy = RemedyOf(status);
  if (!remedy.empty() && std::ranges::find(remedies_, remedy) == remedies_.end()) {
    remedies_.push_back(std::move(remedy));
  }
}

absl::Status Refusals::ToStatus() const {
  if (empty()) return absl::OkStatus();
  constexpr std::string_view kNextLine = "\n          ";
  std::vector<std::string> lines;
  for (const Entry& entry : entries_) {
    const std::string others =
        entry.others > 0 ? absl::StrCat(" and ", entry.others, " more like it") : "";
    lines.push_back(absl::StrCat(entry.subject, others, ": ", entry.cause));
  }
  return WithSubject(
      WithRemedy(Declined(absl::StrJoin(lines, kNextLine)), absl::StrJoin(remedies_, kNextLine)),
      "cannot generate OpenCL kernels");
}

}  // namespace foldc
