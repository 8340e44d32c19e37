// Reads, writes and converts elements of any numeric type, by the rules of ONNX's Cast. Tensors
// need not be aligned. Where ONNX leaves the result open (a float outside an integer's range), it
// is what x86-64 gives.
#ifndef FOLDC_COMPILER_TENSOR_ELEMENTS_H_
#define FOLDC_COMPILER_TENSOR_ELEMENTS_H_

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "compiler/tensor/tensor.h"

namespace foldc {

// Bool, integers and floats: the types that the functions here take, but for Cast.
inline bool IsNumeric(DType type) {
  return IsFloat(type) || IsInteger(type) || type == DType::kBool;
}

struct CastOptions {
  enum class Rounding : uint8_t { kUp, kDown, kNearest };
  bool saturate = true;                    // For 8-bit floats: too large gives the largest value.
  Rounding e8m0_rounding = Rounding::kUp;  // For float8e8m0.
};

// T is float, double, int64_t or uint64_t. Threads may write ranges that start at multiples of 8.
template <typename T>
void ReadElements(const Tensor& tensor, int64_t first, std::span<T> values);
template <typename T>
void WriteElements(std::span<const T> values, Tensor& tensor, int64_t first,
                   CastOptions options = {});

double ElementAsDouble(const Tensor& tensor, int64_t index);
int64_t ElementAsInt(const Tensor& tensor, int64_t index);
std::vector<double> ToDoubles(const Tensor& tensor);

// Nothing unless the tensor is numeric, not empty, and all its elements have the same bits.
std::optional<double> UniformValue(const Tensor& tensor);

Tensor TensorOfDoubles(DType type, Shape shape, std::span<const double> values);
inline Tensor MakeScalar(DType type, double value) {
  return TensorOfDoubles(type, {}, {&value, 1});
}

// The smallest and largest finite values of a type; those of 64-bit integers are rounded.
double LowestOf(DType type);
double HighestOf(DType type);

// Converts elements [begin, end) into the same positions of `to`.
void CastElements(const Tensor& from, Tensor& to, int64_t begin, int64_t end,
                  CastOptions options = {});

// Between any numeric types, from strings, and from integers to strings. The same type costs
// nothing.
absl::StatusOr<Tensor> Cast(const Tensor& tensor, DType to, CastOptions options = {});

}  // namespace foldc

#endif  // FOLDC_COMPILER_TENSOR_ELEMENTS_H_
