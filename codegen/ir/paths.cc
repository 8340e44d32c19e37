#include "codegen/ir/paths.h"

#include <algorithm>

namespace foldc {

Paths::Paths(const Pipeline& pipeline) : pipeline_(pipeline), blocks_(pipeline.Blocks()) {
  for (StageId id = 0; id < pipeline.num_stages(); ++id) {
    const auto* flow = pipeline.stage(id).If<Flow>();
    if (flow == nullptr) continue;
    if (flow->kind == Flow::Kind::kLabel) labels_[flow->label] = flows_.size();
    flows_.push_back(id);
  }
}

size_t Paths::NextFlow(StageId id) const {
  return std::ranges::upper_bound(flows_, id) - flows_.begin();
}

const std::vector<bool>& Paths::Reached(StageId id) const {
  const auto [entry, is_new] = reached_.try_emplace(NextFlow(id), flows_.size());
  std::vector<bool>& reached = entry->second;
  for (std::vector<size_t> pending(is_new ? 1 : 0, entry->first); !pending.empty();) {
    const size_t place = pending.back();
    pending.pop_back();
    if (place == flows_.size() || reached[place]) continue;
    reached[place] = true;
    const auto& flow = pipeline_.stage(flows_[place]).As<Flow>();
    if (flow.kind != Flow::Kind::kJump) pending.push_back(place + 1);
    if (flow.jumps()) pending.push_back(labels_.at(flow.label));
  }
  return reached;
}

bool Paths::Follows(StageId later, StageId id) const {
  const size_t next = NextFlow(later);
  if (next > 0 && flows_[next - 1] == later) return Reached(id)[next - 1];
  return (later > id && next == NextFlow(id)) || (next > 0 && Reached(id)[next - 1]);
}

std::vector<StageId> Paths::FlowsAfter(StageId id) const {
  std::vector<StageId> flows = flows_;
  std::erase_if(flows, [&](StageId flow) { return !Follows(flow, id); });
  return flows;
}

}  // namespace foldc
