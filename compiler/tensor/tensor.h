#ifndef FOLDC_COMPILER_TENSOR_TENSOR_H_
#define FOLDC_COMPILER_TENSOR_TENSOR_H_

#include <cstring>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "compiler/base/bytes.h"
#include "compiler/tensor/dtype.h"
#include "compiler/tensor/shape.h"

namespace foldc {

// Bytes that `count` elements take in ONNX's raw layout; sub-byte types pack low bits first.
inline size_t PayloadBytes(DType type, int64_t count) {
  return ((static_cast<size_t>(count) * BitsOf(type)) + 7) / 8;
}

// A type, a shape and shared immutable elements in row-major order. Copies are cheap.
class Tensor {
 public:
  Tensor() = default;
  // `bytes` holds exactly PayloadBytes(type, Count(shape)).
  Tensor(DType type, Shape shape, Bytes bytes)
      : dtype_(type), shape_(std::move(shape)), bytes_(std::move(bytes)) {}

  // Elements are uninitialised (strings are empty): fill them through mutable_*().
  static absl::StatusOr<Tensor> Allocate(DType type, Shape shape);
  static Tensor OfStrings(Shape shape, std::vector<std::string> strings);
  template <typename T>
  static Tensor Of(Shape shape, absl::Span<const T> values) {
    return {kDTypeOf<T>, std::move(shape), Bytes::Copy(values.data(), values.size() * sizeof(T))};
  }
  template <typename T>
  static Tensor Scalar(T value) {
    return Of<T>({}, {&value, 1});
  }
  static Tensor Vector(IntSpan values) {
    return Of<int64_t>({static_cast<int64_t>(values.size())}, values);
  }

  DType dtype() const { return dtype_; }
  const Shape& shape() const { return shape_; }
  int rank() const { return static_cast<int>(shape_.size()); }
  int64_t dim(int axis) const { return shape_[axis]; }
  int64_t count() const { return Count(shape_); }
  const Bytes& bytes() const { return bytes_; }
  // What the elements take in a file; for strings, their lengths.
  size_t byte_size() const;

  // A tensor in a mapped file may lie at any address: call Aligned() before values(), or use at().
  template <typename T>
  std::span<const T> values() const {
    return {reinterpret_cast<const T*>(bytes_.data()), bytes_.size() / sizeof(T)};
  }
  template <typename T>
  T at(int64_t index) const {
    T value;
    std::memcpy(&value, bytes_.data() + (index * sizeof(T)), sizeof(T));
    return value;
  }
  const std::vector<std::string>& strings() const { return *strings_; }

  std::byte* mutable_bytes() { return bytes_.mutable_data(); }
  template <typename T>
  std::span<T> mutable_values() {
    return {reinterpret_cast<T*>(bytes_.mutable_data()), bytes_.size() / sizeof(T)};
  }
  std::vector<std::string>& mutable_strings() { return *strings_; }

  // This tensor, or a copy if its elements are not aligned.
  Tensor Aligned() const;
  // Shares the elements. The count must stay the same.
  Tensor Reshaped(Shape shape) const;

  // The elements of a bool or whole-byte integer tensor; nothing for other types.
  std::optional<Ints> ToInts() const;

  // Same type, shape and bits.
  bool IsIdenticalTo(const Tensor& other) const;

 private:
  DType dtype_ = DType::kUndefined;
  Shape shape_;
  Bytes bytes_;
  std::shared_ptr<std::vector<std::string>> strings_;
};

}  // namespace foldc

#endif  // FOLDC_COMPILER_TENSOR_TENSOR_H_
