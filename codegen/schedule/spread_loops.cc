#include "codegen/schedule/spread_loops.h"

#include <algorithm>

#include "codegen/schedule/chains.h"

namespace foldc {
namespace {

bool CanShare(const SpreadLoop& a, const SpreadLoop& b, const Pipeline& pipeline) {
  const auto is_alike = [&](const Launch& first, const Launch& second) {
    const auto has_alternatives = [](const Launch& launch) {
      return std::ranges::any_of(launch.Tasks(), &Task::is_alternative);
    };
    return first.GroupSize() == second.GroupSize() &&
           has_alternatives(first) == has_alternatives(second) &&
           FootprintOf(pipeline, first.Tasks())
               .FitsAKernelWith(FootprintOf(pipeline, second.Tasks()));
  };
  return a.trips == b.trips && std::ranges::equal(a.body, b.body, is_alike);
}

}  // namespace

std::vector<SpreadLoop> SpreadLoops(
    const Launch& loops, absl::FunctionRef<std::vector<Launch>(const Strand&)> launches_of,
    const Selection& selection) {
  if (!UsesChains(selection)) return {};
  const Target& target = selection.target;
  const double link_cycles = target.cost.launch_cycles / 3;
  std::vector<SpreadLoop> spread;
  bool pays = false;
  for (const Strand& strand : loops.strands) {
    SpreadLoop loop{launches_of(strand), strand.trips};
    const double longest = target.max_kernel_cycles / static_cast<double>(Typical(strand.trips));
    pays |=
        strand.trip_cycles > std::min(link_cycles * static_cast<double>(loop.body.size()), longest);
    if (spread.empty() || !CanShare(spread.back(), loop, selection.pipeline)) {
      spread.push_back(std::move(loop));
      continue;
    }
    for (size_t i = 0; i < loop.body.size(); ++i) {
      std::ranges::move(loop.body[i].strands, std::back_inserter(spread.back().body[i].strands));
    }
  }
  if (!pays) spread.clear();
  return spread;
}

}  // namespace foldc
