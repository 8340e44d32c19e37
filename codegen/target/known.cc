// A family of devices is a row here, and nothing else.
#include <cmath>

#include "codegen/target/target.h"

namespace foldc {

absl::Span<const Target> KnownTargets() {
  using runtime::kGpu;
  using runtime::kTensorCores;
  using runtime::kWarpGroups;
  static const std::vector<Target> kTargets = {
      {.name = "hopper",
       .family = "nvidia",
       .needs = {.features = kGpu | kTensorCores | kWarpGroups},
       .gains_in_fp32 = false,
       .compute_units = 132,
       .parameter_bytes = 4096,
       .local_memory_bytes = 227 << 10,
       .max_allocation_bytes = 1 << 30,
       .max_image_side = 32768,
       .max_group_size = 512,
       .has_chains = true,
       .max_launch_flops = HUGE_VAL,
       .uses_winograd = true},
      {.name = "nvidia",
       .needs = {.features = kGpu | kTensorCores},
       .compute_units = 128,
       .parameter_bytes = 4096,
       .local_memory_bytes = 99 << 10,  // The least that any card with these tensor cores has.
       .max_allocation_bytes = 1 << 30,
       .max_image_side = 32768,
       .max_group_size = 512,
       .has_chains = true,
       .max_launch_flops = HUGE_VAL,
       .uses_winograd = true},
      // The next four follow their makers' guides, and have not been timed on their devices.
      // Adreno and Mali read textures faster than buffers, and gain nothing from local memory.
      {.name = "adreno",
       .needs = {.features = kGpu, .names = {"Adreno", "QUALCOMM", "Qualcomm"}},
       .is_default = false,
       .compute_units = 4,
       .local_memory_bytes = 16 << 10,
       .max_group_size = 64,
       .max_launch_flops = 4e9,
       .storage = Storage::kImage,
       .weights_in_images = true,
       .uses_sub_groups = true,
       .items_per_unit = 2048,
       .item_group_size = 64,
       .max_team_size = 64,
       .max_tiled_sums = 0,
       .max_attention_floats = 64,
       .register_tile = {.rows = 4, .columns = 8, .depth = 4}},
      {.name = "mali",
       .needs = {.features = kGpu, .names = {"Mali", "Immortalis"}},
       .is_default = false,
       .compute_units = 8,
       .local_memory_bytes = 16 << 10,
       .max_group_size = 64,
       .max_launch_flops = 4e9,
       .storage = Storage::kImage,
       .weights_in_images = true,
       .uses_sub_groups = true,
       .items_per_unit = 512,
       .item_group_size = 64,
       .max_team_size = 64,
       .max_tiled_sums = 0,
       .max_attention_floats = 16,
       .register_tile = {.rows = 4, .columns = 4, .depth = 4}},
      // A compute unit is an execution unit: seven threads, each of 16 work-items and 4 KB.
      {.name = "intel",
       .needs = {.features = kGpu, .names = {"Intel"}},
       .is_default = false,
       .compute_units = 96,
       .spare = "small-gpu",
       .uses_sub_groups = true,
       .items_per_unit = 112,
       .max_tiled_sums = 16,
       .max_attention_floats = 96,
       .cost =
           {.unit_registers = 7168, .unit_items = 112, .sub_group_size = 16, .most_fetches = 4}},
      {.name = "amd",
       .needs = {.features = kGpu, .names = {"AMD", "Advanced Micro Devices"}},
       .is_default = false,
       .compute_units = 32,
       .max_allocation_bytes = 256 << 20,
       .max_image_side = 16384,
       .spare = "small-gpu",
       .uses_sub_groups = true,
       .item_group_size = 256,
       .max_tiled_sums = 32,
       .max_attention_floats = 128},
      {.name = "gpu", .spare = "small-gpu"},
      // For GPUs that refuse the work-groups or the local memory of the row above.
      {.name = "small-gpu",
       .family = "gpu",
       .local_memory_bytes = 16 << 10,
       .max_group_size = 64,
       .max_launch_flops = 4e9,
       .item_group_size = 64,
       .max_team_size = 64,
       .max_tiled_sums = 32},
      // Shaped for CPUs, yet runs on every OpenCL 1.2 device: the last resort.
      {.name = "cpu",
       .needs = {},
       .max_group_size = 1,
       .max_kernel_cycles = HUGE_VAL,
       .max_launch_flops = 4e8,  // On a GPU, where these kernels are slow.
       .vector_bytes = 32,
       .items_per_unit = 0,
       .item_group_size = 32,
       .max_team_size = 1,
       .max_tiled_sums = 0,
       // Twelve vectors of sums and three for the operands fill AVX2's sixteen registers.
       .register_tile = {.rows = 6, .columns = 16, .depth = 64, .group_size = 1},
       .cost = {.products_per_cycle = 8,
                .elements_per_cycle = 2,
                .launch_cycles = 60000,
                .lone_group = {.products_per_cycle = 8, .bytes_per_cycle = 16, .round_cycles = 2}}},
  };
  return kTargets;
}

}  // namespace foldc
