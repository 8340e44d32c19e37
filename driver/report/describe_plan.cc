// The kernels, and which nodes each computes.
#include "absl/algorithm/container.h"
#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_split.h"
#include "driver/device/build.h"
#include "driver/report/describe.h"
#include "driver/report/wording.h"
#include "runtime/opencl/device.h"

namespace foldc::report {
namespace {

// Copies into the report only the sources that the schedule uses.
class SourceList {
 public:
  SourceList(const runtime::Plan& plan, PlanInfo& info) : plan_(plan), info_(info) {}

  int IndexOf(uint32_t piece) {
    const auto [entry, is_new] = indexes_.try_emplace(piece, info_.sources_size());
    if (is_new) info_.add_sources(PrintableLines(plan_.sources[piece]));
    return entry->second;
  }

 private:
  const runtime::Plan& plan_;
  PlanInfo& info_;
  absl::flat_hash_map<uint32_t, int> indexes_;
};

void WriteStep(const runtime::Step& step, const runtime::Schedule& schedule, SourceList& sources,
               StepInfo& info) {
  info.set_label(Printable(step.label));
  const std::set<int32_t> origins(step.origins.begin(), step.origins.end());
  info.mutable_origins()->Add(origins.begin(), origins.end());
  info.set_live_bytes(static_cast<int64_t>(step.activation_bytes_live));
  if (step.kind != runtime::Step::Kind::kLaunch) return;
  const runtime::Kernel& kernel = schedule.kernels[step.kernel];
  info.set_kernel(kernel.entry);
  for (const uint32_t piece : kernel.pieces) info.add_sources(sources.IndexOf(piece));
  info.mutable_global_size()->Add(step.global.begin(), step.global.end());
  info.mutable_local_size()->Add(step.local.begin(), step.local.end());
  info.set_flops(static_cast<int64_t>(step.flops));
  info.set_bytes_moved(static_cast<int64_t>(step.bytes_moved));
}

// A task's label is its family, a space, and its operators joined by "+".
bool OnlyConcatenates(const StepInfo& step) {
  static constexpr auto kPlainCopies = std::to_array<std::string_view>(
      {"Concat", "Flatten", "Identity", "Reshape", "Squeeze", "Unsqueeze"});
  const std::vector<std::string_view> words = absl::StrSplit(step.label(), absl::ByAnyChar(" +"));
  return absl::c_linear_search(words, "concat") ||
         std::all_of(words.begin() + 1, words.end(),
                     [](std::string_view op) { return absl::c_linear_search(kPlainCopies, op); });
}

void LinkNodesToSteps(Report& report) {
  const PlanInfo& plan = report.plan();
  GraphInfo& before = *report.mutable_before();
  for (int i = 0; i < plan.steps_size(); ++i) {
    for (const int origin : plan.steps(i).origins()) before.mutable_nodes(origin)->add_steps(i);
  }
  for (NodeInfo& node : *before.mutable_nodes()) {
    const auto is_copy = [&](int step) { return OnlyConcatenates(plan.steps(step)); };
    if (IsConcat(node) && absl::c_none_of(node.steps(), is_copy)) node.set_concat_removed(true);
  }
  for (NodeInfo& node : *report.mutable_after()->mutable_nodes()) {
    std::set<int> steps;
    for (const int origin : node.origins()) {
      steps.insert(before.nodes(origin).steps().begin(), before.nodes(origin).steps().end());
    }
    node.mutable_steps()->Add(steps.begin(), steps.end());
  }
}

}  // namespace

void DescribePlan(const runtime::Plan& plan, const runtime::Schedule& schedule,
                  const Timings& timings, Report& report) {
  PlanInfo& info = *report.mutable_plan();
  info.set_target(schedule.family);
  info.set_device(Printable(timings.device));
  const ScheduleSize size = SizeOf(schedule);
  info.set_weight_bytes(size.weight_bytes);
  info.set_scratch_bytes(size.activation_bytes);
  SourceList sources(plan, info);
  for (const uint32_t piece : schedule.prelude) info.add_prelude(sources.IndexOf(piece));
  const std::vector<runtime::Step>& steps = schedule.steps[0];
  for (size_t i = 0; i < steps.size(); ++i) {
    StepInfo& step = *info.add_steps();
    WriteStep(steps[i], schedule, sources, step);
    if (i < timings.step_seconds.size()) step.set_microseconds(timings.step_seconds[i] * 1e6);
  }
  LinkNodesToSteps(report);
}

}  // namespace foldc::report
