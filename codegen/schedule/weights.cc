#include "codegen/schedule/weights.h"

#include <algorithm>

#include "absl/hash/hash.h"
#include "codegen/print/memory_access.h"
#include "codegen/schedule/placement.h"
#include "codegen/transform/layout.h"

namespace foldc {
namespace {

using runtime::Pack;

// From row-major to the field's layout.
Pack LayoutPack(const Field& field) {
  Pack pack;
  const Ints from = DenseStrides(FixedShape(field.shape));
  const Ints to = FixedShape(StridesOf(field));
  for (size_t axis = 0; axis < from.size(); ++axis) {
    pack.axes.push_back({field.shape[axis].Fixed(), from[axis], to[axis]});
  }
  std::ranges::stable_sort(pack.axes, std::greater(), &Pack::Axis::target_stride);
  return pack;
}

std::vector<Pack> PacksOf(const Field& field, uint32_t weight) {
  std::vector<Pack> packs = field.packs.empty() ? std::vector{LayoutPack(field)} : field.packs;
  for (Pack& pack : packs) {
    pack.weight = weight;
    pack.element_bytes = BytesOf(field.constant.dtype());
    if (field.narrowing == Narrowing::kHalf) pack.convert = Pack::Convert::kFloatToHalf;
    if (field.narrowing == Narrowing::kTf32) pack.convert = Pack::Convert::kFloatToTf32;
    if (pack.element_bytes > 8) {  // A complex double goes as two halves.
      for (Pack::Axis& axis : pack.axes)
        axis = {axis.size, axis.source_stride * 2, axis.target_stride * 2};
      pack.axes.push_back({2, 1, 1});
      pack.element_bytes /= 2;
    }
    std::erase_if(pack.axes, [](const Pack::Axis& axis) { return axis.size == 1; });
  }
  return packs;
}

std::string KeyOf(absl::Span<const Pack> packs, int64_t bytes) {
  std::string key = absl::StrCat(bytes);
  for (const Pack& pack : packs) {
    absl::StrAppend(&key, ";", pack.weight, " ", pack.source_offset, " ", pack.target_offset, " ",
                    pack.element_bytes, " ", static_cast<int>(pack.convert));
    for (const Pack::Axis& axis : pack.axes) {
      absl::StrAppend(&key, ",", axis.size, " ", axis.source_stride, " ", axis.target_stride);
    }
  }
  return key;
}

}  // namespace

uint32_t WeightStore::Add(const Bytes& bytes) {
  const std::pair address(bytes.data(), bytes.size());
  if (const auto known = by_address_.find(address); known != by_address_.end())
    return known->second;
  std::vector<uint32_t>& candidates = by_hash_[absl::HashOf(bytes.view())];
  for (const uint32_t index : candidates) {
    if (weights_[index].view() == bytes.view()) return index;
  }
  candidates.push_back(weights_.size());
  weights_.push_back(bytes);
  return by_address_[address] = candidates.back();
}

WeightPlacer::Location WeightPlacer::Reserve(int64_t bytes) {
  std::vector<runtime::Allocation>& allocations = schedule_.allocations;
  bytes = RoundUp(bytes, kAlignment);
  if (!open_allocation_ ||
      std::cmp_greater(allocations[*open_allocation_].bytes + bytes, max_allocation_bytes_)) {
    open_allocation_ = allocations.size();
    allocations.push_back({.kind = runtime::Allocation::Kind::kWeights});
  }
  const Location location{.allocation = *open_allocation_,
                          .offset = allocations[*open_allocation_].bytes};
  allocations[location.allocation].bytes += bytes;
  return location;
}

WeightPlacer::Location WeightPlacer::Place(const Field& constant) {
  std::vector<Pack> packs = PacksOf(constant, store_.Add(constant.constant.bytes()));
  const auto [entry, is_new] = placed_.try_emplace(KeyOf(packs, constant.bytes().Fixed()) +
                                                   (constant.is_image ? " image" : ""));
  if (!is_new) return entry->second;
  if (constant.is_image) {
    entry->second = {.allocation = static_cast<uint32_t>(schedule_.allocations.size())};
    schedule_.allocations.push_back(ImageAllocation(constant));
  } else {
    entry->second = Reserve(constant.bytes().Fixed());
  }
  for (Pack& pack : packs) {
    pack.allocation = entry->second.allocation;
    pack.target_offset += entry->second.offset;
    schedule_.packs.push_back(std::move(pack));
  }
  return entry->second;
}

}  // namespace foldc
