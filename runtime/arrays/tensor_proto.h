// ONNX's TensorProto without Protocol Buffers, for a runner's main.cc.
#ifndef FOLDC_RUNTIME_ARRAYS_TENSOR_PROTO_H_
#define FOLDC_RUNTIME_ARRAYS_TENSOR_PROTO_H_

#include "runtime/arrays/array.h"

namespace foldc::runtime {

// For numbers that are stored in the message itself. The caller checks that they fill the shape.
Array ParseTensorProto(std::string_view message);

// What precedes the elements in a message.
std::string TensorProtoHeader(const Array& array);

}  // namespace foldc::runtime

#endif  // FOLDC_RUNTIME_ARRAYS_TENSOR_PROTO_H_
