// What code generation knows of the devices that a schedule is for.
#ifndef FOLDC_CODEGEN_TARGET_TARGET_H_
#define FOLDC_CODEGEN_TARGET_TARGET_H_

#include <string_view>

#include "absl/types/span.h"
#include "codegen/target/cost_model.h"
#include "runtime/plan/plan.h"

namespace foldc {

enum class Precision : uint8_t { kFp32, kTf32, kFp16 };
enum class Storage : uint8_t { kBuffer, kImage };

// A work-item's share of a GEMM that uses no local memory.
struct RegisterTile {
  int64_t rows = 4;  // At most 8.
  int64_t columns = 4;
  int64_t depth = 8;
  int64_t group_size = 64;
};

// One row of known.cc. The defaults suit any GPU with OpenCL 1.2.
struct Target {
  bool Has(runtime::Feature feature) const { return (needs.features & feature) != 0; }
  bool UsesTensorCores(Precision precision) const {
    return Has(runtime::kTensorCores) && precision != Precision::kFp32;
  }
  // How many work-items keep the device busy.
  int64_t busy_items() const { return items_per_unit * compute_units; }

  // How many of those a link of a chain can count on.
  int64_t linked_items() const {
    return has_chains ? max_group_size * compute_units : busy_items();
  }

  std::string_view name;
  // Rows of one family share their tuning keys, and are all chosen by its name.
  std::string_view family = name;
  runtime::Requirements needs{.features = runtime::kGpu};
  bool is_default = true;  // Whether runners hold it unasked.
  bool gains_in_fp32 = true;

  // Limits that all its devices meet. `run` and `bench` put in the real ones.
  int compute_units = 16;
  int64_t parameter_bytes = 1024;
  int64_t local_memory_bytes = 32 << 10;
  int64_t max_allocation_bytes = 128 << 20;
  int64_t max_image_side = 8192;
  int64_t max_group_size = 256;    // Of work-items that cooperate.
  bool has_chains = false;         // Of one such work-group on each compute unit.
  double max_kernel_cycles = 1e9;  // A GPU's driver may end a kernel that takes seconds.
  double max_launch_flops = 5e10;  // So one that does more is launched in parts.
  std::string_view spare;          // The row whose kernels replace those that a device refuses.

  Storage storage = Storage::kBuffer;  // Unless the user chooses.
  bool weights_in_images = false;      // Too, if the activations are.
  bool uses_sub_groups = false;
  int vector_bytes = 16;
  int64_t items_per_unit = 1024;  // 0 where more work-items hide no waiting.
  int64_t item_group_size = 128;  // Of work-items that do not cooperate.
  int64_t max_team_size = 256;    // Of those that share a reduction.

  // The most sums that a work-item of a tiled GEMM keeps; 0 where local memory does not pay.
  int64_t max_tiled_sums = 96;
  int64_t max_attention_floats = 256;  // Of a query and its sums, in a work-item's registers.
  RegisterTile register_tile;
  bool uses_winograd = false;
  CostModel cost;
};

// Best first.
absl::Span<const Target> KnownTargets();

}  // namespace foldc

#endif  // FOLDC_CODEGEN_TARGET_TARGET_H_
