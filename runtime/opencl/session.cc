#include "runtime/opencl/session.h"

#include <algorithm>
#include <cstring>

namespace foldc::runtime {
namespace {

// The schedules made for the device's class or a lesser one; if there are none, all are tried.
std::vector<const Schedule*> Candidates(const Plan& plan, const Device& device) {
  std::vector<const Schedule*> all;
  std::vector<const Schedule*> suited;
  for (const Schedule& schedule : plan.schedules) {
    all.push_back(&schedule);
    if (schedule.device_class <= device.device_class &&
        (!schedule.needs_hopper || device.is_hopper())) {
      suited.push_back(&schedule);
    }
  }
  return suited.empty() ? all : suited;
}

cl_device_id FirstDeviceOf(cl_context context) {
  std::vector<cl_device_id> ids(
      std::max(Query<cl_uint>(clGetContextInfo, context, cl_uint{CL_CONTEXT_NUM_DEVICES}), 1U));
  // NOLINTNEXTLINE(bugprone-sizeof-expression): handles are pointers.
  Check(clGetContextInfo(context, CL_CONTEXT_DEVICES, ids.size() * sizeof(cl_device_id),
                         static_cast<void*>(ids.data()), nullptr),
        "use the context");
  return ids[0];
}

Owned<cl_command_queue> MakeQueue(cl_context context, const Device& device,
                                  cl_command_queue_properties properties) {
  return Make("create a queue", clCreateCommandQueue, context, device.id, properties);
}

}  // namespace

const char* ClassName(DeviceClass device_class) {
  if (device_class == DeviceClass::kNvidia) return "nvidia";
  return device_class == DeviceClass::kGpu ? "gpu" : "cpu";
}

const char* TargetName(const Schedule& schedule) {
  return schedule.needs_hopper ? "hopper" : ClassName(schedule.device_class);
}

const Port& PortAt(const Signature& signature, size_t port) {
  const size_t inputs = signature.inputs.size();
  return port < inputs ? signature.inputs[port] : signature.outputs[port - inputs];
}

Session::Session(const Plan& plan, const Weights& weights, const SessionOptions& options)
    : plan_(plan), input_count_(plan.signatures.at(0).inputs.size()) {
  Connect(options);
  const std::vector<const Schedule*> candidates = Candidates(plan, device_);
  for (const Schedule* schedule : candidates) {
    std::string error;
    const bool has_fallback = schedule != candidates.back();
    if (Guard(error, [&] { Load(*schedule, weights, options.cache_folder, has_fallback); })) return;
    clFinish(queue());
    executables_.clear();
    allocations_.clear();
    rejections_.push_back(std::string("the ") + TargetName(*schedule) + " schedule: " + error);
  }
  std::string message = "the model cannot run on " + device_.name;
  for (const std::string& rejection : rejections_) message += "\n  " + rejection;
  throw Error(message);
}

Session::~Session() { clFinish(queue()); }

void Session::Connect(const SessionOptions& options) {
  cl_context given = options.context;
  if (options.queue != nullptr) {
    Check(clRetainCommandQueue(options.queue), "use the queue");
    queue_.reset(options.queue);
    if ((Query<cl_command_queue_properties>(clGetCommandQueueInfo, queue(),
                                            cl_uint{CL_QUEUE_PROPERTIES}) &
         CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) != 0) {
      throw Error("the queue runs out of order; the model needs one that runs in order");
    }
    given = Query<cl_context>(clGetCommandQueueInfo, queue(), cl_uint{CL_QUEUE_CONTEXT});
    device_ = DescribeDevice(
        Query<cl_device_id>(clGetCommandQueueInfo, queue(), cl_uint{CL_QUEUE_DEVICE}));
  } else {
    device_ = given == nullptr ? DeviceAt(options.device) : DescribeDevice(FirstDeviceOf(given));
  }
  if (given == nullptr) {
    context_ =
        Make("create a context", clCreateContext, nullptr, 1U, &device_.id, nullptr, nullptr);
  } else {
    Check(clRetainContext(given), "use the context");
    context_.reset(given);
  }
  if (!queue_) queue_ = MakeQueue(context(), device_, 0);
}

void Session::AllocatePorts() {
  constexpr size_t kAlignment = 256;
  ports_.resize(input_count_ + plan_.signatures[0].outputs.size());
  size_t staging_bytes = 0;
  for (size_t port = 0; port < ports_.size(); ++port) {
    PortMemory& memory = ports_[port];
    for (const Signature& signature : plan_.signatures) {
      memory.bytes = std::max(memory.bytes, static_cast<size_t>(PortAt(signature, port).bytes));
    }
    memory.buffer = ZeroedBuffer(context(), queue(), memory.bytes);
    memory.staging_offset = staging_bytes;
    staging_bytes += (memory.bytes + kAlignment - 1) / kAlignment * kAlignment;
  }
  if (!device_.shares_host_memory) staging_.emplace(context(), queue(), staging_bytes);
}

void Session::Load(const Schedule& schedule, const Weights& weights,
                   const std::string& cache_folder, bool has_fallback) {
  CheckLimits(schedule, device_);
  const Programs programs(plan_, schedule, context(), device_, cache_folder);
  programs_built_ = programs.built_from_source();
  AllocatePorts();
  allocations_ = Allocate(schedule, weights, context(), queue());
  // Only a launch shows that the driver takes a kernel, and only those that did are cached.
  const bool needs_trial = programs_built_ > 0 && (has_fallback || !cache_folder.empty());
  for (size_t signature = 0; signature < plan_.signatures.size(); ++signature) {
    executables_.emplace_back(plan_, schedule, signature, programs, allocations_, device_);
    BindPorts(signature, nullptr);
    if (needs_trial) executables_.back().EnqueueAllLaunches(queue());
  }
  Finish();
  programs.StoreBinaries();
  schedule_ = &schedule;
}

char* Session::Staging(size_t port) const {
  if (!staging_ || staging_->data() == nullptr) return nullptr;
  return staging_->data() + ports_[port].staging_offset;
}

void Session::BindPorts(size_t signature, const cl_mem* ports) {
  for (size_t port = 0; port < ports_.size(); ++port) {
    cl_mem given = ports == nullptr ? nullptr : ports[port];
    if (given != nullptr && port >= input_count_ &&
        std::find(ports, ports + port, given) != ports + port) {
      throw Error("output \"" + PortAt(plan_.signatures[signature], port).name +
                  "\" needs a buffer of its own");
    }
    executables_[signature].Bind(port, given == nullptr ? ports_[port].buffer.get() : given);
  }
}

// Swapping two buffers costs less than the launch of a copy.
void Session::AdvanceLinks() {
  for (Link& link : links_) {
    if (link.is_due) std::swap(ports_[link.output_port].buffer, ports_[link.input_port].buffer);
    link.is_due = false;
  }
}

void Session::Enqueue(size_t signature, const cl_mem* ports) {
  AdvanceLinks();
  BindPorts(signature, ports);
  executables_[signature].Enqueue(queue());
  for (Link& link : links_) link.is_due = ports == nullptr || ports[link.output_port] == nullptr;
}

void Session::Finish() const { Check(clFinish(queue()), "run the model"); }

void Session::WriteInputs(size_t signature, void* const* ports) {
  // The device fetches one piece while the host stages the next.
  constexpr size_t kPieceBytes = size_t{1} << 20;
  for (size_t port = 0; port < input_count_; ++port) {
    if (ports[port] == nullptr) continue;
    const auto* source = static_cast<const char*>(ports[port]);
    const auto bytes = static_cast<size_t>(PortAt(plan_.signatures[signature], port).bytes);
    char* staging = Staging(port);
    for (size_t at = 0, size = 0; at < bytes; at += size) {
      size = staging == nullptr ? bytes : std::min(kPieceBytes, bytes - at);
      const void* piece =
          staging == nullptr ? source : std::memcpy(staging + at, source + at, size);
      Check(clEnqueueWriteBuffer(queue(), ports_[port].buffer.get(), CL_FALSE, at, size, piece, 0,
                                 nullptr, nullptr),
            "copy an input to the device");
    }
  }
}

void Session::ReadOutputs(size_t signature, void* const* ports) {
  const auto wanted_bytes = [&](size_t port) {
    return ports[port] == nullptr
               ? 0
               : static_cast<size_t>(PortAt(plan_.signatures[signature], port).bytes);
  };
  cl_int code = CL_SUCCESS;
  for (size_t port = input_count_; port < ports_.size() && code == CL_SUCCESS; ++port) {
    if (wanted_bytes(port) == 0) continue;
    void* target = Staging(port) == nullptr ? ports[port] : Staging(port);
    code = clEnqueueReadBuffer(queue(), ports_[port].buffer.get(), CL_FALSE, 0, wanted_bytes(port),
                               target, 0, nullptr, nullptr);
  }
  Finish();
  Check(code, "copy an output from the device");
  for (size_t port = input_count_; port < ports_.size(); ++port) {
    if (wanted_bytes(port) == 0 || Staging(port) == nullptr) continue;
    std::memcpy(ports[port], Staging(port), wanted_bytes(port));
  }
}

void Session::Run(size_t signature, void* const* ports) {
  try {
    AdvanceLinks();
    WriteInputs(signature, ports);
    Enqueue(signature);
  } catch (...) {
    clFinish(queue());  // The device may still be reading the caller's memory.
    throw;
  }
  ReadOutputs(signature, ports);
}

void Session::Carry(size_t output, size_t input) {
  const size_t output_port = input_count_ + output;
  if (input >= input_count_ || output >= ports_.size() - input_count_) {
    throw Error("the model has no such output or input");
  }
  for (const Signature& signature : plan_.signatures) {
    const Port& from = PortAt(signature, output_port);
    const Port& to = PortAt(signature, input);
    if (from.dtype != to.dtype || from.bytes != to.bytes) {
      throw Error("output \"" + from.name + "\" and input \"" + to.name +
                  "\" differ in type or size");
    }
  }
  if (IsCarried(output_port) || IsCarried(input))
    throw Error("that output or input is carried already");
  ports_[input].buffer = ZeroedBuffer(context(), queue(), ports_[input].bytes);
  links_.push_back({output_port, input});
}

bool Session::IsCarried(size_t port) const {
  return std::any_of(links_.begin(), links_.end(), [&](const Link& link) {
    return link.output_port == port || link.input_port == port;
  });
}

void Session::ResetCarried() {
  AdvanceLinks();
  for (const Link& link : links_) {
    const PortMemory& memory = ports_[link.input_port];
    const cl_uchar zero = 0;
    if (memory.bytes == 0) continue;
    Check(clEnqueueFillBuffer(queue(), memory.buffer.get(), &zero, 1, 0, memory.bytes, 0, nullptr,
                              nullptr),
          "reset the state");
  }
}

std::vector<double> Session::Profile(size_t signature) {
  Finish();
  BindPorts(signature, nullptr);
  // A queue that takes times slows every launch, so ordinary runs keep their own.
  const auto timed_queue = MakeQueue(context(), device_, CL_QUEUE_PROFILING_ENABLE);
  Executable::Events events;
  executables_[signature].Enqueue(timed_queue.get(), &events);
  Check(clFinish(timed_queue.get()), "run the model");
  std::vector<double> seconds(schedule_->steps[signature].size());
  for (const auto& [step, event] : events) {
    const auto start =
        Query<cl_ulong>(clGetEventProfilingInfo, event.get(), cl_uint{CL_PROFILING_COMMAND_START});
    const auto end =
        Query<cl_ulong>(clGetEventProfilingInfo, event.get(), cl_uint{CL_PROFILING_COMMAND_END});
    seconds[step] += static_cast<double>(end - start) * 1e-9;
  }
  return seconds;
}

}  // namespace foldc::runtime
