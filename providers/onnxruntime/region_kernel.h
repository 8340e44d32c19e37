#ifndef FOLDC_PROVIDERS_ONNXRUNTIME_REGION_KERNEL_H_
#define FOLDC_PROVIDERS_ONNXRUNTIME_REGION_KERNEL_H_

#include <onnxruntime_cxx_api.h>

#include <memory>
#include <mutex>
#include <vector>

#include "runtime/library/caller.h"

namespace foldc::provider {

// Runs the node that stands for a region, on host tensors, from any number of threads.
class RegionKernel : public OrtNodeComputeInfo {
 public:
  RegionKernel(Ort::ConstGraph region, Ort::ConstNode fused, const runtime::ModelOptions& options);

  const std::string& note() const { return model_->note(); }

 private:
  void Run(Ort::KernelContext context);
  std::unique_ptr<runtime::Caller> TakeCaller();

  std::shared_ptr<runtime::Model> model_;
  std::vector<size_t> input_positions_;  // For each of the model's inputs, among the node's.
  std::mutex mutex_;
  std::vector<std::unique_ptr<runtime::Caller>> idle_;
};

}  // namespace foldc::provider

#endif  // FOLDC_PROVIDERS_ONNXRUNTIME_REGION_KERNEL_H_
