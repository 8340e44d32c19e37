#ifndef FOLDC_PROVIDERS_ONNXRUNTIME_ATTEMPT_H_
#define FOLDC_PROVIDERS_ONNXRUNTIME_ATTEMPT_H_

#include <onnxruntime_cxx_api.h>

#include "runtime/library/compiler.h"

namespace foldc::provider {

// No exception may reach ONNX Runtime.
template <typename Work>
OrtStatus* Attempt(const Work& work) noexcept {
  try {
    work();
    return nullptr;
  } catch (const runtime::InvalidArgument& error) {
    return Ort::GetApi().CreateStatus(ORT_INVALID_ARGUMENT, error.what());
  } catch (const std::exception& error) {
    return Ort::GetApi().CreateStatus(ORT_FAIL, error.what());
  }
}

}  // namespace foldc::provider

#endif  // FOLDC_PROVIDERS_ONNXRUNTIME_ATTEMPT_H_
