// A rough model of a GPU, to rank a kernel's variants without running them. Times are in cycles of
// one compute unit. The defaults describe NVIDIA's Hopper; bench/cost_model fits them to timings.
#ifndef FOLDC_CODEGEN_TARGET_COST_MODEL_H_
#define FOLDC_CODEGEN_TARGET_COST_MODEL_H_

#include <cstdint>

namespace foldc {

// Of gemm_tiled.cl. A step is one turn of its main loop; a fetch brings one vector for it.
struct TiledRates {
  double fetch_instructions = 5;
  double a_instructions = 11;       // For the address of a vector of the left operand,
  double gather_instructions = 76;  // or for those of its four elements.
  double step_instructions = 12;
  double instructions_per_cycle = 4.3;
  double local_read_cycles = 3;
  double local_write_cycles = 5;
  double load_bytes_per_cycle = 23;
  double step_latency = 640;
  double instruction_latency = 1.3;
  double store_bytes_per_cycle = 32;
  double slice_sums_per_cycle = 21;
  double ends_latency = 1500;
};

// Of gemm_tensor_cores.cl. "group" is with wgmma, and a read takes 512 bytes from local memory.
struct MmaRates {
  double copy_instructions = 11;  // For a chunk of the left operand.
  // For each element of such a chunk, if it is computed or gathered.
  double compute_instructions = 18;
  double gather_instructions = 40;
  double row_gather_instructions = 27;  // Where a work-item has a row to itself.
  double small_group_gather_instructions = 80;
  double expand_instructions = 34;  // For a chunk of weights of 4 bits.
  double step_instructions = 20;
  double mma_cycles = 2.1;
  double group_mma_cycles = 0.78;
  double read_cycles = 4.8;
  double group_read_cycles = 2.1;
  double load_bytes_per_cycle = 56;
  double short_row_bytes_per_cycle = 27;  // Half a cache line takes as many requests as a whole.
  double step_cycles = 26;
  double load_latency = 930;
  double group_load_delay = 1.5;
  double mma_latency = 6.5;
  double group_mma_latency = 40;
  double read_latency = 3.1;
  double instruction_latency = 0.62;
  double step_latency = 130;
  double store_bytes_per_cycle = 16;
  double short_store_bytes_per_cycle = 11.4;
  double slice_sums_per_cycle = 2.6;
  double epilogue_instruction_latency = 1.4;
  double result_latency = 6.7;
  double ends_latency = 2800;
};

// Of a work-group that has a compute unit to itself.
struct LoneGroupRates {
  double products_per_cycle = 20;
  double bytes_per_cycle = 40;
  double round_cycles = 400;  // For each of its work-items to load, compute and store once.
};

// Of chain.cl.
struct ChainRates {
  double launch_cycles = 6000;  // From the end of one kernel's work to the start of the next's.
  double link_cycles = 1400;
  double round_cycles = 1400;  // For each that a link takes more than its own launch has waves.
  double spill_cycles = 1.3;   // Times the square of the registers that it lacks.
  // A long link is slower by this share, or by the second if it takes several rounds.
  double slowing = 0.25;
  double slowing_of_rounds = 0.7;
  double flops_per_cycle = 1300;
  double bytes_per_cycle = 11;
};

struct CostModel {
  // What the work-groups that are resident on a compute unit share.
  int64_t unit_registers = 65536;
  int64_t unit_items = 2048;
  int64_t sub_group_size = 32;
  int64_t most_fetches = 8;  // Vectors in flight, past which a tiled GEMM's work-item spills.

  // Of whole kernels.
  double products_per_cycle = 85;
  double elements_per_cycle = 2.5;
  double launch_cycles = 12000;

  LoneGroupRates lone_group;
  ChainRates chain;
  TiledRates tiled;
  MmaRates mma;
};

}  // namespace foldc

#endif  // FOLDC_CODEGEN_TARGET_COST_MODEL_H_
