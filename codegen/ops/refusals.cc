#include "codegen/ops/refusals.h"

#include <algorithm>

#include "absl/algorithm/container.h"
#include "absl/strings/cord.h"
#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "compiler/base/status.h"
#include "compiler/ops/definitions.h"
#include "compiler/ops/movement.h"

namespace foldc {
namespace {

std::string Unquoted(std::string_view name) {
  const std::string quoted = Quoted(name);
  return quoted.substr(1, quoted.size() - 2);
}

// A line for each node: its origins between spaces, a tab, and the escaped cause.
constexpr std::string_view kNodesKey = "foldc/refused nodes";
constexpr std::string_view kNoKernel = "foldc has no OpenCL kernel for this operator";

// Causes that differ only in names and numbers are alike.
std::string WithoutParticulars(std::string_view cause) {
  std::string text;
  bool is_quoted = false;
  for (size_t i = 0; i < cause.size(); ++i) {
    if (cause[i] == '"') is_quoted = !is_quoted;
    if (!is_quoted && (cause[i] < '0' || cause[i] > '9')) text += cause[i];
    if (cause[i] == '\\') ++i;
  }
  return text;
}

}  // namespace

bool IsRefusal(const absl::Status& status) { return status.GetPayload(kNodesKey).has_value(); }

std::vector<RefusedNode> RefusedNodes(const absl::Status& status) {
  const std::string lines(status.GetPayload(kNodesKey).value_or(absl::Cord()));
  std::vector<RefusedNode> nodes;
  for (const std::string_view line : absl::StrSplit(lines, '\n', absl::SkipEmpty())) {
    const std::pair<std::string_view, std::string_view> parts = absl::StrSplit(line, '\t');
    RefusedNode& node = nodes.emplace_back();
    absl::CUnescape(parts.second, &node.cause);
    for (const std::string_view word : absl::StrSplit(parts.first, ' ')) {
      if (int32_t origin = 0; absl::SimpleAtoi(word, &origin)) node.origins.push_back(origin);
    }
  }
  return nodes;
}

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
  return Declined(kNoKernel);
}

void Refusals::AddUnpinnedInput(const Value& input) {
  std::vector<std::string> sizes;
  for (const Dim& size : input.type().dims.value_or(Dims(1))) {
    sizes.push_back(size.is_number() ? size.ToString() : "N");
  }
  AddInput(input,
           WithRemedy(Declined("its shape is not pinned: ", Unquoted(input.type().ToString())),
                      absl::StrCat("pin it with --input-shape ", Unquoted(input.name()), ":",
                                   absl::StrJoin(sizes, ","))));
}

void Refusals::Spoil(const Value& value) {
  for (std::vector<const Value*> pending = {&value}; !pending.empty();) {
    const Value* next = pending.back();
    pending.pop_back();
    if (next == nullptr || !spoilt_.insert(next).second) continue;
    for (const Use& use : next->uses()) {
      const Node* reader = use.node->is_return() ? use.node->graph().parent() : use.node;
      if (reader == nullptr) continue;
      pending.insert(pending.end(), reader->outputs().begin(), reader->outputs().end());
      for (const Subgraph& body : reader->subgraphs()) {
        pending.insert(pending.end(), body.graph->inputs().begin(), body.graph->inputs().end());
      }
    }
  }
}

// An unknown operator of another domain fails whatever it reads.
bool Refusals::IsConsequence(const Node& node, const absl::Status& status) const {
  std::vector<Value*> read = node.CapturedValues();
  read.insert(read.end(), node.inputs().begin(), node.inputs().end());
  const auto is_unusable = [&](const Value* value) {
    return spoilt_.contains(value) && (!value->type().StaticShape() || BitsOf(value->dtype()) == 0);
  };
  return std::ranges::any_of(read, is_unusable) &&
         (status.message() != kNoKernel || node.op().domain.empty());
}

void Refusals::AddInput(const Value& input, const absl::Status& status) {
  Spoil(input);
  AddAlike(absl::StrCat("input ", Quoted(input.name())), "", status);
}

void Refusals::AddNode(const Node& node, const absl::Status& status) {
  absl::StrAppend(&nodes_, absl::StrJoin(node.origins, " "), "\t", absl::CEscape(status.message()),
                  "\n");
  if (!IsConsequence(node, status)) AddAlike(node.Describe(), node.op().type, status);
  for (const Value* output : node.outputs()) {
    if (output != nullptr) Spoil(*output);
  }
}

void Refusals::AddAlike(std::string subject, std::string_view op, const absl::Status& status) {
  const std::string kind = absl::StrCat(op, ":", WithoutParticulars(status.message()));
  const auto [entry, is_new] = by_kind_.try_emplace(kind, entries_.size());
  if (is_new) {
    entries_.push_back({.subject = std::move(subject), .cause = std::string(status.message())});
  } else {
    ++entries_[entry->second].others;
  }
  std::string remedy = RemedyOf(status);
  if (!remedy.empty() && !absl::c_linear_search(remedies_, remedy)) {
    remedies_.push_back(std::move(remedy));
  }
}

void Refusals::Add(std::string subject, const absl::Status& status) {
  const std::string kind = subject;
  AddAlike(std::move(subject), kind, status);
}

absl::Status Refusals::ToStatus() const {
  if (empty()) return absl::OkStatus();
  constexpr size_t kMostLines = 12;
  std::vector<std::string> lines;
  for (const Entry& entry : absl::MakeConstSpan(entries_).subspan(0, kMostLines)) {
    const std::string others =
        entry.others > 0 ? absl::StrCat(" and ", entry.others, " more like it") : "";
    lines.push_back(absl::StrCat(entry.subject, others, ": ", entry.cause));
  }
  if (entries_.size() > kMostLines) {
    lines.push_back(absl::StrCat("and ", entries_.size() - kMostLines, " more causes"));
  }
  absl::Status status = Declined(absl::StrJoin(lines, kNextLine));
  status.SetPayload(kNodesKey, absl::Cord(nodes_));
  return WithSubject(WithRemedy(std::move(status), absl::StrJoin(remedies_, kNextLine)),
                     "cannot generate OpenCL kernels");
}

}  // namespace foldc
