#include "codegen/schedule/share.h"

#include <algorithm>

#include "codegen/schedule/work.h"

namespace foldc {
namespace {

constexpr size_t kMaxStrands = 8;
// What runs earlier holds its memory for longer.
constexpr size_t kMaxLaunchesAhead = 32;

bool IsShort(const Launch& launch, const Selection& selection) {
  const CostModel& cost = selection.target.cost;
  const Strand& strand = launch.strands[0];
  if (strand.in_one_group) return true;  // It leaves the other compute units idle.
  const Task& task = strand.tasks[0];
  if (task.is_alternative) return false;
  const auto bytes = static_cast<double>(BytesMoved(selection.pipeline, task));
  const double cycles = std::max(static_cast<double>(task.flops) / 2 / cost.products_per_cycle,
                                 bytes / 4 / cost.elements_per_cycle);
  return cycles < cost.launch_cycles * selection.target.compute_units;
}

// Work-items that do not cooperate can do without their best size of work-group, but they get the
// registers and local memory of the others, so fewer of them are resident at once.
bool RunsWellIn(const Strand& strand, const Launch& launch, const Target& target) {
  const Task& task = strand.tasks[0];
  const int64_t size = launch.GroupSize();
  if (task.cooperates || strand.in_one_group) return size == task.group_size;
  const bool is_alike = std::ranges::none_of(launch.Tasks(), &Task::cooperates);
  return size <= 4 * task.group_size && task.group_size <= 4 * size &&
         (is_alike || Typical(task.items) <= target.busy_items() / 2);
}

std::optional<Launch> Joined(Launch launch, const Launch& guest, const Target& target) {
  launch.strands.push_back(guest.strands[0]);
  const auto runs_well = [&](const Strand& strand) { return RunsWellIn(strand, launch, target); };
  if (!std::ranges::all_of(launch.strands, runs_well)) return std::nullopt;
  return launch;
}

}  // namespace

std::vector<Launch> ShareLaunches(std::vector<Launch> launches, const Selection& selection) {
  struct Host {
    Footprint footprint;
    bool is_short;
  };
  std::vector<Launch> shared;
  std::vector<Host> hosts;
  for (Launch& guest : launches) {
    Footprint footprint = FootprintOf(selection.pipeline, guest.Tasks());
    const bool is_short = IsShort(guest, selection);
    size_t place = shared.size();
    while (is_short && place > 0 && shared.size() - place < kMaxLaunchesAhead &&
           !hosts[place - 1].footprint.Conflicts(footprint)) {
      --place;
    }
    // A loop is long, so what it need not wait for goes ahead of it: another loop may then join it.
    const auto goes_ahead = [&] { return shared[place].HasLoop() && !guest.HasLoop(); };
    for (; place < shared.size() && !goes_ahead(); ++place) {
      Host& host = hosts[place];
      if (!host.is_short || shared[place].HasLoop() != guest.HasLoop() ||
          shared[place].strands.size() == kMaxStrands ||
          !host.footprint.FitsAKernelWith(footprint)) {
        continue;
      }
      if (std::optional<Launch> joined = Joined(shared[place], guest, selection.target)) {
        shared[place] = *std::move(joined);
        host.footprint = FootprintOf(selection.pipeline, shared[place].Tasks());
        break;
      }
    }
    if (place < shared.size() && !goes_ahead()) continue;
    shared.insert(shared.begin() + static_cast<ptrdiff_t>(place), std::move(guest));
    hosts.insert(hosts.begin() + static_cast<ptrdiff_t>(place), {std::move(footprint), is_short});
  }
  return shared;
}

}  // namespace foldc
