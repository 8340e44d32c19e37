#include "codegen/schedule/schedule.h"

#include <algorithm>

#include "codegen/schedule/defer_reads.h"
#include "codegen/schedule/chain_entry.h"
#include "codegen/schedule/chains.h"
#include "codegen/schedule/sources.h"
#include "codegen/schedule/tied_weights.h"
#include "codegen/schedule/work.h"
#include "codegen/transform/passes.h"
#include "codegen/transform/byte_products.h"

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

Step StepOf(const Pipeline& pipeline, const Launch& launch, const Addresses& addresses,
            SizeTable& sizes, SourceTable& sources, Schedule& schedule) {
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
  schedule.local_memory_bytes = std::max(schedule.local_memory_bytes, entry.local_memory_bytes);
  schedule.parameter_bytes = std::max(schedule.parameter_bytes, ParameterBytes(step.arguments));
  schedule.needs_double |= std::ranges::any_of(launch.Tasks(), &Task::needs_double);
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
                    .needs = target.needs};
  MemoryPlanner memory(target, weights, schedule);
  SourceTable sources(compiled.plan.sources, schedule);
  // No -cl-std: OpenCL C 1.2 is the default, and PoCL loses its image functions when told so.
  if (options.storage == Storage::kImage) schedule.build_options += " -DUSES_IMAGES";
  if (target.max_group_size > 1) schedule.build_options += " -DUSES_BARRIERS";
  sources.AddToPrelude("prelude.cl");
  sources.AddToPrelude("products.cl");
  if (target.UsesTensorCores(options.precision) ||
      (target.Has(runtime::kTensorCores) && std::ranges::any_of(pipelines, HasGemmOfWords))) {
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
    const Addresses addresses = memory.Place(pipeline, launches, table);
    ListTunables(launches.calls, static_cast<int>(schedule.steps.size()), compiled);
    for (const Launch& launch : launches.setup) {
      schedule.setup.push_back(StepOf(pipeline, launch, addresses, table, sources, schedule));
    }
    std::vector<Step>& steps = schedule.steps.emplace_back();
    for (const Launch& launch : launches.calls) {
      steps.push_back(StepOf(pipeline, launch, addresses, table, sources, schedule));
    }
    CountRepeats(steps);
    if (!UsesChains(selection)) continue;
    for (runtime::Chain& chain : FindChains(launches.calls, steps, selection)) {
      chain.signature = schedule.steps.size() - 1;
      chain.kernel =
          sources.KernelFor(WriteChainEntry(pipeline, launches.calls, addresses, table, chain));
      schedule.chains.push_back(std::move(chain));
    }
  }
  if (!schedule.chains.empty()) sources.AddToPrelude("chain.cl");
  compiled.plan.schedules.push_back(std::move(schedule));
}

}  // namespace foldc
