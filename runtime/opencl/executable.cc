#include "runtime/opencl/executable.h"

namespace foldc::runtime {
namespace {

void SetMemory(cl_kernel kernel, cl_uint index, cl_mem memory) {
  // NOLINTNEXTLINE(bugprone-sizeof-expression): the argument is the handle.
  Check(clSetKernelArg(kernel, index, sizeof(cl_mem), static_cast<const void*>(&memory)),
        "set a kernel's argument");
}

void CheckGroupSize(cl_kernel kernel, const Step& step, const Device& device) {
  // NVIDIA's driver answers 256 for kernels that run with more.
  if (device.nvidia_capability != 0) return;
  const auto allowed = Query<size_t>(clGetKernelWorkGroupInfo, kernel, device.id,
                                     cl_uint{CL_KERNEL_WORK_GROUP_SIZE});
  const uint64_t needed = step.local[0] * step.local[1] * step.local[2];
  if (needed <= allowed) return;
  throw Error(step.label + " needs " + std::to_string(needed) +
              " work-items in a work-group, and the device allows it " + std::to_string(allowed));
}

}  // namespace

Executable::Executable(const Plan& plan, const Schedule& schedule, size_t signature,
                       const Programs& programs, const std::vector<Owned<cl_mem>>& allocations,
                       const Device& device)
    : steps_(&schedule.steps.at(signature)),
      input_count_(plan.signatures[signature].inputs.size()),
      needs_flushes_(device.nvidia_capability == 0) {
  for (const Port& port : plan.signatures[signature].inputs) bindings_.emplace_back().port = &port;
  for (const Port& port : plan.signatures[signature].outputs) bindings_.emplace_back().port = &port;
  for (const Step& step : *steps_) {
    Command& command = commands_.emplace_back();
    if (step.kind == Step::Kind::kLaunch) {
      const std::string& entry = schedule.kernels.at(step.kernel).entry;
      command.kernel = Make(("create kernel " + entry).c_str(), clCreateKernel,
                            programs.Holding(step.kernel), entry.c_str());
      CheckGroupSize(command.kernel.get(), step, device);
      SetArguments(step, command.kernel.get(), allocations);
      for (size_t axis = 0; axis < 3; ++axis) {
        command.global[axis] = static_cast<size_t>(step.global[axis]);
        command.local[axis] = static_cast<size_t>(step.local[axis]);
      }
    } else if (step.kind == Step::Kind::kJumpIfFalse &&
               step.arguments.at(0).kind == Argument::Kind::kAllocation) {
      command.condition = allocations.at(step.arguments[0].value).get();
    }
  }
}

size_t Executable::PortOf(const Argument& argument) const {
  return argument.value + (argument.kind == Argument::Kind::kOutput ? input_count_ : 0);
}

void Executable::SetArguments(const Step& step, cl_kernel kernel,
                              const std::vector<Owned<cl_mem>>& allocations) {
  for (cl_uint index = 0; index < step.arguments.size(); ++index) {
    const Argument& argument = step.arguments[index];
    if (argument.kind == Argument::Kind::kUint) {
      Check(clSetKernelArg(kernel, index, sizeof(cl_uint), &argument.value),
            "set a kernel's argument");
    } else if (argument.kind == Argument::Kind::kAllocation) {
      SetMemory(kernel, index, allocations.at(argument.value).get());
    } else {
      bindings_.at(PortOf(argument)).arguments.emplace_back(kernel, index);
    }
  }
}

void Executable::Bind(size_t port, cl_mem memory) {
  Binding& binding = bindings_[port];
  if (memory == binding.memory.get()) return;
  const auto bytes = Query<size_t>(clGetMemObjectInfo, memory, cl_uint{CL_MEM_SIZE});
  if (bytes < binding.port->bytes) {
    throw Error("\"" + binding.port->name + "\" needs a buffer of " +
                std::to_string(binding.port->bytes) + " bytes, not " + std::to_string(bytes));
  }
  binding.memory.reset();  // If an argument is refused, the next call sets them all again.
  for (const auto& [kernel, index] : binding.arguments) SetMemory(kernel, index, memory);
  Check(clRetainMemObject(memory), "retain a buffer");
  binding.memory.reset(memory);
}

void Executable::Launch(cl_command_queue queue, size_t step, cl_event* event) const {
  const Command& command = commands_[step];
  const cl_int code =
      clEnqueueNDRangeKernel(queue, command.kernel.get(), 3, nullptr, command.global,
                             command.local[0] == 0 ? nullptr : command.local, 0, nullptr, event);
  if (code != CL_SUCCESS) ThrowCode(code, "launch " + (*steps_)[step].label);
}

size_t Executable::StepAfterJump(cl_command_queue queue, size_t step) {
  const Step& jump = (*steps_)[step];
  if (jump.kind == Step::Kind::kJump) return jump.target;
  if (jump.kind == Step::Kind::kRepeat) {
    uint32_t& trips = commands_[step].trips;
    trips = (trips + 1) % jump.arguments.at(0).value;
    return trips == 0 ? step + 1 : jump.target;
  }
  cl_mem memory = commands_[step].condition;
  if (memory == nullptr) memory = bindings_.at(PortOf(jump.arguments[0])).memory.get();
  cl_uchar condition = 0;
  Check(clEnqueueReadBuffer(queue, memory, CL_TRUE, jump.arguments.at(1).value, 1, &condition, 0,
                            nullptr, nullptr),
        "read a condition");
  return condition == 0 ? jump.target : step + 1;
}

void Executable::Enqueue(cl_command_queue queue, Events* events) {
  // Drivers that batch commands would leave the device idle until the last one is enqueued.
  // NVIDIA's starts each at once, and a flush only slows the launches after it.
  constexpr size_t kLaunchesPerFlush = 32;
  // Each command that waits in the queue takes memory.
  constexpr size_t kMostQueuedLaunches = 32768;
  size_t launches = 0;
  for (Command& command : commands_) command.trips = 0;  // The last call may have failed halfway.
  for (size_t step = 0; step < commands_.size();) {
    if (!commands_[step].kernel) {
      if (launches >= kMostQueuedLaunches) {
        Check(clFinish(queue), "run the model");
        launches = 0;
      }
      step = StepAfterJump(queue, step);
      continue;
    }
    cl_event event = nullptr;
    Launch(queue, step, events == nullptr ? nullptr : &event);
    if (events != nullptr) events->emplace_back(step, Owned<cl_event>(event));
    if (++step < commands_.size() && launches++ % kLaunchesPerFlush == 0 && needs_flushes_) {
      clFlush(queue);
    }
  }
}

void Executable::EnqueueAllLaunches(cl_command_queue queue) const {
  for (size_t step = 0; step < commands_.size(); ++step) {
    if (commands_[step].kernel) Launch(queue, step, nullptr);
  }
}

}  // namespace foldc::runtime
