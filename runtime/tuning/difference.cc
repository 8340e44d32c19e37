#include "runtime/tuning/difference.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>

namespace foldc::runtime {
namespace {

template <typename Number>
double Widened(Number number) {
  return static_cast<double>(number);
}

double FromHalf(uint16_t bits) {
  const int exponent = bits >> 10 & 31;
  const int fraction = bits & 1023;
  double value = std::ldexp(fraction + (exponent == 0 ? 0 : 1024), std::max(exponent, 1) - 25);
  if (exponent == 31) value = fraction == 0 ? HUGE_VAL : std::nan("");
  return bits >> 15 != 0 ? -value : value;
}

double FromBfloat(uint16_t bits) {
  const uint32_t wide = uint32_t{bits} << 16;
  float value = 0;
  std::memcpy(&value, &wide, sizeof(value));
  return value;
}

template <typename Stored>
double ErrorAs(std::string_view got, std::string_view reference,
               double (*widen)(Stored) = Widened<Stored>) {
  constexpr double kNegligible = 1e-6;
  const auto element = [&](std::string_view bytes, size_t at) {
    Stored stored;
    std::memcpy(&stored, &bytes[at], sizeof(stored));
    return widen(stored);
  };
  double error = 0;
  double norm = 0;
  double greatest = 0;
  for (size_t at = 0; at < got.size(); at += sizeof(Stored)) {
    const double actual = element(got, at);
    const double wanted = element(reference, at);
    if (!std::isfinite(actual) || !std::isfinite(wanted)) {
      if (actual == wanted || (std::isnan(actual) && std::isnan(wanted))) continue;
      return HUGE_VAL;
    }
    error += (actual - wanted) * (actual - wanted);
    norm += wanted * wanted;
    greatest = std::max(greatest, std::abs(actual - wanted));
  }
  return greatest <= kNegligible ? 0 : std::sqrt(error / norm);
}

}  // namespace

double RelativeError(int dtype, std::string_view got, std::string_view reference) {
  enum : uint8_t { kFloat = 1, kUint8 = 2, kInt8 = 3, kHalf = 10, kDouble = 11, kBfloat = 16 };
  if (got.size() != reference.size()) return HUGE_VAL;
  switch (dtype) {
    case kFloat:
      return ErrorAs<float>(got, reference);
    case kUint8:
      return ErrorAs<uint8_t>(got, reference);
    case kInt8:
      return ErrorAs<int8_t>(got, reference);
    case kHalf:
      return ErrorAs(got, reference, FromHalf);
    case kDouble:
      return ErrorAs<double>(got, reference);
    case kBfloat:
      return ErrorAs(got, reference, FromBfloat);
    default:
      return got == reference ? 0 : HUGE_VAL;
  }
}

}  // namespace foldc::runtime
