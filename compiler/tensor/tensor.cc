#include "compiler/tensor/tensor.h"

#include <algorithm>

#include "compiler/base/status.h"

namespace foldc {
namespace {

template <typename T>
Ints Widen(const Tensor& tensor) {
  Ints values(tensor.count());
  for (int64_t i = 0; i < std::ssize(values); ++i) values[i] = int64_t(tensor.at<T>(i));
  return values;
}

}  // namespace

absl::StatusOr<Tensor> Tensor::Allocate(DType type, Shape shape) {
  const std::optional<int64_t> count = CheckedCount(shape);
  if (!count) return Invalid("shape ", ShapeText(shape), " is negative or too large");
  if (type == DType::kString) return OfStrings(std::move(shape), std::vector<std::string>(*count));
  FOLDC_ASSIGN_OR_RETURN(Bytes bytes, Bytes::Allocate(PayloadBytes(type, *count)));
  // The bits after the last packed element are compared and saved, so they must be defined.
  if (BitsOf(type) < 8 && bytes.size() > 0) bytes.mutable_data()[bytes.size() - 1] = std::byte{0};
  return Tensor(type, std::move(shape), std::move(bytes));
}

Tensor Tensor::OfStrings(Shape shape, std::vector<std::string> strings) {
  Tensor tensor(DType::kString, std::move(shape), {});
  tensor.strings_ = std::make_shared<std::vector<std::string>>(std::move(strings));
  return tensor;
}

size_t Tensor::byte_size() const {
  if (dtype_ != DType::kString) return bytes_.size();
  size_t size = 0;
  for (const std::string& text : *strings_) size += text.size();
  return size;
}

Tensor Tensor::Aligned() const {
  const auto alignment = static_cast<uintptr_t>(std::clamp(BytesOf(dtype_), 1, 8));
  if (reinterpret_cast<uintptr_t>(bytes_.data()) % alignment == 0) return *this;
  return {dtype_, shape_, Bytes::Copy(bytes_.data(), bytes_.size())};
}

Tensor Tensor::Reshaped(Shape shape) const {
  Tensor result = *this;
  result.shape_ = std::move(shape);
  return result;
}

std::optional<Ints> Tensor::ToInts() const {
  switch (dtype_) {
    case DType::kInt64:
    case DType::kUint64:
      return Widen<int64_t>(*this);
    case DType::kInt32:
      return Widen<int32_t>(*this);
    case DType::kUint32:
      return Widen<uint32_t>(*this);
    case DType::kInt16:
      return Widen<int16_t>(*this);
    case DType::kUint16:
      return Widen<uint16_t>(*this);
    case DType::kInt8:
      return Widen<int8_t>(*this);
    case DType::kUint8:
    case DType::kBool:
      return Widen<uint8_t>(*this);
    default:
      return std::nullopt;
  }
}

bool Tensor::IsIdenticalTo(const Tensor& other) const {
  if (dtype_ != other.dtype_ || shape_ != other.shape_) return false;
  if (dtype_ == DType::kString) return *strings_ == *other.strings_;
  return bytes_.data() == other.bytes_.data() || bytes_.view() == other.bytes_.view();
}

}  // namespace foldc
