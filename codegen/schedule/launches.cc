#include "codegen/schedule/launches.h"

#include <map>

#include "absl/strings/str_join.h"
#include "codegen/schedule/work.h"

namespace foldc {
namespace {

using runtime::Step;

// Its target is still a label.
Launch JumpOf(const Stage& stage) {
  const auto& flow = stage.As<Flow>();
  Step step{.kind = Step::Kind::kJump,
            .target = static_cast<uint32_t>(flow.label),
            .label = "jump",
            .origins = {stage.origins.begin(), stage.origins.end()}};
  if (flow.kind == Flow::Kind::kJumpIfFalse) {
    step.kind = Step::Kind::kJumpIfFalse;
    step.label = "jump if false";
  } else if (flow.kind == Flow::Kind::kRepeat) {
    step.kind = Step::Kind::kRepeat;
    step.arguments = {{.kind = runtime::Argument::Kind::kUint, .value = flow.trips}};
    step.label = absl::StrCat("repeat ", flow.trips, " times");
  }
  return {.step = std::move(step), .read_by_host = stage.RawReads()};
}

Launch LaunchOf(const Pipeline& pipeline, Task task) {
  const Stage& stage = pipeline.stage(task.stage);
  Step step{.label = absl::StrCat(task.family, " ", absl::StrJoin(stage.operators, "+")),
            .origins = {stage.origins.begin(), stage.origins.end()},
            .flops = static_cast<uint64_t>(task.flops),
            .bytes_moved = BytesMoved(pipeline, task)};
  if (!task.tunable.key.empty()) {
    absl::StrAppend(&step.label, " (", task.tunable.key, "; ", task.tunable.chosen, ")");
  }
  return {.step = std::move(step), .tasks = {std::move(task)}};
}

}  // namespace

std::vector<FieldId> Launch::Fields() const {
  std::vector<FieldId> fields = read_by_host;
  for (const Task& task : tasks) {
    for (const Access& access : task.accesses) fields.push_back(access.field);
  }
  return fields;
}

Launches ListLaunches(Selection& selection) {
  const Pipeline& pipeline = selection.pipeline;
  Launches launches;
  std::map<uint32_t, uint32_t> labelled;
  for (StageId id = 0; id < pipeline.num_stages(); ++id) {
    const Stage& stage = pipeline.stage(id);
    for (Task& task : selection.TasksOf(id)) {
      const bool prepares = pipeline.field(stage.stores[0].field).role == Field::Role::kPrepared;
      (prepares ? launches.setup : launches.calls).push_back(LaunchOf(pipeline, std::move(task)));
    }
    if (!stage.Is<Flow>()) continue;
    if (stage.As<Flow>().kind == Flow::Kind::kLabel) {
      labelled[stage.As<Flow>().label] = launches.calls.size();
    } else {
      launches.calls.push_back(JumpOf(stage));
    }
  }
  for (Launch& launch : launches.calls) {
    if (launch.tasks.empty()) launch.step.target = labelled.at(launch.step.target);
  }
  return launches;
}

}  // namespace foldc
