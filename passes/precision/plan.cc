#include "passes/precision/plan.h"

#include <algorithm>

#include "passes/precision/demands.h"
#include "passes/precision/ranges.h"
#include "passes/precision/roles.h"

namespace foldc {
namespace precision {
namespace {

class Planner {
 public:
  Planner(const Graph& graph, const Fp32Nodes& wanted)
      : graph_(graph), wanted_(wanted), ranges_(FindRanges(graph)) {}

  PrecisionPlan Run() && {
    ForEachNode(graph_, [&](const Node& node) { KeepHazards(node); });
    for (const Reason& reason : ranges_.odd_constants) {
      DemandInputs(*reason.node, Reach::kActivation, reason);
    }
    for (const Reason& reason : ranges_.restorations) {
      DemandInputs(*reason.node, Reach::kBounded, reason);
    }
    ForEachNode(graph_, [&](const Node& node) { AddOwnDemands(node); });
    ForEachNode(graph_, [&](const Node& node) { AddWanted(node); });
    return std::move(plan_);
  }

 private:
  void KeepResults(const Node& node, const Reason& reason) {
    for (const Value* output : node.outputs()) {
      if (IsFloat32(output)) plan_.kept.try_emplace(output, reason);
    }
  }

  void KeepHazards(const Node& node) {
    for (const Value* input : node.inputs()) {
      const Reason hazard = ranges_.Of(input).hazard();
      if (IsFloat32(input) && !hazard.empty()) plan_.exact.try_emplace(&node, hazard);
    }
    for (const Value* output : node.outputs()) {
      const Reason hazard = ranges_.Of(output).hazard();
      if (IsFloat32(output) && !hazard.empty()) plan_.kept.try_emplace(output, hazard);
    }
  }

  void AddOwnDemands(const Node& node) {
    for (int i = 0; i < node.num_inputs(); ++i) {
      if (!IsFloat32(node.input(i))) continue;
      const Demand demand = DemandOn(node, i, ranges_);
      if (demand.reach == Reach::kNone) continue;
      const Reason reason{.why = demand.why, .node = &node};
      plan_.exact.try_emplace(&node, reason);
      Spread(node.input(i), demand.reach, reason);
      // MaxPool finds its indices by comparing with its own result.
      if (Compares(node)) KeepResults(node, reason);
    }
  }

  void AddWanted(const Node& node) {
    for (const Value* input : node.inputs()) {
      const auto named = copies_of_named_.find(input);
      if (named == copies_of_named_.end()) continue;
      const Reason reason = named->second;
      plan_.exact.try_emplace(&node, reason);
      if (Selects(RoleOf(node))) KeepCopies(node, reason);
    }
    for (const int32_t origin : node.origins) {
      if (wanted_.named.contains(origin)) {
        const Reason reason{.why = "--keep-fp32", .node = &node};
        DemandInputs(node, Reach::kCopies, reason);
        KeepCopies(node, reason);
      } else if (const auto found = wanted_.measured.find(origin);
                 found != wanted_.measured.end()) {
        const Reason reason{.why = found->second, .node = &node};
        plan_.exact.try_emplace(&node, reason);
        KeepResults(node, reason);
      }
    }
  }

  void KeepCopies(const Node& node, const Reason& reason) {
    KeepResults(node, reason);
    for (const Value* output : node.outputs()) {
      if (IsFloat32(output)) copies_of_named_.try_emplace(output, reason);
    }
  }

  void DemandInputs(const Node& node, Reach reach, const Reason& reason) {
    plan_.exact.try_emplace(&node, reason);
    for (const Value* input : node.inputs()) Spread(input, reach, reason);
  }

  // A value is revisited only for a demand that reaches further, so the time is linear.
  void Spread(const Value* start, Reach start_reach, const Reason& reason) {
    std::vector<std::pair<const Value*, Reach>> pending = {{start, start_reach}};
    while (!pending.empty()) {
      const auto [value, reach] = pending.back();
      pending.pop_back();
      if (!IsVariable(value) || !IsFloat32(value) || reached_[value] >= reach) continue;
      reached_[value] = reach;
      plan_.kept.try_emplace(value, reason);
      for (const Value* source : SourcesOf(*value)) pending.emplace_back(source, reach);
      const Node* node = value->producer();
      if (node == nullptr || RoleOf(*node) == Role::kBranches) continue;
      const Reach onward = ReachThrough(*node, reach, ranges_);
      if (onward == Reach::kNone) continue;
      plan_.exact.try_emplace(node, reason);
      for (const Value* input : node->inputs()) pending.emplace_back(input, onward);
    }
  }

  const Graph& graph_;
  const Fp32Nodes& wanted_;
  Ranges ranges_;
  PrecisionPlan plan_;
  absl::flat_hash_map<const Value*, Reach> reached_;
  absl::flat_hash_map<const Value*, Reason> copies_of_named_;
};

}  // namespace
}  // namespace precision

PrecisionPlan PlanPrecision(const Graph& graph, const Fp32Nodes& wanted) {
  return precision::Planner(graph, wanted).Run();
}

PrecisionAccount AccountOf(const Graph& graph, const PrecisionPlan& plan) {
  PrecisionAccount account;
  absl::flat_hash_map<std::pair<const Node*, std::string_view>, size_t> places;
  const auto cause_of = [&](const precision::Reason& reason) -> Fp32Cause& {
    const auto [place, is_new] = places.try_emplace({reason.node, reason.why}, places.size());
    if (is_new) {
      account.causes.push_back(
          {.why = std::string(reason.why),
           .op = reason.node->op().type,
           .origins = {reason.node->origins.begin(), reason.node->origins.end()}});
    }
    return account.causes[place->second];
  };
  ForEachNode(graph, [&](const Node& node) {
    if (plan.ReadsFloats(node) && precision::RoleOf(node) == Role::kProduct) {
      ++cause_of(plan.exact.at(&node)).products;
    }
    for (const Value* output : node.outputs()) {
      if (!precision::IsFloat32(output)) continue;
      ++(plan.MayBeHalf(*output) ? account.half_values : account.kept_values);
      if (!plan.MayBeHalf(*output)) cause_of(plan.kept.at(output)).values.push_back(output->name());
    }
  });
  return account;
}

}  // namespace foldc
