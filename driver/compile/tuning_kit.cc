#include "driver/compile/tuning_kit.h"

#include <cmath>
#include <set>

#include "driver/common/compare.h"
#include "driver/device/run.h"

namespace foldc {
namespace {

runtime::TuningKit::Sample Stored(const Tensor& tensor, CompiledModel& compiled) {
  compiled.weights.push_back(tensor.bytes());
  compiled.plan.weight_bytes.push_back(tensor.bytes().size());
  return {.weight = static_cast<uint32_t>(compiled.weights.size() - 1),
          .shape = {tensor.shape().begin(), tensor.shape().end()}};
}

runtime::TuningKit::Trial TrialOf(TrialSchedule generated) {
  runtime::TuningKit::Trial trial{.schedule = std::move(generated.schedule)};
  trial.schedule.chains.clear();
  std::set<std::pair<std::string, uint32_t>> listed;
  for (const Tunable& tunable : generated.tunables) {
    const uint32_t kernel = trial.schedule.steps[tunable.signature][tunable.step].kernel;
    if (listed.emplace(tunable.key, kernel).second)
      trial.choices.push_back({tunable.key, tunable.chosen, kernel});
  }
  return trial;
}

}  // namespace

absl::StatusOr<runtime::TuningKit> MakeTuningKit(const CompileRequest& request,
                                                 CompiledModel& compiled, Observer& observer) {
  FOLDC_ASSIGN_OR_RETURN(const Job job, LoadJob({.model_path = request.model_path,
                                                 .model = request.model,
                                                 .input_files = request.tuner_inputs,
                                                 .sample_files = request.kernels.half.samples,
                                                 .seed = 0},
                                                observer));
  FOLDC_ASSIGN_OR_RETURN(const RunResult evaluated, RunJob(job, {.device = "cpu"}, observer));
  runtime::TuningKit kit;
  for (const runtime::Port& port : compiled.plan.signatures[0].inputs) {
    kit.inputs.push_back(Stored(job.feed.at(port.name).tensor(), compiled));
  }
  for (const Datum& output : evaluated.outputs) {
    kit.references.push_back(Stored(output.tensor(), compiled));
  }
  const double tolerance =
      std::max(ToleranceOf(*job.model.graph),
               request.kernels.precision == "fp32" ? 0 : kReducedPrecisionTolerance);
  kit.tolerance_in_millionths = static_cast<uint32_t>(std::lround(tolerance * 1e6));
  for (TrialSchedule& trial : std::exchange(compiled.trials, {})) {
    kit.trials.push_back(TrialOf(std::move(trial)));
  }
  return kit;
}

}  // namespace foldc
