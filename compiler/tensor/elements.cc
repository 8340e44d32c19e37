#include "compiler/tensor/elements.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <limits>
#include <string>
#include <type_traits>

#include "absl/strings/numbers.h"
#include "compiler/base/status.h"
#include "compiler/tensor/small_floats.h"

namespace foldc {
namespace {

// static_cast, but defined for floats outside an integer's range.
template <typename To, typename From>
To Convert(From value) {
  if constexpr (std::is_integral_v<To> && std::is_floating_point_v<From>) {
    if constexpr (std::is_same_v<To, uint64_t>) {
      if (value >= From{0x1p63} && value < From{0x1p64}) return static_cast<To>(value);
    }
    using Wide =
        std::conditional_t<sizeof(To) == 8 || std::is_same_v<To, uint32_t>, int64_t, int32_t>;
    constexpr Wide kLowest = std::numeric_limits<Wide>::min();
    const bool fits = value >= static_cast<From>(kLowest) && value < -static_cast<From>(kLowest);
    return static_cast<To>(fits ? static_cast<Wide>(value) : kLowest);
  } else {
    return static_cast<To>(value);
  }
}

// Calls `visit` with a value of the C++ type that stores `type`. False if there is none.
template <typename Visit>
bool VisitNative(DType type, Visit visit) {
  const auto as = [&](auto sample) {
    if (kDTypeOf<decltype(sample)> != type) return false;
    visit(sample);
    return true;
  };
  return as(float{}) || as(int64_t{}) || as(int32_t{}) || as(uint8_t{}) || as(int8_t{}) ||
         as(double{}) || as(int16_t{}) || as(uint16_t{}) || as(uint32_t{}) || as(uint64_t{});
}

// For types of at most 16 bits.
uint32_t LoadBits(const std::byte* data, int bits, int64_t index) {
  if (bits == 16) {
    uint16_t value = 0;
    std::memcpy(&value, data + (index * 2), 2);
    return value;
  }
  return (std::to_integer<uint32_t>(data[index * bits / 8]) >> (index * bits % 8)) &
         ((1U << bits) - 1);
}

void StoreBits(std::byte* data, int bits, int64_t index, uint32_t code) {
  if (bits == 16) {
    const auto value = static_cast<uint16_t>(code);
    std::memcpy(data + (index * 2), &value, 2);
    return;
  }
  const int64_t shift = index * bits % 8;
  const uint32_t mask = ((1U << bits) - 1) << shift;
  std::byte& target = data[index * bits / 8];
  target = static_cast<std::byte>((std::to_integer<uint32_t>(target) & ~mask) |
                                  ((code << shift) & mask));
}

template <typename T>
void CastThrough(const Tensor& from, Tensor& to, int64_t begin, int64_t end, CastOptions options) {
  std::array<T, 1024> block;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  for (int64_t first = begin; first < end; first += std::ssize(block)) {
    const std::span<T> values(block.data(), std::min(std::ssize(block), end - first));
    ReadElements(from, first, values);
    WriteElements<T>(values, to, first, options);
  }
}

absl::Status ParseStrings(const Tensor& from, Tensor& to, CastOptions options) {
  const bool integral = IsInteger(to.dtype());
  for (int64_t i = 0; i < std::ssize(from.strings()); ++i) {
    const std::string& text = from.strings()[i];
    int64_t whole = 0;
    uint64_t large = 0;
    double real = 0;
    if (integral && absl::SimpleAtoi(text, &whole)) {
      WriteElements<int64_t>({&whole, 1}, to, i);
    } else if (integral && absl::SimpleAtoi(text, &large)) {
      WriteElements<uint64_t>({&large, 1}, to, i);
    } else if (!integral && to.dtype() != DType::kBool && absl::SimpleAtod(text, &real)) {
      WriteElements<double>({&real, 1}, to, i, options);
    } else {
      return Declined("ONNX does not say what ", Quoted(text), " is as ", to.dtype());
    }
  }
  return absl::OkStatus();
}

void PrintIntegers(const Tensor& from, Tensor& to) {
  for (int64_t i = 0; i < std::ssize(to.strings()); ++i) {
    const int64_t value = ElementAsInt(from, i);
    to.mutable_strings()[i] = from.dtype() == DType::kUint64
                                  ? absl::StrCat(static_cast<uint64_t>(value))
                                  : absl::StrCat(value);
  }
}

}  // namespace

template <typename T>
void ReadElements(const Tensor& tensor, int64_t first, std::span<T> values) {
  const DType type = tensor.dtype();
  const std::byte* data = tensor.bytes().data();
  const int64_t count = std::ssize(values);
  const auto read_native = [&](auto stored) {
    for (int64_t i = 0; i < count; ++i) {
      std::memcpy(&stored, data + ((first + i) * sizeof(stored)), sizeof(stored));
      values[i] = Convert<T>(stored);
    }
  };
  if (VisitNative(type, read_native)) return;
  const int bits = BitsOf(type);
  const bool is_float = IsFloat(type);
  const int sign = IsSignedInteger(type) ? 1 << (bits - 1) : 0;
  for (int64_t i = 0; i < count; ++i) {
    const uint32_t code = LoadBits(data, bits, first + i);
    if (is_float) {
      values[i] = Convert<T>(DecodeSmallFloat(type, code));
    } else if (type == DType::kBool) {
      values[i] = code != 0 ? 1 : 0;
    } else {
      values[i] = static_cast<T>((static_cast<int>(code) ^ sign) - sign);
    }
  }
}

template <typename T>
void WriteElements(std::span<const T> values, Tensor& tensor, int64_t first, CastOptions options) {
  const DType type = tensor.dtype();
  std::byte* data = tensor.mutable_bytes();
  const int64_t count = std::ssize(values);
  const auto write_native = [&](auto stored) {
    for (int64_t i = 0; i < count; ++i) {
      stored = Convert<decltype(stored)>(values[i]);
      std::memcpy(data + ((first + i) * sizeof(stored)), &stored, sizeof(stored));
    }
  };
  if (VisitNative(type, write_native)) return;
  if (type == DType::kBool) {
    for (int64_t i = 0; i < count; ++i) data[first + i] = static_cast<std::byte>(values[i] != 0);
    return;
  }
  const int bits = BitsOf(type);
  const bool is_float = IsFloat(type);
  for (int64_t i = 0; i < count; ++i) {
    uint32_t code = 0;
    if (is_float) {
      code = EncodeSmallFloat(type, static_cast<double>(values[i]), options);
    } else if constexpr (std::is_floating_point_v<T>) {
      code = Convert<uint32_t>(std::nearbyint(values[i]));  // Packed integers round.
    } else {
      code = static_cast<uint32_t>(values[i]);
    }
    StoreBits(data, bits, first + i, code);
  }
}

template void ReadElements(const Tensor&, int64_t, std::span<float>);
template void ReadElements(const Tensor&, int64_t, std::span<double>);
template void ReadElements(const Tensor&, int64_t, std::span<int64_t>);
template void ReadElements(const Tensor&, int64_t, std::span<uint64_t>);
template void WriteElements(std::span<const float>, Tensor&, int64_t, CastOptions);
template void WriteElements(std::span<const double>, Tensor&, int64_t, CastOptions);
template void WriteElements(std::span<const int64_t>, Tensor&, int64_t, CastOptions);
template void WriteElements(std::span<const uint64_t>, Tensor&, int64_t, CastOptions);

double ElementAsDouble(const Tensor& tensor, int64_t index) {
  double value = 0;
  ReadElements<double>(tensor, index, {&value, 1});
  return value;
}

int64_t ElementAsInt(const Tensor& tensor, int64_t index) {
  int64_t value = 0;
  ReadElements<int64_t>(tensor, index, {&value, 1});
  return value;
}

std::vector<double> ToDoubles(const Tensor& tensor) {
  std::vector<double> values(tensor.count());
  ReadElements<double>(tensor, 0, values);
  return values;
}

std::optional<double> UniformValue(const Tensor& tensor) {
  const int64_t count = tensor.count();
  if (!IsNumeric(tensor.dtype()) || count == 0) return std::nullopt;
  const std::byte* data = tensor.bytes().data();
  if (const int width = BytesOf(tensor.dtype()); width > 0) {
    if (std::memcmp(data, data + width, (count - 1) * width) != 0) return std::nullopt;
  } else {
    const int bits = BitsOf(tensor.dtype());
    for (int64_t i = 1; i < count; ++i) {
      if (LoadBits(data, bits, i) != LoadBits(data, bits, 0)) return std::nullopt;
    }
  }
  return ElementAsDouble(tensor, 0);
}

Tensor TensorOfDoubles(DType type, Shape shape, std::span<const double> values) {
  Tensor tensor = Tensor::Allocate(type, std::move(shape)).value();
  WriteElements(values, tensor, 0);
  return tensor;
}

double HighestOf(DType type) {
  if (type == DType::kFloat32) return std::numeric_limits<float>::max();
  if (type == DType::kFloat64) return std::numeric_limits<double>::max();
  if (IsFloat(type)) return DecodeSmallFloat(type, HighestSmallFloat(type));
  if (type == DType::kBool) return 1;
  return std::ldexp(1.0, BitsOf(type) - (IsSignedInteger(type) ? 1 : 0)) - 1;
}

double LowestOf(DType type) {
  if (type == DType::kFloat8E8M0) return DecodeSmallFloat(type, 0);
  if (IsFloat(type)) return -HighestOf(type);
  return IsSignedInteger(type) ? -std::ldexp(1.0, BitsOf(type) - 1) : 0;
}

void CastElements(const Tensor& from, Tensor& to, int64_t begin, int64_t end, CastOptions options) {
  if (from.dtype() == DType::kFloat64) {
    CastThrough<double>(from, to, begin, end, options);
  } else if (IsFloat(from.dtype())) {
    CastThrough<float>(from, to, begin, end, options);
  } else if (from.dtype() == DType::kUint64) {
    CastThrough<uint64_t>(from, to, begin, end, options);
  } else {
    CastThrough<int64_t>(from, to, begin, end, options);
  }
}

absl::StatusOr<Tensor> Cast(const Tensor& tensor, DType to, CastOptions options) {
  const DType from = tensor.dtype();
  if (from == to) return tensor;
  const bool parses = from == DType::kString && IsNumeric(to);
  const bool prints = to == DType::kString && IsInteger(from);
  if (!parses && !prints && !(IsNumeric(from) && IsNumeric(to))) {
    return Declined("ONNX does not fix the result of a cast from ", from, " to ", to);
  }
  FOLDC_ASSIGN_OR_RETURN(Tensor result, Tensor::Allocate(to, tensor.shape()));
  if (parses) {
    FOLDC_RETURN_IF_ERROR(ParseStrings(tensor, result, options));
  } else if (prints) {
    PrintIntegers(tensor, result);
  } else {
    CastElements(tensor, result, 0, tensor.count(), options);
  }
  return result;
}

}  // namespace foldc
