#ifndef FOLDC_RUNTIME_OPENCL_PROGRAM_H_
#define FOLDC_RUNTIME_OPENCL_PROGRAM_H_

#include <memory>
#include <string>
#include <vector>

#include "runtime/opencl/fitting.h"

namespace foldc::runtime {

// Where a model runs.
struct Connection {
  Device device;
  Owned<cl_context> context;
  Owned<cl_command_queue> queue;
};

// A schedule that may run, with what it belongs to. The plan must outlive its Program; the weights
// need not.
struct Candidate {
  const Plan& plan;
  const Schedule& schedule;
  const Weights& weights;
  std::shared_ptr<const Fitting> fitting{};  // Start puts here what holds the fitted `schedule`.
};

// One schedule's built kernels and packed weights on one device. It never changes, so any number
// of threads share it, each through an Execution. See runtime/opencl/start.h for making one.
class Program {
 public:
  Program(const Candidate& candidate, const Connection& connection, const std::string& cache_folder,
          std::vector<std::string> rejections);

  const Plan& plan() const { return plan_; }
  const Schedule& schedule() const { return schedule_; }
  const Device& device() const { return device_; }
  cl_context context() const { return context_.get(); }
  const Kernels& kernels() const { return kernels_; }
  // Null for an allocation that each Execution has to itself.
  cl_mem weights(size_t allocation) const { return weights_[allocation].get(); }
  // Why each better schedule was passed over.
  const std::vector<std::string>& rejections() const { return rejections_; }
  // What this one gave up to fit the device.
  const std::vector<std::string>& concessions() const { return fitting_->concessions; }

 private:
  const Plan& plan_;
  std::shared_ptr<const Fitting> fitting_;
  const Schedule& schedule_;
  Device device_;
  Owned<cl_context> context_;
  Kernels kernels_;
  std::vector<Owned<cl_mem>> weights_;
  std::vector<std::string> rejections_;
};

}  // namespace foldc::runtime

#endif  // FOLDC_RUNTIME_OPENCL_PROGRAM_H_
