// A .foldc file or an ONNX model, started on a device. Everything here may throw.
#ifndef FOLDC_RUNTIME_LIBRARY_MODEL_H_
#define FOLDC_RUNTIME_LIBRARY_MODEL_H_

#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "runtime/library/compiler.h"
#include "runtime/opencl/start.h"

namespace foldc::runtime {

// Drivers' threads and handles do not survive fork. In a child that inherited them, calls would
// hang, and so would releasing them.
bool HasInheritedOpenCl();
// Throws in such a child, and otherwise notes that this process uses OpenCL.
void ClaimOpenCl();

// One plan, on the device.
struct StartedPlan {
  Plan plan;
  InputShapes shapes;  // That it was compiled for, if the model has a plan for each.
  std::shared_ptr<const Program> program;
  std::unique_ptr<Execution> spare;  // Starting makes one. Model's mutex guards it.
};

// Threads share it, each through a Caller.
class Model {
 public:
  Model(const ModelSource& source, const ModelOptions& options);

  // Its inputs and outputs leave out those that are state.
  const Description& description() const { return description_; }
  // For each of them, its number among the plan's ports.
  const std::vector<size_t>& ports() const { return ports_; }
  const std::string& device_name() const { return device_name_; }
  const std::string& note() const { return note_; }
  bool has_state() const { return has_state_; }
  bool has_plan_for_each_shape() const { return compiler_.has_value(); }

  // `shapes` matter only with a plan for each.
  std::shared_ptr<StartedPlan> PlanFor(const InputShapes& shapes);
  std::unique_ptr<Execution> ExecutionOf(StartedPlan& started);

 private:
  void OpenOnnx(const ModelSource& source, const Device& device);
  void StartOnlyPlan(ModelFile file);
  std::shared_ptr<StartedPlan> StartPlan(ModelFile& file) const;

  ModelOptions options_;
  std::string device_name_;
  Description description_;
  std::vector<size_t> ports_;
  std::string note_;
  bool has_state_ = false;

  std::mutex mutex_;
  std::optional<Compiler> compiler_;
  std::list<std::shared_ptr<StartedPlan>> plans_;  // The latest used first.
};

// Whether the program refuses the model as it is, but may take it with its inputs pinned.
bool NeedsPinning(const Description& refusals);

}  // namespace foldc::runtime

#endif  // FOLDC_RUNTIME_LIBRARY_MODEL_H_
