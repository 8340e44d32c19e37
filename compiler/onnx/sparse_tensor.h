#ifndef FOLDC_COMPILER_ONNX_SPARSE_TENSOR_H_
#define FOLDC_COMPILER_ONNX_SPARSE_TENSOR_H_

#include <string_view>

#include "compiler/onnx/tensor_proto.h"

namespace foldc {

// A SparseTensorProto of a whole-byte type, with its zeros written out.
absl::StatusOr<Tensor> ReadSparseTensor(std::string_view proto, const ProtoSource& source);

}  // namespace foldc

#endif  // FOLDC_COMPILER_ONNX_SPARSE_TENSOR_H_
