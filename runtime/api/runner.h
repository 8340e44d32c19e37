// What a runner's C and C++ APIs share: finding the weights, and checking the caller's arguments.
#ifndef FOLDC_RUNTIME_API_RUNNER_H_
#define FOLDC_RUNTIME_API_RUNNER_H_

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/opencl/start.h"

namespace foldc::runtime {

// The first of these that is set gives the weights.
struct WeightsSource {
  std::optional<std::string_view> embedded;  // Without a header.
  std::string_view file_content;
  std::string path;
  uint64_t checksum = 0;
};

// Calls `use`, unless the weights are missing or damaged.
void UseWeights(const Plan& plan, const WeightsSource& weights,
                const std::function<void(const Weights&)>& use);

// One of the caller's inputs, on the host or on the device. A pinned one needs no shape.
struct CallInput {
  const void* data = nullptr;
  size_t bytes = 0;
  cl_mem buffer = nullptr;
  Dims shape{};
};

// Where one output goes on the host: to `data`, or to where `place` says once the shape is known.
// Then `bytes` is the most that `place` finds room for without moving it.
struct CallOutput {
  void* data = nullptr;
  size_t bytes = 0;
  void* owner = nullptr;
  void* (*place)(void* owner, const std::vector<int64_t>& shape, size_t bytes) = nullptr;
};

struct CallEvents {
  size_t wait_count = 0;
  const cl_event* wait_list = nullptr;
  cl_event* done = nullptr;
};

// The caller's lists have an entry for each of CallerPorts. A call from a second thread waits.
class Runner {
 public:
  Runner(const Plan& plan, const WeightsSource& weights, const StartOptions& options);

  // With kAnySignature and no shapes, the sizes must fit exactly one. An empty array leaves a
  // carried port alone.
  void Run(size_t signature, const CallInput* inputs, const CallOutput* outputs);
  // A null buffer for an output of free size stands for the execution's own.
  void Enqueue(size_t signature, const CallInput* inputs, const cl_mem* outputs,
               const CallEvents& events);
  // These read only the inputs' shapes.
  void SetShapes(const CallInput* inputs);
  void Reserve(const CallInput* inputs);
  void Carry(size_t output, size_t input);

  size_t OutputPort(size_t output) const { return output_ports_[output]; }
  // Null if there is no such output.
  cl_mem LatestBuffer(size_t output) const;
  const char* schedule_name() const { return program().schedule().family.c_str(); }
  Execution& execution() const { return *execution_; }
  const Program& program() const { return *execution_->program(); }
  // A line for each better schedule that was passed over, and for what this one gave up.
  const std::string& fallback_reasons() const { return fallback_reasons_; }

 private:
  static constexpr size_t kAnyBytes = ~size_t{0};

  // Returns whether there are any.
  bool TakeShapes(const CallInput* inputs);
  bool IsLeftOut(size_t port) const;
  // The first port that has another shape or size than in `signature`, or the number of ports.
  size_t FirstMisfit(size_t signature) const;
  size_t FittingSignature(bool has_shapes) const;
  void CheckSizes() const;

  const Plan& plan_;
  std::unique_ptr<Execution> execution_;
  std::string fallback_reasons_;
  std::vector<size_t> input_ports_;
  std::vector<size_t> output_ports_;
  // For each port of the plan, kept so that a call allocates nothing.
  std::vector<Dims> shapes_;
  std::vector<void*> pointers_;
  std::vector<size_t> sizes_;
  std::vector<cl_mem> buffers_;
};

}  // namespace foldc::runtime

#endif  // FOLDC_RUNTIME_API_RUNNER_H_
