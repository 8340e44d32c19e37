#include "compiler/rewrite/pass_manager.h"

#include <algorithm>
#include <chrono>
#include <cstdlib>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_split.h"
#include "compiler/base/status.h"
#include "compiler/infer/infer.h"
#include "compiler/ir/qualified_name.h"
#include "compiler/ir/verify.h"
#include "compiler/onnx/schemas.h"
#include "compiler/rewrite/graph_editor.h"

namespace foldc {
namespace {

// A sweep finds what the worklist cannot see, such as a pattern three nodes away from a change.
// Nearly always the second finds nothing.
constexpr int kMostSweeps = 64;

absl::Status Fault(std::string_view pass, std::string_view what) {
  return WithRemedy(absl::InternalError(absl::StrCat("the pass ", pass, " ", what)),
                    absl::StrCat("this is a fault in foldc; --skip-pass ", pass, " avoids it"));
}

class PassManager final : public GraphEditor {
 public:
  PassManager(Model& model, absl::Span<const Pass> passes, const PassOptions& options,
              Journal& journal)
      : GraphEditor(model, options.spill_folder),
        graph_(model.graph.get()),
        options_(&options),
        journal_(&journal),
        verify_(options.verify || IsVerificationForced()),
        skipped_ops_(options.skipped_ops.begin(), options.skipped_ops.end()),
        skipped_nodes_(options.skipped_nodes.begin(), options.skipped_nodes.end()) {
    for (const Pass& pass : passes) {
      if (std::ranges::count(options.skipped_passes, pass.name) == 0) entries_.push_back({&pass});
    }
  }

  absl::Status Run() {
    constexpr int64_t kChangesPerNode = 64;
    constexpr int64_t kSpareChanges = 4'000'000;  // For what inlining and unrolling add.
    changes_left_ = (kChangesPerNode * std::ssize(model().origins)) +
                    (verify_ ? kSpareChanges / 200 : kSpareChanges);
    if (options_->prepare) options_->prepare(*this);
    OpenJournal(model(), *journal_);
    InferInputs(*graph_);
    EraseDeadNodes(*graph_, *journal_);
    int64_t left_before = -1;
    for (int sweep = 0; sweep < kMostSweeps && left_before != changes_left_ && status_.ok();
         ++sweep) {
      left_before = changes_left_;
      Sweep(*graph_);
    }
    if (status_.ok()) Report();
    return status_;
  }

  bool Afford(int64_t net_bytes) override {
    const Budget& budget = options_->budget;
    const bool fits =
        net_bytes <= 0 || (net_bytes <= budget.per_change && net_bytes + growth() <= budget.total);
    if (!fits) over_budget_.insert(node_);
    return fits;
  }

  bool IsSkipped(const Node& node) const override {
    if (skipped_ops_.empty() && skipped_nodes_.empty()) return false;
    const OpName& op = node.op();
    return skipped_ops_.contains(op.type) || skipped_ops_.contains(QualifiedName(op)) ||
           std::ranges::any_of(node.origins, [&](int32_t origin) {
             return skipped_nodes_.contains(model().origins[origin].name);
           });
  }

  bool Missed(const Node& node, std::string_view reason, std::string_view remedy) override {
    remarks_[node_].push_back(
        {&node, {std::string(pass_), std::string(reason), std::string(remedy)}});
    return false;
  }

  bool Fail(const Node& node, absl::Status status) override {
    // A branch may be invalid for these shapes and never run.
    if (node.graph().parent() != nullptr) {
      return Missed(node, absl::StrCat("it fails if it runs: ", status.message()), "");
    }
    status_.Update(WithSubject(std::move(status), node.Describe()));
    return false;
  }

 private:
  struct Entry {
    const Pass* pass;
    int64_t changes = 0;
    std::chrono::steady_clock::duration time{};
  };
  struct NodeRemark {
    const Node* subject;
    Remark remark;
  };

  void Sweep(Graph& graph) {
    Worklist worklist{.graph = &graph};
    for (Node* next : graph.Nodes()) {
      worklist.nodes.push_back(next);
      for (; !worklist.nodes.empty() && status_.ok(); worklist.nodes.pop_front()) {
        if (!worklist.nodes.front()->is_erased()) Visit(*worklist.nodes.front(), worklist);
      }
    }
  }

  void SweepSubgraphs(Node& node) {
    const bool has_inputs = std::ranges::any_of(node.subgraphs(), [](const Subgraph& subgraph) {
      return !subgraph.graph->inputs().empty();
    });
    if (has_inputs) InferSubgraphInputs(node);
    for (const Subgraph& subgraph : node.subgraphs()) {
      if (has_inputs) ForEachNode(*subgraph.graph, [&](const Node& inner) { MarkStale(inner); });
      Sweep(*subgraph.graph);
    }
    MarkStale(node);
  }

