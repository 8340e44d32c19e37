#ifndef FOLDC_RUNTIME_LIBRARY_CALLER_H_
#define FOLDC_RUNTIME_LIBRARY_CALLER_H_

#include <memory>
#include <vector>

#include "runtime/library/foldc/runtime.h"
#include "runtime/library/model.h"

namespace foldc::runtime {

// Checks and makes one thread's calls of a Model. The methods are those of foldc/runtime.h.
class Caller {
 public:
  explicit Caller(std::shared_ptr<Model> model);

  void Run(const foldcrt_tensor* inputs, foldcrt_tensor* outputs);
  void Read(void* const* destinations);
  void SetSeed(uint64_t seed) { seed_ = seed; }
  // For its state. Throws if the model has none.
  Execution& Stateful();
  // On the device. A model that is compiled for each shape has none before a call.
  uint64_t weight_bytes() const;
  uint64_t own_bytes() const { return execution_ ? execution_->device_bytes() : 0; }

 private:
  void Use(std::shared_ptr<StartedPlan> started);
  void UsePlanFor(const foldcrt_tensor* inputs);
  void SetInputs(const foldcrt_tensor* inputs);

  std::shared_ptr<Model> model_;
  std::shared_ptr<StartedPlan> started_;
  std::unique_ptr<Execution> execution_;
  std::optional<uint64_t> seed_;  // Of the next call.
  bool has_results_ = false;
  // For each of the plan's inputs or outputs, kept so that a call allocates nothing.
  std::vector<Dims> shapes_;
  std::vector<const void*> sources_;
  std::vector<void*> destinations_;
};

}  // namespace foldc::runtime

#endif  // FOLDC_RUNTIME_LIBRARY_CALLER_H_
