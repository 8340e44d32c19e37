#include "codegen/schedule/spares.h"

#include <algorithm>

#include "codegen/schedule/work.h"

namespace foldc {
namespace {

Target WithinLimitsOf(const Target& row, Target target) {
  for (const auto limit :
       {&Target::local_memory_bytes, &Target::max_group_size, &Target::item_group_size,
        &Target::max_team_size, &Target::max_tiled_sums}) {
    target.*limit = std::min(target.*limit, row.*limit);
  }
  return target;
}

bool IsTooLarge(const Launch& launch, const Target& small) {
  if (launch.strands.empty() || launch.live || TakesSmallerGroups(launch)) return false;
  const auto takes_more = [&](const Task* task) {
    return task->local_memory_bytes > small.local_memory_bytes;
  };
  return launch.GroupSize() > small.max_group_size ||
         std::ranges::any_of(launch.Tasks(), takes_more);
}

// Those that do the work of `task` in a launch each.
std::vector<Task> SmallerTasks(const Task& task, Selection& small) {
  if (!task.cooperates) {
    Task same = task;
    same.group_size = std::min(same.group_size, small.target.item_group_size);
    return {std::move(same)};
  }
  std::vector<Task> tasks = small.TasksOf(task.stage);
  for (Task& each : tasks) {
    if (task.is_alternative) each.items = each.items * Dim::Min(task.items, 1);
  }
  return tasks;
}

std::vector<Launch> SmallerLaunches(const Launch& launch, Selection& small) {
  std::vector<Launch> launches;
  for (const Strand& strand : launch.strands) {
    Strand loop{.in_one_group = true, .trips = strand.trips};
    for (const Task& task : strand.tasks) {
      if (strand.trips != 1) {
        std::optional<Task> own = small.InOneGroup(task);
        if (!own) return {};
        loop.tasks.push_back(*std::move(own));
        continue;
      }
      for (Task& each : SmallerTasks(task, small)) {
        launches.push_back({.strands = {{.tasks = {std::move(each)}}}});
      }
    }
    if (!loop.tasks.empty()) launches.push_back({.strands = {std::move(loop)}});
  }
  return launches;
}

// All that has a place in memory only for certain steps.
std::set<FieldId> VariablesOf(const Pipeline& pipeline, absl::Span<const Launch> launches) {
  std::set<FieldId> fields;
  for (const Launch& launch : launches) {
    for (const FieldId id : launch.Fields()) {
      if (!pipeline.field(id).is_constant()) fields.insert(id);
    }
  }
  return fields;
}

}  // namespace

bool TakesSmallerGroups(const Launch& launch) {
  return launch.strands.size() == 1 && !launch.strands[0].in_one_group &&
         !launch.strands[0].tasks[0].cooperates;
}

void AddSpares(Pipeline& pipeline, const Target& target, const CodegenOptions& options,
               Launches& launches) {
  if (target.spare.empty()) return;
  const Target limited =
      WithinLimitsOf(*std::ranges::find(KnownTargets(), target.spare, &Target::name), target);
  Selection small(pipeline, limited, options);
  for (size_t step = 0; step < launches.calls.size(); ++step) {
    const Launch& launch = launches.calls[step];
    if (!IsTooLarge(launch, limited)) continue;
    std::vector<Launch> spares = SmallerLaunches(launch, small);
    if (VariablesOf(pipeline, spares) != VariablesOf(pipeline, {&launch, 1})) continue;
    for (Launch& spare : spares) Describe(pipeline, spare);
    launches.spares[step] = std::move(spares);
  }
}

}  // namespace foldc