  void Visit(Node& node, Worklist& worklist) {
    if (!node.subgraphs().empty()) SweepSubgraphs(node);
    BeginVisit(node, worklist);
    node_ = &node;
    pass_ = "inference";
    if (!remarks_.empty()) remarks_.erase(&node);
    if (!over_budget_.empty()) over_budget_.erase(&node);
    if (absl::Status status = Refresh(node); !status.ok()) {
      Fail(node, std::move(status));
      return;
    }
    if (IsSkipped(node)) {
      pass_ = "skip";
      Missed(node, "it is skipped on request", "");
      return;
    }
    for (Entry* entry : PassesFor(node.op())) {
      if (Apply(*entry, node) || !status_.ok()) break;
    }
    for (const Value* input : node.inputs()) {
      if (input != nullptr) ConstantStore::Rest(*input);
    }
  }

  bool Apply(Entry& entry, Node& node) {
    using Clock = std::chrono::steady_clock;
    pass_ = entry.pass->name;
    const Clock::time_point start = options_->time_passes ? Clock::now() : Clock::time_point();
    const bool changed = entry.pass->apply(node, *this);
    if (changed || HasEdits()) Settle(pass_, *journal_);
    if (options_->time_passes) entry.time += Clock::now() - start;
    if (!changed) return false;
    ++entry.changes;
    Enqueue(node);
    if (--changes_left_ < 0) status_.Update(Fault(pass_, "does not come to an end"));
    if (const absl::Status status = verify_ ? VerifyGraph(*graph_) : absl::OkStatus();
        !status.ok()) {
      status_.Update(Fault(pass_, absl::StrCat("broke the graph: ", status.message())));
    }
    return true;
  }

  // An operator of another domain that shares a standard one's name goes by "domain.Type".
  const std::vector<Entry*>& PassesFor(const OpName& op) {
    if (op.domain.empty() || SinceVersion({.type = op.type, .opset = INT32_MAX}) == 0)
      return PassesNaming(op.type);
    return PassesNaming(QualifiedName(op));
  }

  const std::vector<Entry*>& PassesNaming(const std::string& type) {
    const auto [found, is_new] = passes_by_op_.try_emplace(type);
    if (!is_new) return found->second;
    for (Entry& entry : entries_) {
      const std::vector<std::string_view> ops =
          absl::StrSplit(entry.pass->ops, ' ', absl::SkipEmpty());
      if (ops.empty() || std::ranges::count(ops, type) > 0) found->second.push_back(&entry);
    }
    return found->second;
  }

  void Report() {
    std::vector<std::string_view> names = {"inference", "skip"};
    for (const Entry& entry : entries_) {
      names.push_back(entry.pass->name);
      auto row = std::ranges::find(journal_->passes, entry.pass->name, &PassStatistics::name);
      if (row == journal_->passes.end())
        row = journal_->passes.insert(row, {std::string(entry.pass->name)});
      row->changes += entry.changes;
      row->seconds += std::chrono::duration<double>(entry.time).count();
    }
    CloseJournal(model(), names, *journal_);
    journal_->over_budget = 0;
    ForEachNode(*graph_, [&](const Node& node) {
      journal_->over_budget += static_cast<int64_t>(over_budget_.count(&node));
      const auto found = remarks_.find(&node);
      if (found == remarks_.end()) return;
      for (const auto& [subject, remark] : found->second) {
        for (const int32_t origin : subject->origins)
          journal_->fates[origin].remarks.push_back(remark);
      }
    });
  }

  Graph* graph_;
  const PassOptions* options_;
  Journal* journal_;
  bool verify_;
  absl::flat_hash_set<std::string> skipped_ops_;
  absl::flat_hash_set<std::string> skipped_nodes_;
  std::vector<Entry> entries_;
  absl::flat_hash_map<std::string, std::vector<Entry*>> passes_by_op_;

  const Node* node_ = nullptr;  // Being visited.
  std::string_view pass_;
  int64_t changes_left_ = 0;
  absl::flat_hash_map<const Node*, std::vector<NodeRemark>>
      remarks_;  // From each node's last visit.
  absl::flat_hash_set<const Node*> over_budget_;
  absl::Status status_;
};

}  // namespace

bool IsVerificationForced() {
  const char* setting = std::getenv("FOLDC_VERIFY_IR");  // NOLINT(concurrency-mt-unsafe)
  return setting != nullptr && std::string_view(setting) == "1";
}

absl::Status RunPasses(Model& model, absl::Span<const Pass> passes, const PassOptions& options,
                       Journal* journal) {
  Journal unwanted;
  return PassManager(model, passes, options, journal == nullptr ? unwanted : *journal).Run();
}

}  // namespace foldc
