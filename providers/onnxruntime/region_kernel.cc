#include "providers/onnxruntime/region_kernel.h"

#include "providers/onnxruntime/attempt.h"

namespace foldc::provider {

RegionKernel::RegionKernel(Ort::ConstGraph region, Ort::ConstNode fused,
                           runtime::ModelOptions options)
    : OrtNodeComputeInfo{.ort_version_supported = ORT_API_VERSION},
      region_(region, region.GetNodes(), fused.GetOutputs()),
      options_(std::move(options)) {
  const std::vector<Ort::ConstValueInfo> inputs = fused.GetInputs();
  for (size_t i = 0; i < inputs.size(); ++i) positions_[inputs[i].GetName()] = i;
  Variant usual = Open(region_.SourceAtDefaults());
  note_ = usual.model->note();
  variants_.emplace(std::vector<bool>(region_.defaults().size()), std::move(usual));
  if (!region_.defaults().empty()) region_.KeepWeights();
  CreateState = [](OrtNodeComputeInfo*, OrtNodeComputeContext*, void** state) -> OrtStatus* {
    *state = nullptr;
    return nullptr;
  };
  Compute = [](OrtNodeComputeInfo* self, void*, OrtKernelContext* context) {
    return Attempt([&] { static_cast<RegionKernel*>(self)->Run(Ort::KernelContext(context)); });
  };
  ReleaseState = [](OrtNodeComputeInfo*, void*) {};
}

size_t RegionKernel::PositionOf(const std::string& input) const {
  const auto found = positions_.find(input);
  if (found == positions_.end()) throw runtime::Error("the fused node lacks input " + input);
  return found->second;
}

RegionKernel::Variant RegionKernel::Open(const runtime::ModelSource& source) const {
  Variant variant{std::make_shared<runtime::Model>(source, options_)};
  for (const runtime::DescribedPort& port : variant.model->description().inputs) {
    variant.input_positions.push_back(PositionOf(port.name));
  }
  return variant;
}

RegionKernel::Variant& RegionKernel::VariantFor(Ort::KernelContext context) {
  std::vector<bool> overridden;
  std::vector<Ort::ConstValue> constants;
  for (const DefaultInput& input : region_.defaults()) {
    const Ort::ConstValue given = context.GetInput(PositionOf(input.name));
    overridden.push_back(!input.IsAtDefault(given));
    constants.push_back(overridden.back() ? Ort::ConstValue(nullptr) : given);
  }
  const std::lock_guard lock(mutex_);
  if (const auto found = variants_.find(overridden); found != variants_.end()) return found->second;
  return variants_.emplace(overridden, Open(region_.SourceWith(constants))).first->second;
}

std::unique_ptr<runtime::Caller> RegionKernel::TakeCaller(Variant& variant) {
  const std::lock_guard lock(mutex_);
  if (variant.idle.empty()) return std::make_unique<runtime::Caller>(variant.model);
  std::unique_ptr<runtime::Caller> caller = std::move(variant.idle.back());
  variant.idle.pop_back();
  return caller;
}

void RegionKernel::Run(Ort::KernelContext context) {
  runtime::ClaimOpenCl();
  Variant& variant = VariantFor(context);
  std::vector<std::vector<int64_t>> shapes(variant.input_positions.size());
  std::vector<foldcrt_tensor> inputs;
  for (size_t i = 0; i < shapes.size(); ++i) {
    const Ort::ConstValue value = context.GetInput(variant.input_positions[i]);
    const Ort::TensorTypeAndShapeInfo type = value.GetTensorTypeAndShapeInfo();
    shapes[i] = type.GetShape();
    inputs.push_back({value.GetTensorRawData(), value.GetTensorSizeInBytes(), shapes[i].data(),
                      static_cast<int32_t>(shapes[i].size()), type.GetElementType()});
  }
  std::vector<foldcrt_tensor> outputs(variant.model->description().outputs.size());
  std::unique_ptr<runtime::Caller> caller = TakeCaller(variant);
  caller->Run(inputs.data(), outputs.data());
  std::vector<void*> destinations;
  for (size_t i = 0; i < outputs.size(); ++i) {
    Ort::UnownedValue value = context.GetOutput(i, outputs[i].shape, outputs[i].rank);
    if (value.GetTensorSizeInBytes() != outputs[i].bytes) {
      throw runtime::Error("foldc and ONNX Runtime differ on the type of \"" +
                           variant.model->description().outputs[i].name + "\"");
    }
    destinations.push_back(value.GetTensorMutableRawData());
  }
  caller->Read(destinations.data());
  const std::lock_guard lock(mutex_);
  variant.idle.push_back(std::move(caller));
}

}  // namespace foldc::provider
