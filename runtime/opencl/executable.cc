#include "runtime/opencl/executable.h"

#include <algorithm>

#include "runtime/plan/chain_table.h"

namespace foldc::runtime {
namespace {

constexpr size_t kFirstReadSize = 2;  // Of the arguments of kReadSizes.

bool IsMemory(const Argument& argument) {
  return argument.kind == Argument::Kind::kInput || argument.kind == Argument::Kind::kOutput ||
         argument.kind == Argument::Kind::kAllocation;
}

template <typename Value>
void SetArgument(cl_kernel kernel, cl_uint index, const Value& value) {
  // NOLINTNEXTLINE(bugprone-sizeof-expression): the argument may be a handle.
  Check(clSetKernelArg(kernel, index, sizeof(Value), static_cast<const void*>(&value)),
        "set a kernel's argument");
}

bool IsRecordable(const Step& step) {
  return step.kind == Step::Kind::kLaunch || step.kind == Step::Kind::kCheck;
}

bool IsSplit(const Step& step, const Grid& grid) {
  return step.items_per_launch > 0 && grid.global[0] > step.items_per_launch;
}

void CheckGroupSize(cl_kernel kernel, const Step& step, const Device& device) {
  const uint64_t allowed = AllowedGroupSize(kernel, device);
  const uint64_t needed = step.local[0] * step.local[1] * step.local[2];
  if (needed <= allowed) return;
  Fail(step.label + " needs " + std::to_string(needed) +
       " work-items in a work-group, and the device allows it " + std::to_string(allowed));
}

}  // namespace

Executable::Executable(const Program& program, const std::vector<Step>& steps, Workspace& workspace)
    : steps_(&steps),
      workspace_(&workspace),
      compute_units_(program.device().compute_units),
      launches_per_flush_(program.device().quirks.slowed_by_flushes
                              ? 0
                              : program.device().quirks.launches_per_flush) {
  if (std::all_of(steps.begin(), steps.end(), IsRecordable)) {
    recorder_ = Recorder::For(program.context(), program.device());
  }
  for (const Step& step : steps) {
    Command& command = commands_.emplace_back();
    for (size_t i = kFirstReadSize;
         step.kind == Step::Kind::kReadSizes && i < step.arguments.size(); ++i) {
      read_ids_.push_back(static_cast<SizeId>(step.arguments[i].value));
    }
    if (step.kind != Step::Kind::kLaunch || program.kernels().Holding(step.kernel) == nullptr)
      continue;
    Prepare(command, program, step.kernel, step.arguments, 0);
    if (Failed()) return;
    CheckGroupSize(command.kernel.get(), step, program.device());
  }
}

Executable::Executable(const Program& program, size_t signature, Workspace& workspace)
    : Executable(program, program.schedule().steps.at(signature), workspace) {
  for (const Chain& chain : program.schedule().chains) {
    if (Failed() || chain.signature != signature) continue;
    recorder_.reset();
    if (chains_.empty())
      chain_counters_ = ZeroedBuffer(program.context(), workspace.queue(), kChainCounterBytes);
    commands_[chain.first].chains.push_back(chains_.size());
    ChainCommand& command = chains_.emplace_back();
    command.chain = &chain;
    Prepare(command, program, chain.kernel, chain.memories, 2);
    if (!Failed()) SetArgument(command.kernel.get(), 1, chain_counters_.get());
  }
}

void Executable::Prepare(Command& command, const Program& program, uint32_t kernel,
                         const std::vector<Argument>& arguments, cl_uint first) {
  const std::string& entry = program.schedule().kernels.at(kernel).entry;
  command.kernel = Make(("create kernel " + entry).c_str(), clCreateKernel,
                        program.kernels().Holding(kernel), entry.c_str());
  for (cl_uint index = 0; index < arguments.size() && !Failed(); ++index) {
    Slot slot{first + index, arguments[index], std::nullopt};
    if (workspace_->IsFixed(slot.argument)) {
      Update(command.kernel.get(), slot);
    } else {
      command.slots.push_back(slot);
    }
  }
}

void Executable::Update(cl_kernel kernel, Slot& slot) const {
  const Memory* memory = IsMemory(slot.argument) ? &workspace_->MemoryOf(slot.argument) : nullptr;
  const uint64_t value = memory != nullptr
                             ? memory->serial()
                             : static_cast<uint64_t>(workspace_->NumberOf(slot.argument));
  if (slot.value == value) return;
  if (memory != nullptr) {
    SetArgument(kernel, slot.index, memory->get());
  } else if (slot.argument.kind == Argument::Kind::kSeed) {
    SetArgument(kernel, slot.index, cl_ulong{value});
  } else {
    SetArgument(kernel, slot.index, static_cast<cl_uint>(value));
  }
  slot.value = Failed() ? std::nullopt : std::optional(value);
}

Grid Executable::GridOf(size_t index) {
  const Step& step = (*steps_)[index];
  Command& command = commands_[index];
  Grid grid;
  for (size_t axis = 0; axis < 3; ++axis) {
    grid.global[axis] = static_cast<size_t>(step.global[axis]);
    grid.local[axis] = static_cast<size_t>(step.local[axis]);
  }
  if (step.free_global != kNoSize) {
    const int64_t items = workspace_->KnownSize(step.free_global);
    if (items > UINT32_MAX) Fail(step.label + " needs 2^32 work-items or more; use smaller inputs");
    grid.global[0] = static_cast<size_t>(std::max<int64_t>(items, 0));
  }
  if (grid.global[0] == 0) return grid;
  for (Slot& slot : command.slots) Update(command.kernel.get(), slot);
  return grid;
}

// Drivers that batch commands would leave the device idle until the last one is enqueued, and a
// phone's watchdog ends a long batch.
void Executable::Dispatch(const Command& command, size_t index, const Grid& grid, Events* events) {
  cl_event event = nullptr;
  const cl_int code =
      grid.Enqueue(workspace_->queue(), command.kernel.get(), events == nullptr ? nullptr : &event);
  if (code != CL_SUCCESS) return FailWithCode(code, "launch " + (*steps_)[index].label);
  if (events != nullptr) events->emplace_back(index, Owned<cl_event>(event));
  if (launches_per_flush_ > 0 && launches_ % launches_per_flush_ == 0 &&
      index + 1 < commands_.size()) {
    clFlush(workspace_->queue());
  }
  ++launches_;
}

void Executable::Launch(size_t index, Events* events) {
  const Step& step = (*steps_)[index];
  const Grid grid = GridOf(index);
  const bool is_split = IsSplit(step, grid);
  const size_t most = is_split ? step.items_per_launch : grid.global[0];
  for (size_t first = 0; first < grid.global[0] && !Failed(); first += most) {
    Dispatch(commands_[index], index, grid.Part(first, most), events);
    if (is_split) clFlush(workspace_->queue());
  }
}

bool Executable::Applies(ChainCommand& command) {
  if (!command.table.empty() && workspace_->signature().sizes.empty()) return true;
  const auto number_of = [&](const Argument& argument) { return workspace_->NumberOf(argument); };
  command.groups = FillChainTable(*command.chain, *steps_, compute_units_, number_of, table_);
  if (command.groups == 0 || Failed()) return false;
  if (table_ == command.table) return true;
  Check(clSetKernelArg(command.kernel.get(), 0, table_.size() * sizeof(uint32_t), table_.data()),
        "set a chain's table");
  if (!Failed()) command.table = table_;
  return true;
}

size_t Executable::LaunchFrom(size_t index, Events* events) {
  for (const size_t number : commands_[index].chains) {
    ChainCommand& command = chains_[number];
    if (!Applies(command)) continue;
    for (Slot& slot : command.slots) Update(command.kernel.get(), slot);
    const size_t size = command.chain->group_size;
    const Grid grid{{static_cast<size_t>(command.groups * size), 1, 1}, {size, 1, 1}};
    if (!Failed()) Dispatch(command, index, grid, events);
    return command.chain->end;
  }
  Launch(index, events);
  return index + 1;
}

bool Executable::Replay() {
  recorder_->Begin();
  for (size_t index = 0; index < commands_.size() && !Failed(); ++index) {
    if (!commands_[index].kernel) {
      Control(index);
      continue;
    }
    const Grid grid = GridOf(index);
    if (IsSplit((*steps_)[index], grid)) return false;  // Its launches cost nothing beside it.
    if (grid.global[0] == 0) continue;
    recorder_->AddLaunch(commands_[index].kernel.get(), grid);
    for (const Slot& slot : commands_[index].slots) recorder_->AddArgument(slot.value.value_or(0));
  }
  return !Failed() && recorder_->Replay(workspace_->queue());
}

void Executable::ReadMemory(const Step& step, void* target, size_t bytes) const {
  Check(
      clEnqueueReadBuffer(workspace_->queue(), workspace_->MemoryOf(step.arguments.at(0)).get(),
                          CL_TRUE, static_cast<size_t>(workspace_->NumberOf(step.arguments.at(1))),
                          bytes, target, 0, nullptr, nullptr),
      "read a condition or a size");
}

bool Executable::ConditionOf(const Step& step) const {
  if (!IsMemory(step.arguments.at(0))) return workspace_->NumberOf(step.arguments[0]) != 0;
  cl_uchar condition = 0;
  ReadMemory(step, &condition, 1);
  return condition != 0;
}

void Executable::ReadSizes(size_t index) {
  const Step& step = (*steps_)[index];
  if (step.arguments.size() <= kFirstReadSize) return;
  read_sizes_.resize(step.arguments.size() - kFirstReadSize);
  ReadMemory(step, read_sizes_.data(), read_sizes_.size() * sizeof(int64_t));
  if (Failed()) return;
  late_sizes_.clear();
  for (size_t i = 0; i < read_sizes_.size(); ++i) {
    late_sizes_.emplace_back(step.arguments[kFirstReadSize + i].value,
                             std::max(read_sizes_[i], kUnknownSize + 1));
  }
  // A loop's next turn must not mix this size with the last turn's later ones.
  const SizeId last = std::max_element(late_sizes_.begin(), late_sizes_.end())->first;
  for (const SizeId later : read_ids_) {
    if (later > last) late_sizes_.emplace_back(later, kUnknownSize);
  }
  workspace_->SetLateSizes(late_sizes_, index);
}

void Executable::SetSizes(size_t index) {
  const std::vector<Argument>& arguments = (*steps_)[index].arguments;
  late_sizes_.clear();
  for (size_t i = 0; i + 1 < arguments.size(); i += 2) {
    late_sizes_.emplace_back(arguments[i].value, workspace_->NumberOf(arguments[i + 1]));
  }
  if (!Failed()) workspace_->SetLateSizes(late_sizes_, index);
}

size_t Executable::Control(size_t index) {
  const Step& step = (*steps_)[index];
  switch (step.kind) {
    case Step::Kind::kJump:
      return step.target;
    case Step::Kind::kJumpIfFalse:
      return ConditionOf(step) ? index + 1 : step.target;
    case Step::Kind::kRepeat:
      if (++commands_[index].trips < workspace_->NumberOf(step.arguments.at(0))) return step.target;
      commands_[index].trips = 0;
      break;
    case Step::Kind::kReadSizes:
      ReadSizes(index);
      break;
    case Step::Kind::kSetSizes:
      SetSizes(index);
      break;
    default:
      for (const SizeCheck& check : step.checks) workspace_->sizes().Require(check);
  }
  return index + 1;
}

void Executable::Enqueue(Events* events) {
  // Each command that waits in the queue takes memory.
  constexpr size_t kMostQueuedLaunches = 32768;
  if (recorder_ && events == nullptr && Replay()) return;
  launches_ = 0;
  for (Command& command : commands_) command.trips = 0;  // The last call may have failed halfway.
  for (size_t step = 0; step < commands_.size() && !Failed();) {
    if ((*steps_)[step].kind == Step::Kind::kLaunch) {
      step = LaunchFrom(step, events);
      continue;
    }
    if (launches_ >= kMostQueuedLaunches) {
      Check(clFinish(workspace_->queue()), "run the model");
      launches_ = 0;
    }
    if (Failed()) return;
    step = Control(step);
  }
}

void Executable::EnqueueTrial() {
  const auto passes = [&](const SizeCheck& check) { return workspace_->sizes().Passes(check); };
  for (size_t index = 0; index < commands_.size() && !Failed(); ++index) {
    const Step& step = (*steps_)[index];
    if (step.kind == Step::Kind::kLaunch) {
      index = LaunchFrom(index, nullptr) - 1;
    } else if (!workspace_->signature().sizes.empty() &&
               (step.kind != Step::Kind::kCheck ||
                !std::all_of(step.checks.begin(), step.checks.end(), passes))) {
      return;
    }
  }
}

}  // namespace foldc::runtime
