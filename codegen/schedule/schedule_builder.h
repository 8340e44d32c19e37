#ifndef FOLDC_CODEGEN_SCHEDULE_SCHEDULE_BUILDER_H_
#define FOLDC_CODEGEN_SCHEDULE_SCHEDULE_BUILDER_H_

#include <map>
#include <string>
#include <vector>

#include "codegen/schedule/weights.h"
#include "codegen/select/launch.h"

namespace foldc {

// Makes one schedule of a plan: selects kernels, shares equal ones, and places memory.
class ScheduleBuilder {
 public:
  ScheduleBuilder(const Target& target, const CodegenOptions& options, WeightStore& weights,
                  CompiledModel& compiled);

  // `pipeline` is fused and has its layouts. Call once for each signature, in order.
  void AddSignature(Pipeline pipeline);
  // Appends the schedule to the plan.
  void Finish() &&;

 private:
  struct StageLaunch {
    StageId stage;
    Launch launch;
  };
  using Locations = std::map<FieldId, WeightPlacer::Location>;

  // One for each of `steps`, of which it sets the kind and the target. A jump's is its condition.
  std::vector<StageLaunch> SelectSteps(Pipeline& pipeline, std::vector<runtime::Step>& steps) const;
  void CompleteLaunch(const Pipeline& pipeline, StageLaunch selected, int index,
                      runtime::Step& step);
  // Also fills in the steps' count of live bytes.
  Locations PlaceTemporaries(const Pipeline& pipeline, absl::Span<const StageLaunch> launches,
                             std::vector<runtime::Step>& steps);
  uint32_t ImageFor(const Field& field, int first_step, int last_step,
                    std::map<uint32_t, int>& busy_until);
  runtime::Argument ArgumentFor(const Field& field, const FieldArgument& argument,
                                Locations& locations);
  // Also defines KERNEL_PARAMS for the launch's template.
  std::vector<runtime::Argument> PassArguments(const Pipeline& pipeline, Launch& launch,
                                               Locations& locations);
  uint32_t KernelFor(const Launch& launch);
  uint32_t SourceIndex(std::string text);

  const Target& target_;
  const CodegenOptions& options_;
  CompiledModel& compiled_;
  runtime::Schedule schedule_;
  WeightPlacer weights_;
  std::vector<uint32_t> arenas_;  // Their allocations.
  absl::flat_hash_map<std::string, uint32_t> kernels_;
  absl::flat_hash_map<std::string, uint32_t> sources_;
};

}  // namespace foldc

#endif  // FOLDC_CODEGEN_SCHEDULE_SCHEDULE_BUILDER_H_
