#include "runtime/opencl/kernels.h"

#include <algorithm>
#include <mutex>
#include <utility>

#include "runtime/base/parallel.h"
#include "runtime/opencl/binary_cache.h"
#include "runtime/opencl/hopper.h"
#include "runtime/opencl/program_sources.h"

namespace foldc::runtime {
namespace {

// Null if the driver does not take the binary.
Owned<cl_program> BuildFromBinary(cl_context context, cl_device_id device,
                                  const std::string& binary, const std::string& options) {
  if (binary.empty()) return nullptr;
  const size_t size = binary.size();
  const auto* data = reinterpret_cast<const unsigned char*>(binary.data());
  Owned<cl_program> program(
      clCreateProgramWithBinary(context, 1, &device, &size, &data, nullptr, nullptr));
  if (program &&
      clBuildProgram(program.get(), 1, &device, options.c_str(), nullptr, nullptr) != CL_SUCCESS) {
    program.reset();
  }
  return program;
}

Owned<cl_program> BuildFromSource(cl_context context, cl_device_id device,
                                  const std::string& source, const std::string& options) {
  const char* text = source.c_str();
  auto program = Make("create a program", clCreateProgramWithSource, context, 1U, &text, nullptr);
  if (Failed()) return nullptr;
  const cl_int code = clBuildProgram(program.get(), 1, &device, options.c_str(), nullptr, nullptr);
  if (code != CL_SUCCESS) {
    return Fail<Owned<cl_program>>("cannot build its kernels: " + CodeName(code) + "\n" +
                                   Query<std::string>(clGetProgramBuildInfo, program.get(), device,
                                                      cl_uint{CL_PROGRAM_BUILD_LOG}));
  }
  return program;
}

// A program has a slot for each device of its context; only the one that it was built for is
// filled.
std::string BinaryOf(cl_program program) {
  std::vector<size_t> sizes(
      Query<cl_uint>(clGetProgramInfo, program, cl_uint{CL_PROGRAM_NUM_DEVICES}));
  if (clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizes.size() * sizeof(size_t),
                       sizes.data(), nullptr) != CL_SUCCESS ||
      sizes.empty()) {
    return "";
  }
  const auto largest = std::max_element(sizes.begin(), sizes.end());
  std::string binary(*largest, '\0');
  std::vector<char*> slots(sizes.size());
  slots[static_cast<size_t>(largest - sizes.begin())] = binary.data();
  const cl_int code = clGetProgramInfo(program, CL_PROGRAM_BINARIES, slots.size() * sizeof(char*),
                                       static_cast<void*>(slots.data()), nullptr);
  return code == CL_SUCCESS ? binary : "";
}

// Else x / x may fall short of 1, which a conversion to an integer makes 0. It would slow the
// activations in NVIDIA's products, so there only the prelude's divide_exactly is exact.
const char* ExactDivisionOption(const Device& device) {
  const auto abilities =
      Query<cl_device_fp_config>(clGetDeviceInfo, device.id, cl_uint{CL_DEVICE_SINGLE_FP_CONFIG});
  return (abilities & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT) == 0 || device.Has(kTensorCores)
             ? ""
             : " -cl-fp32-correctly-rounded-divide-sqrt";
}

}  // namespace

Kernels::Kernels(const Plan& plan, const Schedule& schedule, cl_context context,
                 const Device& device, std::string cache_folder)
    : cache_folder_(std::move(cache_folder)) {
  ProgramSources sources = ShareOut(plan, schedule, device);
  homes_ = std::move(sources.homes);
  programs_.resize(sources.texts.size());
  // Some drivers print their compiler's warnings.
  const std::string options = "-w " + schedule.build_options + ExactDivisionOption(device);
  std::mutex turn;
  ForEachInParallel(programs_.size(), [&](size_t index) {
    std::unique_lock<std::mutex> lock(turn, std::defer_lock);
    if (device.quirks.builds_one_at_a_time) lock.lock();
    Built& program = programs_[index];
    const std::string& source = sources.texts[index];
    if (!cache_folder_.empty()) {
      program.cache_key = device.platform + '\n' + device.name + '\n' + device.version + '\n' +
                          device.driver + '\n' + options + '\n' + source;
      program.handle = BuildFromBinary(context, device.id,
                                       LoadBinary(cache_folder_, program.cache_key), options);
    }
    program.is_from_source = !program.handle;
    if (program.handle) return;
    program.handle = BuildFromSource(context, device.id, source, options);
    if (Failed()) return;
    // Other makes build portable stand-ins for the PTX.
    if ((schedule.needs.features & kWarpGroups) == 0 || !device.Has(kTensorCores)) return;
    const std::string plain = BinaryOf(program.handle.get());
    const std::string ptx = WithHopperInstructions(plain);
    if (ptx.size() >= plain.size()) return;  // It lost no mark, so it has none of them.
    program.handle = BuildFromBinary(context, device.id, ptx, options);
    if (!program.handle) Fail("the driver refuses Hopper's instructions");
  });
}

size_t Kernels::built_from_source() const {
  return static_cast<size_t>(std::count_if(programs_.begin(), programs_.end(),
                                           [](const Built& one) { return one.is_from_source; }));
}

void Kernels::StoreBinaries() const {
  if (cache_folder_.empty()) return;
  for (const Built& program : programs_) {
    const std::string binary = program.is_from_source ? BinaryOf(program.handle.get()) : "";
    if (!binary.empty()) StoreBinary(cache_folder_, program.cache_key, binary);
  }
}

}  // namespace foldc::runtime
