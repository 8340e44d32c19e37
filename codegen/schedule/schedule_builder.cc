#include "codegen/schedule/schedule_builder.h"

#include <algorithm>

#include "absl/strings/str_join.h"
#include "codegen/ir/index.h"
#include "codegen/print/memory_access.h"
#include "codegen/schedule/placement.h"
#include "codegen/transform/layout.h"

namespace foldc {

std::string_view KernelText(std::string_view path);

namespace {

using runtime::Allocation;
using runtime::Argument;
using runtime::Step;

// Offsets are 32-bit arguments.
int64_t AllocationLimit(const Target& target) {
  return std::min(target.max_allocation_bytes, int64_t{1} << 31);
}

std::string Template(std::string_view file) {
  return std::string(KernelText(absl::StrCat("codegen/kernels/", file)));
}

uint64_t ParameterBytes(const Launch& launch) {
  uint64_t bytes = 0;
  for (const FieldArgument& argument : launch.arguments) {
    bytes = argument.kind == FieldArgument::Kind::kMemory ? ((bytes + 7) / 8 * 8) + 8 : bytes + 4;
  }
  return bytes;
}

// Each field counts once, and for no more elements than the stage has points.
uint64_t BytesMoved(const Pipeline& pipeline, const Stage& stage, const Launch& launch) {
  int64_t read = INT64_MAX;
  int64_t written = INT64_MAX;
  if (const auto* map = stage.If<MapStage>()) {
    written = CountOf(map->axes);
    read = written * std::ssize(stage.Loads());
  } else if (stage.Is<ReduceStage>()) {
    read = CountOf(stage.Variables());
  } else if (stage.Is<Contraction>()) {
    const Contraction& product = stage.As<Contraction>();
    written = CountOf(product.batch) * CountOf(product.rows) * CountOf({product.column});
    read = std::max(written, CountOf(product.batch) * CountOf(product.depth) *
                                 std::max(CountOf(product.rows), CountOf({product.column})));
  }
  uint64_t bytes = 0;
  for (const FieldArgument& argument : launch.arguments) {
    if (argument.kind != FieldArgument::Kind::kMemory) continue;
    const FieldId id = argument.field;
    const Field& field = pipeline.field(id);
    const bool stores = std::ranges::find(stage.stores, id, &Store::field) != stage.stores.end();
    bytes += std::min(field.count(), stores ? written : read) * field.element_bytes();
  }
  return bytes;
}

// Its target is still a label.
Step JumpOf(const Flow& flow) {
  Step step{
      .kind = Step::Kind::kJump, .target = static_cast<uint32_t>(flow.label), .label = "jump"};
  if (flow.kind == Flow::Kind::kJumpIfFalse) {
    step.kind = Step::Kind::kJumpIfFalse;
    step.label = "jump if false";
  } else if (flow.kind == Flow::Kind::kRepeat) {
    step.kind = Step::Kind::kRepeat;
    step.arguments = {{.kind = Argument::Kind::kUint, .value = flow.trips}};
    step.label = absl::StrCat("repeat ", flow.trips, " times");
  }
  return step;
}

// A profile sums a step's time over its repeats, so its work must be summed too.
void CountRepeats(std::vector<Step>& steps) {
  for (size_t end = 0; end < steps.size(); ++end) {
    if (steps[end].kind != Step::Kind::kRepeat) continue;
    for (size_t step = steps[end].target; step < end; ++step) {
      steps[step].flops *= steps[end].arguments[0].value;
      steps[step].bytes_moved *= steps[end].arguments[0].value;
    }
  }
}

}  // namespace

ScheduleBuilder::ScheduleBuilder(const Target& target, const CodegenOptions& options,
                                 WeightStore& weights, CompiledModel& compiled)
    : target_(target),
      options_(options),
      compiled_(compiled),
      weights_(weights, AllocationLimit(target), schedule_) {
  schedule_.device_class = target.device_class;
  schedule_.needs_hopper = target.is_hopper;
  for (const std::string& source : compiled.plan.sources) sources_.emplace(source, sources_.size());
}

uint32_t ScheduleBuilder::SourceIndex(std::string text) {
  const auto [entry, is_new] = sources_.try_emplace(text, sources_.size());
  if (is_new) compiled_.plan.sources.push_back(std::move(text));
  return entry->second;
}

uint32_t ScheduleBuilder::KernelFor(const Launch& launch) {
  const auto [entry, is_new] =
      kernels_.try_emplace(launch.template_file + launch.instance, schedule_.kernels.size());
  if (!is_new) return entry->second;
  const std::string prefix = absl::StrCat(launch.family, entry->second, "_");
  std::string end = "#undef NAME\n";
  for (const std::string& macro : launch.macros) absl::StrAppend(&end, "#undef ", macro, "\n");
  schedule_.kernels.push_back(
      {.entry = prefix + "entry",
       .pieces = {SourceIndex(absl::StrCat("#define NAME(x) ", prefix, "##x\n")),
                  SourceIndex(launch.instance), SourceIndex(Template(launch.template_file)),
                  SourceIndex(std::move(end))}});
  return entry->second;
}

// Reuses an image of the same size that is free by `first_step`.
uint32_t ScheduleBuilder::ImageFor(const Field& field, int first_step, int last_step,
                                   std::map<uint32_t, int>& busy_until) {
  const ImageSize size = ImageSizeOf(field);
  const Allocation wanted{
      .kind = HoldsHalves(field) ? Allocation::Kind::kHalfImage : Allocation::Kind::kFloatImage,
      .bytes =
          static_cast<uint64_t>(size.width * size.height * kTexelChannels * field.element_bytes()),
      .width = static_cast<uint32_t>(size.width),
      .height = static_cast<uint32_t>(size.height)};
  uint32_t index = 0;
  for (; index < schedule_.allocations.size(); ++index) {
    const Allocation& image = schedule_.allocations[index];
    const bool is_free = !busy_until.contains(index) || busy_until[index] < first_step;
    if (is_free && image.kind == wanted.kind && image.width == wanted.width &&
        image.height == wanted.height)
      break;
  }
  if (index == schedule_.allocations.size()) schedule_.allocations.push_back(wanted);
  busy_until[index] = last_step;
  return index;
}

ScheduleBuilder::Locations ScheduleBuilder::PlaceTemporaries(const Pipeline& pipeline,
                                                             absl::Span<const StageLaunch> launches,
                                                             std::vector<runtime::Step>& steps) {
  std::vector<FieldId> order;
  std::map<FieldId, Lifetime> lifetimes;
  for (int step = 0; step < std::ssize(launches); ++step) {
    for (const FieldArgument& argument : launches[step].launch.arguments) {
      const FieldId id = argument.field;
      if (!pipeline.field(id).is_scratch()) continue;
      const auto [entry, is_new] =
          lifetimes.try_emplace(id, Lifetime{.bytes = pipeline.field(id).bytes(), .first = step});
      entry->second.last = step;
      if (is_new) order.push_back(id);
    }
  }
  for (int step = 0; step < std::ssize(steps); ++step) {
    const auto target = static_cast<int>(steps[step].target);
    if (steps[step].kind == Step::Kind::kLaunch || target > step) continue;
    for (auto& [id, life] : lifetimes) life.Outlast(target, step);
  }
  Locations locations;
  std::map<uint32_t, int> busy_until;
  std::vector<FieldId> buffers;
  std::vector<Lifetime> blocks;
  for (const FieldId id : order) {
    const Lifetime& life = lifetimes[id];
    for (int step = life.first; step <= life.last; ++step)
      steps[step].activation_bytes_live += life.bytes;
    if (pipeline.field(id).is_image) {
      locations[id] = {ImageFor(pipeline.field(id), life.first, life.last, busy_until), 0};
    } else {
      buffers.push_back(id);
      blocks.push_back(life);
    }
  }
  const Placement placement = PlaceBlocks(blocks, AllocationLimit(target_));
  for (size_t arena = 0; arena < placement.arena_bytes.size(); ++arena) {
    if (arena == arenas_.size()) {
      arenas_.push_back(schedule_.allocations.size());
      schedule_.allocations.push_back({.kind = Allocation::Kind::kScratch});
    }
    uint64_t& bytes = schedule_.allocations[arenas_[arena]].bytes;
    bytes = std::max<uint64_t>(bytes, placement.arena_bytes[arena]);
  }
  for (size_t i = 0; i < buffers.size(); ++i) {
    const Place& place = placement.places[i];
    locations[buffers[i]] = {arenas_[place.arena], static_cast<uint64_t>(place.offset)};
  }
  return locations;
}

Argument ScheduleBuilder::ArgumentFor(const Field& field, const FieldArgument& argument,
                                      Locations& locations) {
  if (argument.kind == FieldArgument::Kind::kOffset && !field.has_offset()) return {};
  const auto port = static_cast<uint32_t>(field.port);
  if (field.role == Field::Role::kInput) return {.kind = Argument::Kind::kInput, .value = port};
  if (field.role == Field::Role::kOutput) return {.kind = Argument::Kind::kOutput, .value = port};
  if (!locations.contains(argument.field)) locations[argument.field] = weights_.Place(field);
  const WeightPlacer::Location location = locations[argument.field];
  if (argument.kind == FieldArgument::Kind::kMemory) {
    return {.kind = Argument::Kind::kAllocation, .value = location.allocation};
  }
  return {.kind = Argument::Kind::kUint, .value = static_cast<uint32_t>(location.offset)};
}

// Fields in one buffer share a parameter: NVIDIA's driver takes 0.5 us a launch for each.
std::vector<Argument> ScheduleBuilder::PassArguments(const Pipeline& pipeline, Launch& launch,
                                                     Locations& locations) {
  std::vector<Argument> arguments;
  std::vector<std::string> parameters;
  std::map<std::pair<uint32_t, std::string>, std::string> buffers;
  const auto define = [&](const std::string& name, const std::string& value) {
    absl::StrAppend(&launch.instance, "#define ", name, " ", value, "\n");
    launch.macros.push_back(name);
  };
  for (const FieldArgument& wanted : launch.arguments) {
    const Argument argument = ArgumentFor(pipeline.field(wanted.field), wanted, locations);
    if (argument.kind == Argument::Kind::kAllocation) {
      const auto [first, is_new] = buffers.try_emplace({argument.value, wanted.type}, wanted.name);
      if (!is_new) {
        define(wanted.name, first->second);
        continue;
      }
    }
    arguments.push_back(argument);
    parameters.push_back(absl::StrCat(wanted.type, " ", wanted.name));
  }
  define("KERNEL_PARAMS", absl::StrJoin(parameters, ", \\\n  "));
  return arguments;
}

std::vector<ScheduleBuilder::StageLaunch> ScheduleBuilder::SelectSteps(
    Pipeline& pipeline, std::vector<Step>& steps) const {
  const Selection selection{.pipeline = pipeline, .target = target_, .options = options_};
  std::vector<StageLaunch> launches;
  std::map<uint32_t, uint32_t> labelled;
  for (StageId id = 0; id < pipeline.num_stages(); ++id) {
    const Stage& stage = pipeline.stage(id);
    for (Launch& launch : SelectKernels(stage, selection)) {
      if (launch.arguments.empty()) continue;  // All its stores fall outside their fields.
      launches.push_back({.stage = id, .launch = std::move(launch)});
      steps.emplace_back();
    }
    if (!stage.Is<Flow>()) continue;
    if (stage.As<Flow>().kind == Flow::Kind::kLabel) {
      labelled[stage.As<Flow>().label] = steps.size();
      continue;
    }
    steps.push_back(JumpOf(stage.As<Flow>()));
    launches.push_back({.stage = id});
    for (const FieldId condition : stage.RawReads()) {
      launches.back().launch.arguments = {{FieldArgument::Kind::kMemory, condition},
                                          {FieldArgument::Kind::kOffset, condition}};
    }
  }
  for (Step& step : steps) {
    if (step.kind != Step::Kind::kLaunch) step.target = labelled.at(step.target);
  }
  return launches;
}

void ScheduleBuilder::CompleteLaunch(const Pipeline& pipeline, StageLaunch selected, int index,
                                     Step& step) {
  const Stage& stage = pipeline.stage(selected.stage);
  Launch& launch = selected.launch;
  step.kernel = KernelFor(launch);
  step.global = launch.global;
  step.local = launch.local;
  step.label = absl::StrCat(launch.family, " ", absl::StrJoin(stage.operators, "+"));
  step.flops = launch.flops;
  step.bytes_moved = BytesMoved(pipeline, stage, launch);
  schedule_.local_memory_bytes =
      std::max<uint64_t>(schedule_.local_memory_bytes, launch.local_memory_bytes);
  schedule_.parameter_bytes = std::max(schedule_.parameter_bytes, ParameterBytes(launch));
  schedule_.needs_double |= launch.needs_double;
  if (launch.tunable.key.empty()) return;
  absl::StrAppend(&step.label, " (", launch.tunable.key, "; ", launch.tunable.chosen, ")");
  launch.tunable.schedule = static_cast<int>(compiled_.plan.schedules.size());
  launch.tunable.signature = static_cast<int>(schedule_.steps.size());
  launch.tunable.step = index;
  compiled_.tunables.push_back(std::move(launch.tunable));
}

void ScheduleBuilder::AddSignature(Pipeline pipeline) {
  std::vector<Step> steps;
  std::vector<StageLaunch> launches = SelectSteps(pipeline, steps);
  Locations locations = PlaceTemporaries(pipeline, launches, steps);
  for (int index = 0; index < std::ssize(steps); ++index) {
    Step& step = steps[index];
    const std::set<int32_t>& origins = pipeline.stage(launches[index].stage).origins;
    step.origins.assign(origins.begin(), origins.end());
    if (step.kind != Step::Kind::kRepeat)
      step.arguments = PassArguments(pipeline, launches[index].launch, locations);
    if (step.kind == Step::Kind::kLaunch)
      CompleteLaunch(pipeline, std::move(launches[index]), index, step);
  }
  CountRepeats(steps);
  schedule_.steps.push_back(std::move(steps));
  schedule_.blocks.emplace_back();
}

void ScheduleBuilder::Finish() && {
  // No -cl-std: OpenCL C 1.2 is the default, and PoCL loses its image functions when told so.
  if (options_.storage == Storage::kImage) schedule_.build_options += " -DUSES_IMAGES";
  schedule_.prelude = {SourceIndex(Template("prelude.cl"))};
  if (target_.device_class == runtime::DeviceClass::kNvidia &&
      options_.precision != Precision::kFp32) {
    schedule_.build_options += " -DALLOW_PTX";
    schedule_.prelude.push_back(SourceIndex(Template("tensor_cores.cl")));
    if (target_.is_hopper) schedule_.prelude.push_back(SourceIndex(Template("warp_groups.cl")));
  }
  compiled_.plan.schedules.push_back(std::move(schedule_));
}

}  // namespace foldc
