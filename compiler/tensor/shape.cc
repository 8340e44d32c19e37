#include "compiler/tensor/shape.h"

#include <algorithm>

#include "absl/strings/str_join.h"
#include "compiler/base/status.h"

namespace foldc {

int64_t Count(IntSpan shape) {
  int64_t count = 1;
  for (const int64_t size : shape) count *= size;
  return count;
}

std::optional<int64_t> CheckedCount(IntSpan shape) {
  // Leaves room to count the bits of the widest type.
  constexpr int64_t kMaxCount = (int64_t{1} << 56) - 1;
  int64_t product = 1;
  for (const int64_t size : shape) {
    if (size < 0 || size > kMaxCount / product) return std::nullopt;
    product *= std::max<int64_t>(size, 1);
  }
  return Count(shape);
}

Ints DenseStrides(IntSpan shape) {
  Ints strides(shape.size(), 1);
  for (size_t i = shape.size(); i > 1; --i) strides[i - 2] = strides[i - 1] * shape[i - 1];
  return strides;
}

absl::StatusOr<Shape> Broadcast(IntSpan a, IntSpan b) {
  const IntSpan longer = a.size() < b.size() ? b : a;
  const IntSpan shorter = a.size() < b.size() ? a : b;
  Shape result(longer.begin(), longer.end());
  for (size_t i = 0; i < shorter.size(); ++i) {
    int64_t& size = result[longer.size() - shorter.size() + i];
    if (size == 1) size = shorter[i];
    if (shorter[i] != 1 && shorter[i] != size) {
      return Invalid("shapes ", ShapeText(a), " and ", ShapeText(b), " do not broadcast");
    }
  }
  return result;
}

absl::StatusOr<int> NormalizeAxis(int64_t axis, int64_t rank) {
  if (axis < -rank || axis >= rank) {
    return Invalid("axis ", axis, " is outside [", -rank, ", ", rank, ")");
  }
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

std::string ShapeText(IntSpan shape) { return absl::StrCat("[", absl::StrJoin(shape, ","), "]"); }

}  // namespace foldc
