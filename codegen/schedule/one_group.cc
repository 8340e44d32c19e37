#include "codegen/schedule/one_group.h"

#include <algorithm>

#include "codegen/schedule/chains.h"
#include "codegen/schedule/work.h"

namespace foldc {
namespace {

// Every one is inlined, and compilers take more than linear time.
constexpr size_t kMaxTasks = 24;

struct LoneWork {
  Strand strand{.in_one_group = true};
  double cycles = 0;
};

// Nothing if it would take `max_cycles` or more.
std::optional<LoneWork> ForOneGroup(absl::Span<const Task* const> tasks, double max_cycles,
                                    Selection& selection) {
  const LoneGroupRates& rate = selection.target.cost.lone_group;
  LoneWork work;
  for (const Task* task : tasks) {
    const auto bytes = static_cast<double>(BytesMoved(selection.pipeline, *task));
    work.cycles += std::max(static_cast<double>(task->flops) / 2 / rate.products_per_cycle,
                            bytes / rate.bytes_per_cycle);
  }
  for (const Task* task : tasks) {
    std::optional<Task> own = work.cycles < max_cycles ? selection.InOneGroup(*task) : std::nullopt;
    if (!own) return std::nullopt;
    work.cycles +=
        rate.round_cycles * static_cast<double>(CeilDiv(Typical(own->items), own->group_size));
    work.strand.tasks.push_back(*std::move(own));
  }
  if (work.cycles >= max_cycles) return std::nullopt;
  return work;
}

}  // namespace

std::optional<Launch> LoopInOneGroup(absl::Span<const Task* const> body, const Dim& trips,
                                     Selection& selection) {
  const Target& target = selection.target;
  if (body.empty() || trips == 1 || body.size() > kMaxTasks ||
      !FootprintOf(selection.pipeline, body).FitsAKernelWith({})) {
    return std::nullopt;
  }
  const double launching = target.cost.launch_cycles * static_cast<double>(body.size());
  const double longest = target.max_kernel_cycles / static_cast<double>(Typical(trips));
  std::optional<LoneWork> work =
      ForOneGroup(body, UsesChains(selection) ? HUGE_VAL : std::min(launching, longest), selection);
  if (!work) return std::nullopt;
  work->strand.trip_cycles = work->cycles;
  work->strand.trips = trips;
  return Launch{.strands = {std::move(work->strand)}};
}

std::vector<Launch> RunInOneGroup(std::vector<Launch> launches, Selection& selection) {
  // The host issues the next launch while the device works, so only the shortest gain.
  const CostModel& cost = selection.target.cost;
  const double max_cycles = UsesChains(selection)
                                ? cost.chain.link_cycles + cost.lone_group.round_cycles
                                : cost.launch_cycles / 3;
  const auto can_grow = [](const Task* task) { return !task->sizes.empty(); };
  std::vector<Launch> merged;
  std::optional<Strand> run;  // What the last of them is, or would be, in one work-group.
  for (Launch& launch : launches) {
    const std::vector<const Task*> tasks = launch.Tasks();
    std::optional<LoneWork> work = launch.HasLoop() || std::ranges::any_of(tasks, can_grow)
                                       ? std::nullopt
                                       : ForOneGroup(tasks, max_cycles, selection);
    if (work && run && run->tasks.size() + tasks.size() <= kMaxTasks &&
        FootprintOf(selection.pipeline, merged.back().Tasks())
            .FitsAKernelWith(FootprintOf(selection.pipeline, tasks))) {
      std::ranges::move(work->strand.tasks, std::back_inserter(run->tasks));
      merged.back().strands = {*run};
      launch = {};  // A long model would otherwise hold each task twice.
      continue;
    }
    run = work ? std::optional(std::move(work->strand)) : std::nullopt;
    merged.push_back(std::move(launch));
  }
  return merged;
}

}  // namespace foldc
