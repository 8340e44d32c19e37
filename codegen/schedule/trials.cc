#include "codegen/schedule/trials.h"

#include "codegen/transform/passes.h"

namespace foldc {

void AddTrials(const std::vector<Pipeline>& pipelines, absl::Span<SizeTable> sizes,
               const Target& target, CodegenOptions options, WeightStore& weights,
               CompiledModel& compiled) {
  options.skipped_passes.emplace_back(kShareLaunches);  // Each task needs its own time.
  std::vector<Tunable> of_plan = std::exchange(compiled.tunables, {});
  std::vector<Tunable> untried;
  for (int round = 0; round < options.trial_rounds && (round == 0 || !untried.empty()); ++round) {
    for (const Tunable& kernel : untried) options.tuning[kernel.key] = kernel.variants.front();
    AddSchedule(pipelines, sizes, target, options, weights, compiled);
    compiled.trials.push_back(
        {std::move(compiled.plan.schedules.back()), std::exchange(compiled.tunables, {})});
    compiled.plan.schedules.pop_back();
    if (round == 0) untried = compiled.trials.back().tunables;
    for (Tunable& kernel : untried) {
      std::erase(kernel.variants, round == 0 ? kernel.chosen : options.tuning[kernel.key]);
    }
    std::erase_if(untried, [](const Tunable& kernel) { return kernel.variants.empty(); });
  }
  compiled.tunables = std::move(of_plan);
}

}  // namespace foldc
