#include "codegen/schedule/launches.h"

#include <climits>
#include <map>

#include "absl/algorithm/container.h"
#include "codegen/schedule/one_group.h"
#include "codegen/schedule/share.h"
#include "codegen/schedule/spread_loops.h"
#include "codegen/schedule/work.h"
#include "codegen/transform/passes.h"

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
  Launch launch{.read_by_host = stage.RawReads()};
  if (flow.kind == Flow::Kind::kJumpIfFalse) {
    step.kind = Step::Kind::kJumpIfFalse;
    step.label = flow.read < 0 ? "jump if a size is 0" : "jump if false";
    if (flow.read < 0) launch.sizes = {flow.size};
  } else if (flow.kind == Flow::Kind::kRepeat) {
    step.kind = Step::Kind::kRepeat;
    step.label = absl::StrCat("repeat ", flow.size.ToString(), " times");
    if (flow.size.is_number()) {
      step.arguments = {{.value = static_cast<uint32_t>(flow.size.Fixed())}};
    } else {
      launch.sizes = {flow.size};
    }
  } else if (flow.kind != Flow::Kind::kJump) {
    step.kind = flow.read >= 0 ? Step::Kind::kReadSizes : Step::Kind::kSetSizes;
    step.label = flow.read >= 0 ? "read sizes" : "set sizes";
    for (size_t i = 0; i < flow.late.size(); ++i) {
      launch.sizes.push_back(flow.late[i]);
      if (flow.read < 0) launch.sizes.push_back(flow.values[i]);
    }
  }
  launch.step = std::move(step);
  return launch;
}

class Lister {
 public:
  explicit Lister(Selection& selection) : selection_(selection), pipeline_(selection.pipeline) {
    for (StageId id = 0; id < pipeline_.num_stages(); ++id) {
      tasks_.push_back(selection.TasksOf(id));
      const auto* flow = pipeline_.stage(id).If<Flow>();
      if (flow != nullptr && flow->jumps()) ++jumps_to_[flow->label];
    }
  }

  Launches Run() && {
    for (StageId id = 0; id < pipeline_.num_stages(); ++id) {
      AddTasks(id);
      const auto* flow = pipeline_.stage(id).If<Flow>();
      if (flow == nullptr) continue;
      if (flow->kind != Flow::Kind::kLabel) {
        EndBlock();
        launches_.calls.push_back(JumpOf(pipeline_.stage(id)));
      } else if (const std::optional<StageId> end = AddWholeLoop(id)) {
        id = *end;
      } else if (jumps_to_.contains(flow->label)) {
        EndBlock();
        labelled_[flow->label] = launches_.calls.size();
      }
      AddChecks(pipeline_.stage(id).As<Flow>());
    }
    EndBlock();
    for (Launch& launch : launches_.setup) Describe(pipeline_, launch);
    for (Launch& launch : launches_.calls) {
      if (launch.jumps()) {
        launch.step.target = labelled_.at(static_cast<int>(launch.step.target));
      } else if (!launch.strands.empty()) {
        Describe(pipeline_, launch);
      }
    }
    return std::move(launches_);
  }

 private:
  bool Does(std::string_view pass) const {
    return !absl::c_linear_search(selection_.options.skipped_passes, pass);
  }

  void AddChecks(const Flow& flow) {
    if (flow.requirements.empty()) return;
    EndBlock();
    launches_.calls.push_back({.step = {.kind = Step::Kind::kCheck, .label = "check sizes"},
                               .requirements = flow.requirements});
  }

  void AddTasks(StageId id) {
    for (Task& task : tasks_[id]) {
      const Field& result = pipeline_.field(pipeline_.stage(id).stores[0].field);
      (result.role == Field::Role::kPrepared ? launches_.setup : block_)
          .push_back({.strands = {{.tasks = {std::move(task)}}}});
    }
  }

  // If `label` begins a counted loop without jumps inside, which one kernel can run, returns its
  // end.
  std::optional<StageId> AddWholeLoop(StageId label) {
    std::vector<const Task*> body;
    StageId end = label + 1;
    for (; end < pipeline_.num_stages() && !pipeline_.stage(end).Is<Flow>(); ++end) {
      for (const Task& task : tasks_[end]) {
        if (!task.is_alternative || &task == tasks_[end].data()) body.push_back(&task);
      }
    }
    if (end == pipeline_.num_stages() || !Does(kLoopInKernels)) return std::nullopt;
    const auto& repeat = pipeline_.stage(end).As<Flow>();
    const bool is_plain = repeat.kind == Flow::Kind::kRepeat && jumps_to_[repeat.label] == 1 &&
                          repeat.label == pipeline_.stage(label).As<Flow>().label;
    std::optional<Launch> loop =
        is_plain ? LoopInOneGroup(body, repeat.size, selection_) : std::nullopt;
    if (!loop) return std::nullopt;
    AddChecks(pipeline_.stage(label).As<Flow>());
    block_.push_back(*std::move(loop));
    return end;
  }

  std::vector<Launch> Merged(std::vector<Launch> block) {
    if (Does(kShareLaunches)) block = ShareLaunches(std::move(block), selection_);
    if (Does(kMergeTinyLaunches)) block = RunInOneGroup(std::move(block), selection_);
    return block;
  }

  std::vector<Launch> LaunchesOf(const Strand& loop) {
    std::set<StageId> stages;
    for (const Task& task : loop.tasks) stages.insert(task.stage);
    std::vector<Launch> body;
    for (const StageId stage : stages) {
      for (const Task& task : tasks_[stage]) body.push_back({.strands = {{.tasks = {task}}}});
    }
    return Merged(std::move(body));
  }

  void EndBlock() {
    const auto launches_of = [this](const Strand& loop) { return LaunchesOf(loop); };
    for (Launch& launch : Merged(std::exchange(block_, {}))) {
      std::vector<SpreadLoop> loops;
      if (launch.HasLoop()) loops = SpreadLoops(launch, launches_of, selection_);
      if (loops.empty()) launches_.calls.push_back(std::move(launch));
      for (SpreadLoop& loop : loops) {
        const int label = --spare_label_;
        labelled_[label] = launches_.calls.size();
        absl::c_move(loop.body, std::back_inserter(launches_.calls));
        launches_.calls.push_back(JumpOf(
            {.work = Flow{.kind = Flow::Kind::kRepeat, .label = label, .size = loop.trips}}));
      }
    }
  }

  Selection& selection_;
  const Pipeline& pipeline_;
  std::vector<std::vector<Task>> tasks_;  // Of each stage.
  std::map<int, int> jumps_to_;           // By the label.
  std::map<int, uint32_t> labelled_;
  int spare_label_ = INT_MAX;
  std::vector<Launch> block_;  // Since the last jump, or place where one lands.
  Launches launches_;
};

}  // namespace

Launches ListLaunches(Selection& selection) { return Lister(selection).Run(); }

}  // namespace foldc
