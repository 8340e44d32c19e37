#include "codegen/select/tiled_variants.h"

namespace foldc {

std::vector<TiledVariant> TiledVariants(const GemmProblem& problem, const Target& target) {
  constexpr auto kBlocks = std::to_array<std::array<int64_t, 4>>({
      {128, 128, 8, 8}, {128, 64, 8, 8},  {64, 128, 8, 8}, {256, 64, 8, 8}, {128, 96, 8, 12},
      {64, 64, 8, 8},   {128, 64, 8, 4},  {256, 32, 8, 8}, {128, 32, 8, 4}, {64, 64, 8, 4},
      {64, 96, 4, 12},  {128, 48, 4, 12}, {64, 48, 4, 12}, {64, 32, 8, 4},  {32, 64, 8, 4},
      {64, 64, 4, 4},   {64, 32, 4, 4},   {32, 32, 4, 4},  {128, 16, 4, 4}, {32, 16, 4, 4},
      {16, 32, 4, 4},   {16, 16, 4, 4},   {8, 16, 4, 4},   {4, 16, 4, 4},   {128, 4, 4, 4},
  });
  const int64_t max_local = std::min<int64_t>(target.local_memory_bytes, 48 << 10);
  std::vector<TiledVariant> variants;
  for (const auto& [block_m, block_n, tile_m, tile_n] : kBlocks) {
    if (tile_m * tile_n > target.max_tiled_sums) continue;
    const int64_t max_threads =
        std::min<int64_t>(target.max_group_size, tile_m * tile_n > 32 ? 256 : 512);
    for (int64_t slices = 1; slices <= 32; slices *= 2) {
      for (const int64_t slice_depth : {4, 8, 16, 32}) {
        const TiledVariant variant{block_m, block_n, tile_m, tile_n, slices, slice_depth};
        const bool fits = variant.threads() >= 64 && variant.LocalBytes() <= max_local &&
                          variant.threads() <= max_threads;
        const bool useful =
            variant.depth() >= 8 && variant.depth() < 2 * std::max<int64_t>(problem.k, 8);
        if (fits && useful && variant.Fetches() <= 8) variants.push_back(variant);
      }
    }
  }
  return variants;
}

GroupLoad LoadOf(const TiledVariant& v, const GemmProblem& problem, const CostModel& cost) {
  constexpr int64_t kLanes = TiledVariant::kLanes;
  const TiledRates& rate = cost.tiled;
  const auto real = [](int64_t count) { return static_cast<double>(count); };
  const double warps = real(CeilDiv(v.threads(), cost.sub_group_size));
  const double reads = real(v.slice_depth * (v.tile_m + v.tile_n) / kLanes);
  const double fetches = real(v.Fetches());
  const double addressing = real(CeilDiv(v.block_m * v.depth() / kLanes, v.threads())) *
                            (problem.gathers_a ? rate.gather_instructions : rate.a_instructions);
  const double instructions = real(v.slice_depth * v.tile_m * v.tile_n) + reads +
                              (rate.fetch_instructions * fetches) + addressing +
                              rate.step_instructions;
  const double issue = instructions * warps / rate.instructions_per_cycle;
  const double local =
      warps * ((rate.local_read_cycles * reads) + (rate.local_write_cycles * fetches));
  const double memory = real(4 * v.depth() * (v.block_m + v.block_n)) / rate.load_bytes_per_cycle;
  const double storing = real(problem.epilogue_bytes) / rate.store_bytes_per_cycle;
  const double summing = v.slices > 1 ? real(v.slices) / rate.slice_sums_per_cycle : 0;
  return {
      .groups = problem.Blocks(v.block_m, v.block_n),
      .threads = v.threads(),
      .registers = RoundUp((v.tile_m * v.tile_n) + v.tile_m + v.tile_n + (8 * v.Fetches()) + 32, 8),
      .local_bytes = v.LocalBytes(),
      .steps = CeilDiv(problem.k, v.depth()),
      .step_busy = std::max({issue, local, memory}) * (v.Fetches() > cost.most_fetches ? 8 : 1),
      .step_latency = rate.step_latency + (instructions * rate.instruction_latency),
      .ends_busy = real(v.block_m * v.block_n) * (storing + summing),
      .ends_latency = rate.ends_latency};
}

}  // namespace foldc
