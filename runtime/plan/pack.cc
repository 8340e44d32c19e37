#include "runtime/plan/pack.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <vector>

#include "runtime/base/error.h"

namespace foldc::runtime {
namespace {

using Axes = std::vector<Pack::Axis>;  // Here their strides count bytes.

template <typename Word>
Word SameBits(Word bits) {
  return bits;
}

template <typename To, typename From>
To BitCast(From from) {
  To to;
  std::memcpy(&to, &from, sizeof(to));
  return to;
}

uint16_t FloatToHalf(uint32_t bits) {
  const uint32_t magnitude = bits & 0x7fffffffU;
  uint32_t result = 0;
  if (magnitude >= 0x7f800000U) {
    result = magnitude == 0x7f800000U ? 0x7c00U : 0x7e00U;
  } else if (magnitude < 0x38800000U) {
    // The last place of 0.5 is a subnormal half's, so the addition rounds.
    result = BitCast<uint32_t>(BitCast<float>(magnitude) + 0.5F) - 0x3f000000U;
  } else {
    result = std::min((magnitude - 0x38000000U + 0xfffU + (magnitude >> 13 & 1)) >> 13, 0x7bffU);
  }
  return static_cast<uint16_t>((bits >> 16 & 0x8000U) | result);
}

uint32_t FloatToTf32(uint32_t bits) {
  constexpr uint32_t kKept = 0xffffe000U;
  const uint32_t magnitude = bits & 0x7fffffffU;
  if (magnitude > 0x7f800000U) return 0x7fc00000U;
  // The largest floats must not round up to infinity.
  return (magnitude >= 0x7f7ff000U ? bits : bits + 0x1000U) & kKept;
}

template <typename From, typename To, To (*kConvert)(From)>
void CopyRow(const Pack::Axis row, const char* source, char* target) {
  for (int64_t i = 0; i < row.size; ++i) {
    From from;
    std::memcpy(&from, source + i * row.source_stride, sizeof(from));
    const To to = kConvert(from);
    std::memcpy(target + i * row.target_stride, &to, sizeof(to));
  }
}

struct RowCopier {
  void (*copy)(Pack::Axis, const char*, char*);
  int64_t target_bytes;
};

RowCopier CopierOf(const Pack& pack) {
  switch (pack.convert) {
    case Pack::Convert::kFloatToHalf:
      return {CopyRow<uint32_t, uint16_t, FloatToHalf>, 2};
    case Pack::Convert::kFloatToTf32:
      return {CopyRow<uint32_t, uint32_t, FloatToTf32>, 4};
    case Pack::Convert::kNone:
      break;
  }
  if (pack.element_bytes == 1) return {CopyRow<uint8_t, uint8_t, SameBits>, 1};
  if (pack.element_bytes == 2) return {CopyRow<uint16_t, uint16_t, SameBits>, 2};
  if (pack.element_bytes == 4) return {CopyRow<uint32_t, uint32_t, SameBits>, 4};
  return {CopyRow<uint64_t, uint64_t, SameBits>, 8};
}

// Loops over the axes from `axis` on, with `row` innermost.
void CopyTile(const Axes& axes, size_t axis, size_t row, const RowCopier& copier,
              const char* source, char* target) {
  if (axis == row) ++axis;
  if (axis == axes.size()) {
    copier.copy(axes[row], source, target);
    return;
  }
  for (int64_t i = 0; i < axes[axis].size; ++i) {
    CopyTile(axes, axis + 1, row, copier, source + i * axes[axis].source_stride,
             target + i * axes[axis].target_stride);
  }
}

// Halves the box until a piece fits the cache, keeping runs long in both source and target.
void CopyBox(Axes& axes, const RowCopier& copier, const char* source, char* target) {
  constexpr int64_t kTileElements = 4096;
  const auto reach = [](const Pack::Axis& axis) {
    const int64_t stride = std::min(std::abs(axis.source_stride), std::abs(axis.target_stride));
    return (axis.size - 1) * (stride + 1);
  };
  int64_t elements = 1;
  size_t widest = 0;
  size_t longest = 0;
  for (size_t axis = 0; axis < axes.size(); ++axis) {
    elements *= axes[axis].size;
    if (reach(axes[axis]) > reach(axes[widest])) widest = axis;
    if (axes[axis].size >= axes[longest].size) longest = axis;
  }
  if (elements <= kTileElements) {
    CopyTile(axes, 0, longest, copier, source, target);
    return;
  }
  const Pack::Axis whole = axes[widest];
  const int64_t first = whole.size / 2;
  axes[widest].size = first;
  CopyBox(axes, copier, source, target);
  axes[widest].size = whole.size - first;
  CopyBox(axes, copier, source + first * whole.source_stride, target + first * whole.target_stride);
  axes[widest] = whole;
}

void CheckReach(const Axes& axes, int64_t Pack::Axis::* stride, uint64_t offset, int64_t width,
                size_t limit) {
  auto low = static_cast<int64_t>(offset);
  int64_t high = low + width;
  for (const Pack::Axis& axis : axes)
    (axis.*stride < 0 ? low : high) += (axis.size - 1) * axis.*stride;
  if (low < 0 || high > static_cast<int64_t>(limit)) {
    Fail("the plan packs a weight out of bounds");
  }
}

}  // namespace

void ApplyPack(const Pack& pack, std::string_view weight, char* target, size_t target_bytes) {
  const RowCopier copier = CopierOf(pack);
  const int64_t width = pack.element_bytes;
  Axes axes{{1, 0, 0}};
  for (const Pack::Axis& given : pack.axes) {
    if (given.size == 0) return;
    if (given.size == 1) continue;
    Pack::Axis axis{given.size, given.source_stride * width,
                    given.target_stride * copier.target_bytes};
    const Pack::Axis outer = axes.back();
    if (outer.size == 1 || (outer.source_stride == axis.size * axis.source_stride &&
                            outer.target_stride == axis.size * axis.target_stride)) {
      axis.size *= outer.size;
      axes.pop_back();
    }
    axes.push_back(axis);
  }
  CheckReach(axes, &Pack::Axis::source_stride, pack.source_offset, width, weight.size());
  CheckReach(axes, &Pack::Axis::target_stride, pack.target_offset, copier.target_bytes,
             target_bytes);
  if (Failed()) return;
  const char* source = weight.data() + pack.source_offset;
  if (pack.convert == Pack::Convert::kNone && axes.size() == 1 && axes[0].source_stride == width &&
      axes[0].target_stride == width) {
    std::memcpy(target + pack.target_offset, source, static_cast<size_t>(axes[0].size * width));
  } else {
    CopyBox(axes, copier, source, target + pack.target_offset);
  }
}

}  // namespace foldc::runtime
