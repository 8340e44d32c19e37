#include "codegen/print/memory_access.h"

#include <numeric>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "codegen/ir/index.h"
#include "codegen/ir/value.h"
#include "codegen/transform/layout.h"

namespace foldc {
namespace {

std::string TypeName(std::string_view scalar, int width) {
  return width == 1 ? std::string(scalar) : absl::StrCat(scalar, width);
}

std::string Component(std::string_view vector, int width, int lane) {
  return width == 1 ? std::string(vector) : absl::StrFormat("%s.s%x", vector, lane);
}

}  // namespace

bool HoldsHalves(const Field& field) {
  return field.dtype == DType::kFloat16 || field.narrowing == Narrowing::kHalf;
}

std::string VectorType(const Field& field, int width) {
  if (HoldsHalves(field)) return width == 1 ? "ushort" : TypeName("uint", width / 2);
  return TypeName(field.dtype == DType::kBFloat16 ? "ushort" : ClType(field.dtype), width);
}

std::string ElementOf(const Field& field, std::string_view vector, int width, int lane) {
  if (HoldsHalves(field)) {
    return absl::StrCat(lane % 2 == 0 ? "low_half(" : "high_half(",
                        Component(vector, (width + 1) / 2, lane / 2), ")");
  }
  const std::string element = Component(vector, width, lane);
  return field.dtype == DType::kBFloat16 ? absl::StrCat("from_bfloat(", element, ")") : element;
}

std::string VectorOf(const Field& field, absl::Span<const std::string> elements) {
  std::vector<std::string> parts;
  for (size_t i = 0; i < elements.size(); ++i) {
    if (HoldsHalves(field)) {
      if (i % 2 == 1) continue;
      // A narrowed float saturates, so that a mask of -3e38 stays finite.
      parts.push_back(
          absl::StrCat(field.narrowing == Narrowing::kHalf ? "narrow_halves(" : "halves(",
                       elements[i], ", ", elements.size() > 1 ? elements[i + 1] : "0", ")"));
    } else if (field.dtype == DType::kBFloat16 || field.narrowing == Narrowing::kTf32) {
      parts.push_back(absl::StrCat(
          field.dtype == DType::kBFloat16 ? "to_bfloat(" : "round_to_tf32(", elements[i], ")"));
    } else {
      parts.push_back(elements[i]);
    }
  }
  return absl::StrCat("(", VectorType(field, static_cast<int>(elements.size())), ")(",
                      absl::StrJoin(parts, ", "), ")");
}

int RunWidth(const Field& field, Expr address, int available, int max_bytes) {
  constexpr int kMaxComponents = 16;
  const int64_t alignment = std::gcd(CommonFactor(address), ConstantTerm(address));
  int width = 1;
  while (width * 2 <= std::min(available, kMaxComponents) && alignment % (width * 2) == 0 &&
         width * 2 * field.element_bytes() <= max_bytes && field.element_bytes() <= 8) {
    width *= 2;
  }
  return width;
}

runtime::Allocation ImageAllocation(const Field& image) {
  using Kind = runtime::Allocation::Kind;
  const auto [width, height] = ImageSizeOf(image);
  const Kind of_floats = image.is_constant() ? Kind::kFloatWeightImage : Kind::kFloatImage;
  const Kind of_halves = image.is_constant() ? Kind::kHalfWeightImage : Kind::kHalfImage;
  return {.kind = HoldsHalves(image) ? of_halves : of_floats,
          .bytes = static_cast<uint64_t>(width * height * kTexelChannels * image.element_bytes()),
          .width = static_cast<uint32_t>(width),
          .height = static_cast<uint32_t>(height)};
}

std::string ImageMacro(int number, std::string_view use) {
  return absl::StrCat("IMAGE", number, "(", use, ")");
}

}  // namespace foldc
