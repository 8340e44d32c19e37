#include "compiler/rewrite/change.h"

#include <algorithm>

namespace foldc {
namespace {

void SetFates(const Node& node, Fate::Kind kind, std::string_view pass, Journal& journal) {
  for (const int32_t origin : node.origins) {
    journal.fates[origin].kind = kind;
    journal.fates[origin].pass = pass;
  }
}

std::vector<Node*> Heirs(const Change& change) {
  std::vector<Node*> heirs;
  for (Node* node : change.inserted) {
    // An inlined node stands for the one that it is a copy of.
    if (!node->is_erased() && node->origins.empty()) heirs.push_back(node);
  }
  for (Node* node : change.edited) {
    if (!node->is_erased() && !node->is_return() && std::ranges::find(heirs, node) == heirs.end()) {
      heirs.push_back(node);
    }
  }
  return heirs;
}

}  // namespace

void Change::Clear() {
  inserted.clear();
  edited.clear();
  erased.clear();
  constants.clear();
  abandoned.clear();
  redefined = false;
  replaced_by_constant = false;
}

void RecordChange(const Change& change, std::string_view pass, Journal& journal) {
  // Beyond this many, origins stay with one heir, so that long chains of merges stay linear.
  constexpr size_t kMostShared = 64;
  const std::vector<Node*> heirs = Heirs(change);
  Fate::Kind kind = change.replaced_by_constant ? Fate::Kind::kFolded : Fate::Kind::kRemoved;
  if (!heirs.empty() || !change.inserted.empty()) kind = Fate::Kind::kRewritten;
  for (const Node* node : change.edited) {
    const bool is_rewritten = change.redefined || !change.erased.empty();
    if (is_rewritten && node->origins.size() <= kMostShared)
      SetFates(*node, Fate::Kind::kRewritten, pass, journal);
  }
  for (Node* node : change.erased) {
    const bool is_inner = node->graph().parent() != nullptr && node->graph().parent()->is_erased();
    const bool is_inherited = !is_inner && !heirs.empty();
    if (!is_inherited || node->origins.size() <= kMostShared) {
      SetFates(*node, is_inner && kind == Fate::Kind::kRewritten ? Fate::Kind::kRemoved : kind,
               pass, journal);
    }
    if (!is_inherited) continue;
    if (heirs.back()->name.empty()) heirs.back()->name = node->name;
    if (node->origins.size() > kMostShared) {
      auto& origins = heirs.back()->origins;
      if (origins.size() < node->origins.size()) origins.swap(node->origins);
      origins.insert(origins.end(), node->origins.begin(), node->origins.end());
      continue;
    }
    for (Node* heir : heirs) {
      heir->origins.insert(heir->origins.end(), node->origins.begin(), node->origins.end());
    }
  }
}

void OpenJournal(const Model& model, Journal& journal) {
  if (journal.fates.size() == model.origins.size()) return;
  journal.fates.resize(model.origins.size());
  for (size_t i = 0; i < model.origins.size(); ++i) {
    if (model.origins[i].op == "Constant") journal.fates[i].kind = Fate::Kind::kFolded;
  }
}

void CloseJournal(const Model& model, absl::Span<const std::string_view> passes, Journal& journal) {
  for (Fate& fate : journal.fates) {
    std::erase_if(fate.remarks, [&](const Remark& remark) {
      return std::ranges::find(passes, remark.pass) != passes.end();
    });
  }
  ForEachNode(*model.graph, [&](Node& node) {
    std::ranges::sort(node.origins);
    node.origins.erase(std::ranges::unique(node.origins).begin(), node.origins.end());
    for (const int32_t origin : node.origins) {
      Fate& fate = journal.fates[origin];
      if (fate.kind == Fate::Kind::kKept) continue;
      fate.kind = fate.pass.empty() ? Fate::Kind::kKept : Fate::Kind::kRewritten;
    }
  });
}

}  // namespace foldc
