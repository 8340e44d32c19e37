#ifndef FOLDC_COMPILER_ONNX_TENSOR_PROTO_H_
#define FOLDC_COMPILER_ONNX_TENSOR_PROTO_H_

#include <string>
#include <string_view>

#include "compiler/onnx/external_data.h"
#include "compiler/onnx/wire.h"
#include "compiler/tensor/tensor.h"

namespace foldc {

// What the messages being read lie in.
struct ProtoSource {
  Bytes file;
  ExternalData* external_data = nullptr;

  // `part` lies in `file`.
  Bytes Share(std::string_view part) const {
    return part.empty() ? Bytes() : file.Slice(part.data() - file.view().data(), part.size());
  }
};

struct NamedTensor {
  std::string_view name;
  Tensor tensor;
  std::string passthrough;
};

// Errors name the tensor.
absl::StatusOr<NamedTensor> ReadTensorProto(std::string_view proto, const ProtoSource& source);

// A TensorProto's fields but for the elements, and the elements.
void WriteTensorHeader(const Tensor& tensor, std::string_view name, WireWriter& out);
void WriteTensorElements(const Tensor& tensor, WireWriter& out);

}  // namespace foldc

#endif  // FOLDC_COMPILER_ONNX_TENSOR_PROTO_H_
