// Arrays in NumPy's .npy files, for `foldc run` and for a runner's main.cc. Errors do not name
// the file.
#ifndef FOLDC_RUNTIME_ARRAYS_ARRAY_H_
#define FOLDC_RUNTIME_ARRAYS_ARRAY_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace foldc::runtime {

struct Array {
  int dtype = 0;  // ONNX's TensorProto.DataType.
  std::vector<int64_t> shape;
  std::string bytes;  // Row-major, little-endian.
};

// NumPy's name for the type, or "ONNX type 16".
std::string TypeName(int dtype);
// 0 for a type that NumPy lacks.
size_t NpyElementBytes(int dtype);

bool IsNpy(std::string_view file);
// Reorders Fortran order and big-endian elements.
Array ParseNpy(std::string_view file);
// What precedes the elements in a file. NumPy must have the type.
std::string NpyHeader(int dtype, const std::vector<int64_t>& shape);

// Between float32 and float64, and between integer types and bool while no value changes.
void ConvertArray(Array& array, int dtype);

}  // namespace foldc::runtime

#endif  // FOLDC_RUNTIME_ARRAYS_ARRAY_H_
