#include "compiler/ops/sizes.h"

#include <algorithm>

#include "compiler/base/status.h"

namespace foldc {

bool AreNumbers(DimSpan dims) { return std::ranges::all_of(dims, &Dim::is_number); }

Shape FixedShape(DimSpan dims) {
  Shape shape;
  for (const Dim& size : dims) shape.push_back(size.Fixed());
  return shape;
}

bool MayEqual(DimSpan a, DimSpan b) {
  return std::ranges::equal(a, b, [](const Dim& x, const Dim& y) { return MayEqual(x, y); });
}

Dim IsLess(const Dim& a, const Dim& b) {
  if (a.is_number() && b.is_number()) return a.number() < b.number() ? 1 : 0;
  if ((b - a).SurelyAtLeast(1)) return 1;
  return (a - b).SurelyAtLeast(0) ? 0 : Dim::Min(Dim::Max(b - a, 0), 1);
}

absl::StatusOr<Dims> BroadcastShapes(DimSpan a, DimSpan b) {
  const DimSpan longer = a.size() < b.size() ? b : a;
  const DimSpan shorter = a.size() < b.size() ? a : b;
  Dims result(longer.begin(), longer.end());
  for (size_t i = 0; i < shorter.size(); ++i) {
    Dim& size = result[result.size() - shorter.size() + i];
    const std::optional<Dim> joint = Dim::Broadcast(size, shorter[i]);
    if (!joint) return Invalid("shapes ", ShapeText(a), " and ", ShapeText(b), " do not broadcast");
    size = *joint;
  }
  return result;
}

}  // namespace foldc
