#include "providers/onnxruntime/region_kernel.h"

#include <algorithm>

#include "providers/onnxruntime/attempt.h"
#include "providers/onnxruntime/region_model.h"

namespace foldc::provider {

RegionKernel::RegionKernel(Ort::ConstGraph region, Ort::ConstNode fused,
                           const runtime::ModelOptions& options)
    : OrtNodeComputeInfo{.ort_version_supported = ORT_API_VERSION},
      model_(std::make_shared<runtime::Model>(
          RegionModel(region, region.GetNodes(), fused.GetOutputs()).source(), options)) {
  const std::vector<Ort::ConstValueInfo> inputs = fused.GetInputs();
  for (const runtime::DescribedPort& port : model_->description().inputs) {
    const auto found = std::ranges::find(inputs, port.name, &Ort::ConstValueInfo::GetName);
    if (found == inputs.end()) throw runtime::Error("the fused node lacks input " + port.name);
    input_positions_.push_back(found - inputs.begin());
  }
  CreateState = [](OrtNodeComputeInfo*, OrtNodeComputeContext*, void** state) -> OrtStatus* {
    *state = nullptr;
    return nullptr;
  };
  Compute = [](OrtNodeComputeInfo* self, void*, OrtKernelContext* context) {
    return Attempt([&] { static_cast<RegionKernel*>(self)->Run(Ort::KernelContext(context)); });
  };
  ReleaseState = [](OrtNodeComputeInfo*, void*) {};
}

std::unique_ptr<runtime::Caller> RegionKernel::TakeCaller() {
  runtime::ClaimOpenCl();
  const std::lock_guard lock(mutex_);
  if (idle_.empty()) return std::make_unique<runtime::Caller>(model_);
  std::unique_ptr<runtime::Caller> caller = std::move(idle_.back());
  idle_.pop_back();
  return caller;
}

void RegionKernel::Run(Ort::KernelContext context) {
  std::vector<std::vector<int64_t>> shapes(input_positions_.size());
  std::vector<foldcrt_tensor> inputs;
  for (size_t i = 0; i < shapes.size(); ++i) {
    const Ort::ConstValue value = context.GetInput(input_positions_[i]);
    const Ort::TensorTypeAndShapeInfo type = value.GetTensorTypeAndShapeInfo();
    shapes[i] = type.GetShape();
    inputs.push_back({value.GetTensorRawData(), value.GetTensorSizeInBytes(), shapes[i].data(),
                      static_cast<int32_t>(shapes[i].size()), type.GetElementType()});
  }
  std::vector<foldcrt_tensor> outputs(model_->description().outputs.size());
  std::unique_ptr<runtime::Caller> caller = TakeCaller();
  caller->Run(inputs.data(), outputs.data());
  std::vector<void*> destinations;
  for (size_t i = 0; i < outputs.size(); ++i) {
    Ort::UnownedValue value = context.GetOutput(i, outputs[i].shape, outputs[i].rank);
    if (value.GetTensorSizeInBytes() != outputs[i].bytes) {
      throw runtime::Error("foldc and ONNX Runtime differ on the type of \"" +
                           model_->description().outputs[i].name + "\"");
    }
    destinations.push_back(value.GetTensorMutableRawData());
  }
  caller->Read(destinations.data());
  const std::lock_guard lock(mutex_);
  idle_.push_back(std::move(caller));
}

}  // namespace foldc::provider
