#include "runtime/opencl/workspace.h"

#include <algorithm>
#include <utility>

namespace foldc::runtime {
namespace {

// Kernels load whole vectors, and a driver may use the caller's host memory where it lies.
bool IsMisaligned(cl_mem memory) {
  constexpr uintptr_t kWidestVectorBytes = 64;
  const void* host = Query<void*>(clGetMemObjectInfo, memory, cl_uint{CL_MEM_HOST_PTR});
  return reinterpret_cast<uintptr_t>(host) % kWidestVectorBytes != 0;
}

// Kernels number elements with an int.
bool HasTooManyElements(const std::vector<int64_t>& shape) {
  double elements = 1;
  for (const int64_t size : shape) elements *= static_cast<double>(size);
  return elements > INT32_MAX;
}

}  // namespace

Workspace::Workspace(const Program& program, cl_command_queue queue)
    : program_(program),
      queue_(queue),
      input_count_(program.plan().signatures.at(0).inputs.size()),
      sizes_(program.plan().signatures.begin(), program.plan().signatures.end()),
      scratch_(program, queue),
      ports_(PortCount(program.plan().signatures[0])) {
  for (size_t port = 0; port < ports_.size(); ++port) {
    ports_[port].shape = PortAt(signature(), port).shape;
    ports_[port].home = port;
  }
  for (const StatePair& pair : program.plan().state) {
    if (pair.in_place) ports_[input_count_ + pair.output].home = pair.input;
  }
}

void Workspace::SetShapes(size_t index, const InputShapes& shapes) {
  const auto is_same = [](const auto& shape, const PortMemory& port) {
    return shape == port.shape;
  };
  if (has_shapes_ && index == signature_ &&
      std::equal(shapes.begin(), shapes.end(), ports_.begin(), is_same)) {
    if (sizes_[signature_].ForgetLate()) UpdatePortShapes();
    return;
  }
  has_shapes_ = false;
  signature_ = index;
  CheckEachShape(signature(), shapes);
  if (Failed()) return;
  sizes_[signature_].Evaluate(shapes);
  sizes().CheckInputs(shapes);
  if (Failed()) return;
  UpdatePortShapes();
  FitScratch(kBetweenRuns);
  has_shapes_ = !Failed();
}

std::vector<uint64_t> Workspace::Reserve(size_t index, const InputShapes& shapes) {
  const Signature& reserved = program_.plan().signatures[index];
  CheckEachShape(reserved, shapes);
  if (Failed()) return {};
  SizeTable table(reserved);
  table.Evaluate(shapes);
  std::vector<uint64_t> bytes;
  for (size_t port = 0; port < ports_.size(); ++port) {
    bytes.push_back(
        static_cast<uint64_t>(std::max<int64_t>(table.BytesOf(PortAt(reserved, port)), 0)));
    if (IsFree(PortAt(reserved, port))) CheckFreeBytes(bytes.back(), program_.device());
  }
  if (Failed()) return {};
  for (const StatePair& pair : program_.plan().state) {  // No state grows past its bound.
    const std::vector<int64_t>& largest = reserved.inputs[pair.input].largest;
    const auto axis = static_cast<size_t>(pair.outer_axis);
    if (axis < largest.size() && shapes[pair.input][axis] == largest[axis])
      bytes[input_count_ + pair.output] = bytes[pair.input];
  }
  scratch_.Fit(index, table, kBetweenRuns, Growth::kExact, queue_);
  for (size_t port = 0; port < ports_.size(); ++port) GrowOwn(port, bytes[port], Growth::kExact);
  return bytes;
}

void Workspace::UpdatePortShapes() {
  for (size_t index = 0; index < ports_.size(); ++index) {
    const Port& port = PortAt(signature(), index);
    PortMemory& memory = ports_[index];
    memory.shape = port.shape;
    memory.bytes = sizes().BytesOf(port);
    for (size_t axis = 0; axis < port.sizes.size(); ++axis) {
      memory.shape[axis] = std::max<int64_t>(sizes()[port.sizes[axis]], -1);
    }
    if (!IsFree(port) || memory.bytes < 0) continue;
    if (static_cast<uint64_t>(memory.bytes) > MostFreeBytes(program_.device()) ||
        HasTooManyElements(memory.shape)) {
      return Fail(
          DescribePort(signature(), index) + " of shape " + DimsText(memory.shape) +
          " is too large: a tensor holds under 2^31 elements and, on this device, at most " +
          std::to_string(MostFreeBytes(program_.device())) + " bytes; use smaller inputs");
    }
  }
}

void Workspace::FitScratch(size_t step) {
  std::string error;
  if (Guard(error, [&] { scratch_.Fit(signature_, sizes(), step, Growth::kAhead, queue_); }))
    return;
  std::string inputs;
  for (size_t input = 0; input < input_count_; ++input) {
    if (!IsFree(signature().inputs[input])) continue;
    inputs += (inputs.empty() ? "" : ", ") + DescribePort(signature(), input) + " " +
              DimsText(shape(input));
  }
  Fail("the model cannot run with " + (inputs.empty() ? "these values" : inputs) + ": " + error +
       "; use smaller inputs");
}

void Workspace::GrowOwn(size_t port, uint64_t bytes, Growth growth) {
  Memory& own = ports_[ports_[port].home].own;
  if (own.get() != nullptr && bytes <= own.bytes()) return;
  const uint64_t ahead =
      std::min(GrownCapacity(own.bytes(), bytes, growth), MostFreeBytes(program_.device()));
  Memory grown = ZeroedBuffer(program_.context(), queue_, std::max(bytes, ahead));
  EnqueueCopy(queue_, own, 0, grown, 0, own.bytes());
  if (!Failed()) own = std::move(grown);
}

void Workspace::Bind(size_t port, cl_mem memory) {
  PortMemory& bound = ports_[port];
  if (memory == bound.given.get()) return;
  bound.given = {};
  bound.is_misaligned = false;
  if (memory == nullptr) return;
  Owned<cl_mem> retained = Shared("retain a buffer", clRetainMemObject, memory);
  if (Failed()) return;
  bound.given = {std::move(retained),
                 Query<size_t>(clGetMemObjectInfo, memory, cl_uint{CL_MEM_SIZE})};
  bound.is_misaligned = program_.device().shares_host_memory && IsMisaligned(memory);
}

void Workspace::FitPorts(size_t first) {
  for (size_t port = first; port < ports_.size(); ++port) {
    const PortMemory& memory = ports_[port];
    const auto needed = static_cast<uint64_t>(std::max<int64_t>(memory.bytes, 0));
    if (IsGiven(port) && memory.given.bytes() < needed) {
      return Fail("\"" + PortAt(signature(), port).name + "\" needs a buffer of " +
                  std::to_string(needed) + " bytes, not " + std::to_string(memory.given.bytes()));
    }
    if (!IsGiven(port) || memory.is_misaligned) GrowOwn(port, needed, Growth::kAhead);
  }
}

void Workspace::BeginRun(const cl_mem* ports) {
  if (sizes_[signature_].ForgetLate()) UpdatePortShapes();
  FitScratch(kBetweenRuns);  // A failed reservation may have taken it.
  if (Failed()) return;
  for (size_t port = 0; port < ports_.size(); ++port) {
    cl_mem given = ports == nullptr ? nullptr : ports[port];
    if (given != nullptr && port >= input_count_ &&
        std::find(ports, ports + port, given) != ports + port) {
      return Fail(DescribePort(signature(), port) + " needs a buffer of its own");
    }
    Bind(port, given);
  }
  FitPorts(0);
  for (size_t port = 0; port < input_count_; ++port) {
    const PortMemory& memory = ports_[port];
    if (!memory.is_misaligned) continue;
    EnqueueCopy(queue_, memory.given, 0, memory.own, 0, static_cast<uint64_t>(memory.bytes));
  }
}

void Workspace::SetLateSizes(const SizeValues& values, size_t step) {
  sizes_[signature_].SetLate(values);
  UpdatePortShapes();
  on_late_sizes_();
  if (Failed()) return;
  FitScratch(step);
  FitPorts(input_count_);
}

void Workspace::EndRun() {
  constexpr uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;  // Keeps neighbouring seeds' runs apart.
  for (size_t port = input_count_; port < ports_.size(); ++port) {
    const PortMemory& memory = ports_[port];
    if (memory.bytes < 0) {
      return Fail(DescribePort(signature(), port) +
                  " has no valid shape for these inputs: " + DimsText(memory.shape));
    }
    if (!memory.is_misaligned) continue;
    EnqueueCopy(queue_, memory.own, 0, memory.given, 0, static_cast<uint64_t>(memory.bytes));
  }
  if (!Failed()) seed_ += kGoldenRatio;
}

bool Workspace::IsFixed(const Argument& argument) const {
  return argument.kind == Argument::Kind::kUint ||
         (argument.kind == Argument::Kind::kAllocation && !scratch_.Grows(argument.value));
}

const Memory& Workspace::MemoryOf(const Argument& argument) const {
  if (argument.kind == Argument::Kind::kAllocation) return scratch_.memory(argument.value);
  const size_t port =
      argument.value + (argument.kind == Argument::Kind::kOutput ? input_count_ : 0);
  return IsGiven(port) && !ports_[port].is_misaligned ? ports_[port].given : own(port);
}

int64_t Workspace::KnownSize(SizeId size) const {
  const int64_t value = sizes()[size];
  if (value != kUnknownSize) return value;
  return Fail<int64_t>("the plan is faulty: it uses size " + std::to_string(size) +
                       " before it is set");
}

int64_t Workspace::NumberOf(const Argument& argument) const {
  switch (argument.kind) {
    case Argument::Kind::kSize:
      return KnownSize(static_cast<SizeId>(argument.value));
    case Argument::Kind::kBlockOffset:
      return static_cast<int64_t>(scratch_.layout(signature_).offset(argument.value));
    case Argument::Kind::kSeed:
      return static_cast<int64_t>(seed_);
    default:
      return argument.value;
  }
}

uint64_t Workspace::device_bytes() const {
  uint64_t bytes = scratch_.own_bytes();
  for (const PortMemory& port : ports_) bytes += port.own.bytes();
  return bytes;
}

}  // namespace foldc::runtime
