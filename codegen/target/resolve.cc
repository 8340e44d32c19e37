#include "codegen/target/resolve.h"

#include <algorithm>
#include <bit>

#include "absl/algorithm/container.h"

namespace foldc {
namespace {

// No tiled kernel has fewer work-items.
constexpr uint64_t kLeastGroupSize = 64;

Target FittedTo(const runtime::Device& device, Target target) {
  target.parameter_bytes = static_cast<int64_t>(device.parameter_bytes);
  target.max_allocation_bytes = static_cast<int64_t>(device.max_allocation_bytes);
  target.max_image_side = static_cast<int64_t>(device.max_image_side);
  if (device.max_image_side == 0) target.storage = Storage::kBuffer;
  // A schedule that is forced onto another kind of device keeps its own shape, where that fits.
  const bool suits = runtime::Meets(device, target.needs);
  if (suits) target.compute_units = static_cast<int>(device.compute_units);
  const auto local_bytes = static_cast<int64_t>(runtime::UsableLocalMemory(target.needs, device));
  target.local_memory_bytes = suits && target.Has(runtime::kTensorCores)
                                  ? local_bytes
                                  : std::min(target.local_memory_bytes, local_bytes);
  const auto most =
      static_cast<int64_t>(std::bit_floor(std::max(device.max_group_size, kLeastGroupSize)));
  for (int64_t* size : {&target.max_group_size, &target.item_group_size, &target.max_team_size}) {
    *size = std::min(*size, most);
  }
  return target;
}

}  // namespace

std::vector<std::string> TargetNames() {
  std::vector<std::string> names;
  for (const Target& target : KnownTargets()) names.emplace_back(target.name);
  return names;
}

std::vector<Target> ResolveTargets(absl::Span<const std::string> names, Precision precision,
                                   const runtime::Device* device) {
  std::vector<Target> targets;
  for (const Target& row : KnownTargets()) {
    const bool suits = device == nullptr ? row.is_default : runtime::Meets(*device, row.needs);
    const bool is_implied = suits && (row.gains_in_fp32 || precision != Precision::kFp32) &&
                            (names.empty() || absl::c_linear_search(names, row.family));
    if (is_implied || absl::c_linear_search(names, row.name)) {
      targets.push_back(device == nullptr ? row : FittedTo(*device, row));
    }
  }
  return targets;
}

}  // namespace foldc
