#include "codegen/schedule/schedule.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "codegen/schedule/chain_entry.h"
#include "codegen/schedule/chains.h"
#include "codegen/schedule/defer_reads.h"
#include "codegen/schedule/sources.h"
#include "codegen/schedule/spares.h"
#include "codegen/schedule/tied_weights.h"
#include "codegen/schedule/work.h"
#include "codegen/transform/byte_products.h"
#include "codegen/transform/passes.h"

namespace foldc {
namespace {

using runtime::Argument;
using runtime::Schedule;
using runtime::Step;

uint64_t ParameterBytes(absl::Span<const Argument> arguments) {
  uint64_t bytes = 0;
  for (const Argument& argument : arguments) {
    const bool is_word = argument.kind == Argument::Kind::kUint ||
                         argument.kind == Argument::Kind::kSize ||
                         argument.kind == Argument::Kind::kBlockOffset;
    bytes = is_word ? bytes + 4 : ((bytes + 7) / 8 * 8) + 8;
  }
  return bytes;
}

// Doubles that only kernels see can be floats on a device that has none.
void NoteWideTypes(const Pipeline& pipeline, const Task& task, Schedule& schedule) {
  constexpr std::string_view kOption = " -DCOMPUTES_DOUBLES";
  schedule.needs_long = schedule.needs_long || absl::StrContains(task.instance, "long");
  if (!task.needs_double) return;
  if (!absl::StrContains(schedule.build_options, kOption)) schedule.build_options += kOption;
  for (const Access& access : task.accesses) {
    const Field& field = pipeline.field(access.field);
    schedule.needs_double |=
        field.dtype == DType::kFloat64 && (!field.is_temporary() || pipeline.IsRaw(field));
  }
}

uint32_t ItemsPerLaunch(const Step& step, const Target& target) {
  const double parts = static_cast<double>(step.flops) / target.max_launch_flops;
  const uint64_t all_groups = step.global[0] / step.local[0];
  const double groups = static_cast<double>(all_groups) / parts;
  if ((parts <= 1 && step.free_global == runtime::kNoSize) || parts <= 0 ||
      groups * static_cast<double>(step.local[0]) >= INT32_MAX) {
    return 0;
  }
  return static_cast<uint32_t>(std::max<double>(groups, target.compute_units)) * step.local[0];
}

int64_t MostImages(const Pipeline& pipeline, const Launches& launches) {
  int64_t most = 0;
  const auto is_image = [&](FieldId id) { return pipeline.field(id).is_image; };
  for (const Launch& launch : launches.calls)
    most = std::max(most, std::ranges::count_if(launch.Fields(), is_image));
  return most;
}

Step StepOf(const Pipeline& pipeline, const Launch& launch, const Addresses& addresses,
            const Target& target, SizeTable& sizes, SourceTable& sources, Schedule& schedule) {
  Step step = launch.step;
  for (const FieldId id : launch.read_by_host) {
    step.arguments = {addresses.at(id).memory, addresses.at(id).offset};
  }
  for (const Dim& size : launch.sizes) step.arguments.push_back(sizes.ArgumentFor({size}));
  step.checks = sizes.ChecksFor(launch.requirements);
  if (launch.strands.empty()) return step;
  const Entry entry = WriteEntry(pipeline, launch, addresses, sizes);
  step.kernel = sources.KernelFor(entry);
  step.arguments = entry.arguments;
  // For reports: an alternative that the typical sizes do not launch has no items.
  const Dim typical = entry.items.Substituted([](const Dim& root) { return Dim(Typical(root)); });
  step.global = {static_cast<uint64_t>(std::max<int64_t>(typical.number(), 0)), 1, 1};
  if (!entry.items.is_number()) step.free_global = sizes.IdOf(entry.items);
  step.local = {entry.group_size, 1, 1};
  step.takes_smaller_groups = TakesSmallerGroups(launch);
  if (!launch.strands[0].in_one_group) step.items_per_launch = ItemsPerLaunch(step, target);
  schedule.local_memory_bytes = std::max(schedule.local_memory_bytes, entry.local_memory_bytes);
  schedule.parameter_bytes = std::max(schedule.parameter_bytes, ParameterBytes(step.arguments));
  for (const Task* task : launch.Tasks()) NoteWideTypes(pipeline, *task, schedule);
  return step;
}

bool HasGemmOfWords(const Pipeline& pipeline) {
  for (StageId id = 0; id < pipeline.num_stages(); ++id) {
    const auto* product = pipeline.stage(id).If<Contraction>();
    if (product != nullptr && MultipliesWords(*product)) return true;
  }
  return false;
}

void ListTunables(absl::Span<const Launch> launches, int signature, CompiledModel& compiled) {
  for (int step = 0; step < std::ssize(launches); ++step) {
    for (const Task* task : launches[step].Tasks()) {
      if (task->tunable.key.empty()) continue;
      Tunable& tunable = compiled.tunables.emplace_back(task->tunable);
      tunable.schedule = static_cast<int>(compiled.plan.schedules.size());
      tunable.signature = signature;
      tunable.step = step;
    }
  }
}

}  // namespace

void AddSchedule(std::vector<Pipeline> pipelines, absl::Span<SizeTable> sizes, const Target& target,
                 const CodegenOptions& options, WeightStore& weights, CompiledModel& compiled) {
  Schedule schedule{.target = std::string(target.name),
                    .family = std::string(target.family),
                    .needs = target.needs,
                    .images_are_optional = options.storage == Storage::kImage,
                    .uses_sub_groups = target.uses_sub_groups};
  MemoryPlanner memory(target, weights, schedule);
  SourceTable sources(compiled.plan.sources, schedule);
  // No -cl-std: OpenCL C 1.2 is the default, and PoCL loses its image functions when told so.
  if (options.storage == Storage::kImage) schedule.build_options += " -DUSES_IMAGES";
  if (target.max_group_size > 1) schedule.build_options += " -DUSES_BARRIERS";
  if (options.half_arithmetic) schedule.build_options += " -DWANTS_HALF_ARITHMETIC";
  sources.AddToPrelude("prelude.cl");
  const bool multiplies_bytes = std::ranges::any_of(pipelines, HasGemmOfWords);
  const bool uses_tensor_cores = target.UsesTensorCores(options.precision) ||
                                 (target.Has(runtime::kTensorCores) && multiplies_bytes);
  if (multiplies_bytes || uses_tensor_cores) sources.AddToPrelude("byte_products.cl");
  if (options.storage == Storage::kImage) sources.AddToPrelude("images.cl");
  int64_t images = 0;
  if (uses_tensor_cores) {
    schedule.build_options += " -DALLOW_PTX";
    sources.AddToPrelude("tensor_cores.cl");
    if (target.Has(runtime::kWarpGroups)) sources.AddToPrelude("warp_groups.cl");
  }
  for (Pipeline& pipeline : pipelines) {
    SizeTable& table = sizes[schedule.steps.size()];
    LookUpInPackedWeights(pipeline, target, options);
    Selection selection(pipeline, target, options);
    Launches launches = ListLaunches(selection);
    if (std::ranges::count(options.skipped_passes, kDeferReads) == 0)
      launches.calls = DeferReads(std::move(launches.calls), pipeline, selection, table);
    AddSpares(pipeline, target, options, launches);
    images = std::max(images, MostImages(pipeline, launches));
    const Addresses addresses = memory.Place(pipeline, launches, table);
    ListTunables(launches.calls, static_cast<int>(schedule.steps.size()), compiled);
    const auto step_of = [&](const Launch& launch) {
      return StepOf(pipeline, launch, addresses, target, table, sources, schedule);
    };
    for (const Launch& launch : launches.setup) {
      schedule.setup.push_back(step_of(launch));
    }
    std::vector<Step>& steps = schedule.steps.emplace_back();
    for (const Launch& launch : launches.calls) {
      steps.push_back(step_of(launch));
    }
    CountRepeats(steps);
    for (const auto& [step, spares] : launches.spares) {
      runtime::Spare spare{.signature = static_cast<uint32_t>(schedule.steps.size() - 1),
                           .step = static_cast<uint32_t>(step)};
      for (const Launch& launch : spares) spare.launches.push_back(step_of(launch));
      schedule.spares.push_back(std::move(spare));
    }
    if (!UsesChains(selection)) continue;
    for (runtime::Chain& chain : FindChains(launches.calls, steps, selection)) {
      chain.signature = schedule.steps.size() - 1;
      chain.kernel =
          sources.KernelFor(WriteChainEntry(selection, launches.calls, addresses, table, chain));
      schedule.chains.push_back(std::move(chain));
    }
  }
  if (!schedule.chains.empty()) sources.AddToPrelude("chain.cl");
  if (images > 0) sources.AddImageMacros(images);
  compiled.plan.schedules.push_back(std::move(schedule));
}

}  // namespace foldc
