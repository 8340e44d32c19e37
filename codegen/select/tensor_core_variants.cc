#include "codegen/select/tensor_core_variants.h"

#include "codegen/select/chunks.h"

namespace foldc {
namespace {

// Rows and columns of results, then of warps.
using Block = std::array<int64_t, 4>;

constexpr auto kWarpBlocks = std::to_array<Block>({
    {128, 128, 2, 2}, {128, 128, 2, 4}, {256, 128, 4, 2}, {128, 256, 2, 4}, {256, 64, 4, 1},
    {256, 64, 4, 2},  {128, 96, 4, 1},  {128, 64, 2, 2},  {128, 64, 4, 1},  {64, 128, 2, 2},
    {64, 96, 2, 1},   {64, 64, 2, 2},   {256, 32, 4, 1},  {128, 32, 4, 1},  {64, 32, 2, 1},
    {32, 64, 1, 2},   {32, 32, 1, 1},   {128, 16, 4, 1},  {32, 16, 1, 1},   {16, 32, 1, 1},
    {16, 16, 1, 1},   {128, 48, 4, 1},  {64, 48, 4, 1},   {64, 96, 4, 2},   {64, 64, 4, 2},
    {64, 32, 4, 1},   {32, 48, 2, 1},
});

// In a group, a warp has 16 rows.
constexpr auto kGroupBlocks = std::to_array<Block>({
    {64, 16, 4, 1},    {64, 32, 4, 1},    {64, 48, 4, 1},    {64, 64, 4, 1},   {64, 64, 4, 2},
    {64, 96, 4, 1},    {64, 96, 4, 2},    {64, 128, 4, 1},   {64, 128, 4, 2},  {128, 32, 8, 1},
    {128, 48, 8, 1},   {128, 64, 8, 1},   {128, 96, 8, 1},   {128, 128, 8, 1}, {128, 192, 8, 1},
    {128, 256, 8, 1},  {192, 64, 12, 1},  {192, 96, 12, 1},  {256, 32, 16, 1}, {256, 64, 16, 1},
    {192, 128, 12, 1}, {192, 192, 12, 1}, {256, 128, 16, 1},
});

int64_t FetchesOfA(const MmaVariant& v) { return CeilDiv(v.block_m * v.chunks, v.threads()); }
int64_t FetchesOfB(const MmaVariant& v) { return CeilDiv(v.block_n * v.chunks, v.threads()); }

int64_t RegistersOf(const MmaVariant& v, const GemmProblem& problem) {
  const int64_t fragments = v.in_groups ? 0 : (v.warp_m() + v.warp_n()) / 2;
  const int64_t held = FetchesOfA(v) * (problem.copies_a ? 2 : problem.elements);
  return RoundUp((v.warp_m() * v.warp_n() / 32) + fragments + held + 32, 8);
}

bool Fits(const MmaVariant& v, const GemmProblem& problem, const Target& target) {
  return v.threads() >= 128 && v.threads() <= (v.in_groups ? 512 : 256) &&
         v.LocalBytes(v.Steps(problem)) <= target.local_memory_bytes &&
         FetchesOfA(v) <= (problem.copies_a ? 16 : 8) &&
         (!v.in_groups ||
          (v.chunks >= 8 && RegistersOf(v, problem) * v.threads() <= target.cost.unit_registers));
}

bool IsUseful(const MmaVariant& v, const GemmProblem& problem) {
  const bool fills_stages = v.stages <= v.Steps(problem) && (problem.copies_a || v.stages == 3);
  return v.chunks >= 2 * v.slices && v.chunks <= (v.in_groups ? 16 : 8) * v.slices &&
         (v.stages == 2 || fills_stages) &&
         (v.chunks == 4 || v.chunks * problem.elements < 2 * problem.k) &&
         (v.slices == 1 || v.warp_m() * v.warp_n() <= 2048);
}

}  // namespace

std::string MmaVariant::Name() const {
  return absl::StrCat(block_m, "x", block_n, in_groups ? " grouped" : "", " warps ", warps_m, "x",
                      warps_n, "x", slices, " chunks ", chunks, " stages ", stages);
}

int64_t MmaVariant::LocalBytes(int64_t steps) const {
  const int64_t tiles = std::min(stages, steps) * (block_m + block_n) * chunks * kChunkBytes;
  return std::max(tiles, (slices - 1) * block_m * block_n * 4);
}

std::vector<MmaVariant> MmaVariants(const GemmProblem& problem, const Target& target) {
  std::vector<MmaVariant> variants;
  const auto add = [&](const Block& block, bool in_groups) {
    const auto [block_m, block_n, warps_m, warps_n] = block;
    for (const int64_t slices : {1, 2, 4, 8}) {
      for (const int64_t chunks : {4, 8, 16, 32}) {
        for (const int64_t stages : {2, 3, 4, 6, 8}) {
          const MmaVariant v{block_m, block_n, warps_m, warps_n, slices, chunks, stages, in_groups};
          if (Fits(v, problem, target) && IsUseful(v, problem)) variants.push_back(v);
        }
      }
    }
  };
  for (const Block& block : kWarpBlocks) add(block, false);
  if (target.Has(runtime::kWarpGroups)) {
    for (const Block& block : kGroupBlocks) add(block, true);
  }
  return variants;
}

GroupLoad LoadOf(const MmaVariant& v, const GemmProblem& problem, const CostModel& cost) {
  const MmaRates& rate = cost.mma;
  const auto real = [](int64_t count) { return static_cast<double>(count); };
  const int64_t steps = v.Steps(problem);
  const double warps = real(v.threads()) / 32;
  const double turns = real(v.chunks) / 2 / real(v.slices);
  const double products = turns * real(v.warp_m() / 16 * (v.warp_n() / 8));
  // Of 512 bytes. A group reads the right operand once for its four warps.
  const double reads = turns * real(v.warp_m() + (v.warp_n() / (v.in_groups ? 4 : 1))) / 16;
  // Where each work-item has a row to itself, the taps that it gathers are constants.
  const double gathering = v.block_m >= v.threads() ? rate.row_gather_instructions
                                                    : (v.in_groups && v.block_m == 64
                                                           ? rate.small_group_gather_instructions
                                                           : rate.gather_instructions);
  const double fetch =
      problem.copies_a
          ? rate.copy_instructions
          : (problem.gathers_a ? gathering : rate.compute_instructions) * real(problem.elements);
  const double instructions =
      (v.in_groups ? 8 * turns : products + (2 * reads)) + (real(FetchesOfA(v)) * fetch) +
      ((problem.expands_b ? rate.expand_instructions : 4) * real(FetchesOfB(v))) +
      rate.step_instructions;
  const double bytes = real((v.block_m + v.block_n) * v.chunks * kChunkBytes);
  const double tensor = warps * products * (v.in_groups ? rate.group_mma_cycles : rate.mma_cycles);
  const double work =
      std::max(tensor, (warps * reads * (v.in_groups ? rate.group_read_cycles : rate.read_cycles)) +
                           (bytes / 128));
  const double memory =
      bytes / (v.chunks == 4 ? rate.short_row_bytes_per_cycle : rate.load_bytes_per_cycle);
  const double wait = (rate.load_latency + (v.in_groups ? work * rate.group_load_delay : 0)) /
                      (problem.copies_a ? real(v.stages - 1 - v.lag()) : 1);
  // Codes pass through registers, so each step waits for its own.
  const double expanding = problem.expands_b ? rate.load_latency : 0;
  const double multiplying = v.in_groups
                                 ? (v.lag() > 0 ? 0 : tensor) + (turns * rate.group_mma_latency)
                                 : (products * rate.mma_latency) + (reads * rate.read_latency);
  const bool stores_half_vectors = problem.elements == 8 && v.warp_n() % 32 != 0;
  const double storing =
      real(problem.epilogue_bytes) /
      (stores_half_vectors ? rate.short_store_bytes_per_cycle : rate.store_bytes_per_cycle);
  const double finishing =
      (rate.epilogue_instruction_latency * real(problem.epilogue_instructions)) +
      rate.result_latency;
  return {.groups = problem.Blocks(v.block_m, v.block_n),
          .threads = v.threads(),
          .registers = RegistersOf(v, problem) + (problem.expands_b ? 3 * FetchesOfB(v) : 0),
          .local_bytes = v.LocalBytes(steps),
          .steps = steps,
          .step_busy = std::max({work, memory, instructions * warps / 4}) + rate.step_cycles,
          .step_latency =
              std::max(wait, expanding + multiplying + (instructions * rate.instruction_latency) +
                                 rate.step_latency),
          .ends_busy = real(v.block_m * v.block_n) *
                       (storing + (real(v.slices - 1) / rate.slice_sums_per_cycle)),
          .ends_latency = rate.ends_latency + (finishing * real(v.warp_m() * v.warp_n() / 32))};
}

}  // namespace foldc
