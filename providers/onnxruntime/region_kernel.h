#ifndef FOLDC_PROVIDERS_ONNXRUNTIME_REGION_KERNEL_H_
#define FOLDC_PROVIDERS_ONNXRUNTIME_REGION_KERNEL_H_

#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "providers/onnxruntime/region_model.h"
#include "runtime/library/caller.h"

namespace foldc::provider {

// Runs the node that stands for a region, on host tensors, from any number of threads. Inputs that
// have initializers are compiled as constants; a call that overrides some gets a variant in which
// those are inputs.
class RegionKernel : public OrtNodeComputeInfo {
 public:
  RegionKernel(Ort::ConstGraph region, Ort::ConstNode fused, runtime::ModelOptions options);

  const std::string& note() const { return note_; }

 private:
  struct Variant {
    std::shared_ptr<runtime::Model> model;
    std::vector<size_t> input_positions;  // For each of the model's inputs, among the node's.
    std::vector<std::unique_ptr<runtime::Caller>> idle;
  };

  size_t PositionOf(const std::string& input) const;
  Variant Open(const runtime::ModelSource& source) const;
  Variant& VariantFor(Ort::KernelContext context);
  std::unique_ptr<runtime::Caller> TakeCaller(Variant& variant);
  void Run(Ort::KernelContext context);

  RegionModel region_;
  runtime::ModelOptions options_;
  std::map<std::string, size_t> positions_;  // Of the node's inputs.
  std::string note_;
  std::mutex mutex_;
  std::map<std::vector<bool>, Variant> variants_;  // By which defaults are overridden.
};

}  // namespace foldc::provider

#endif  // FOLDC_PROVIDERS_ONNXRUNTIME_REGION_KERNEL_H_
