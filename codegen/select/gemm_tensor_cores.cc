// The product on NVIDIA's tensor cores, in half or tf32.
#include "codegen/expr/index.h"
#include "codegen/select/chunks.h"
#include "codegen/select/device_model.h"
#include "codegen/select/product.h"

namespace foldc {
namespace {

struct MmaVariant {
  std::string Name() const {
    return absl::StrCat(block_m, "x", block_n, " warps ", warps_m, "x", warps_n, "x", slices,
                        " chunks ", chunks, " stages ", stages);
  }
  int64_t threads() const { return 32 * warps_m * warps_n * slices; }
  int64_t warp_m() const { return block_m / warps_m; }
  int64_t warp_n() const { return block_n / warps_n; }
  int64_t LocalBytes(int64_t steps) const {
    const int64_t tiles = std::min(stages, steps) * (block_m + block_n) * chunks * kChunkBytes;
    return std::max(tiles, (slices - 1) * block_m * block_n * 4);
  }

  int64_t block_m;
  int64_t block_n;
  int64_t warps_m;
  int64_t warps_n;
  int64_t slices;  // Of the depth, each with warps of its own, summed at the end.
  int64_t chunks;  // In a row of a tile: the depth of a step.
  int64_t stages;  // Tiles in flight.
};

struct MmaProblem {
  int64_t Steps(const MmaVariant& variant) const {
    return CeilDiv(product.k, variant.chunks * elements);
  }

  const Product& product;
  int64_t elements;  // In a chunk.
  bool copies_a;
  bool gathers_a;
  int64_t epilogue;  // Instructions for each result.
};

std::vector<MmaVariant> AllVariants(const MmaProblem& problem, const Target& target) {
  constexpr auto kBlocks = std::to_array<std::array<int64_t, 4>>({
      {128, 128, 2, 2}, {128, 128, 2, 4}, {256, 128, 4, 2}, {128, 256, 2, 4}, {256, 64, 4, 1},
      {256, 64, 4, 2},  {128, 96, 4, 1},  {128, 64, 2, 2},  {128, 64, 4, 1},  {64, 128, 2, 2},
      {64, 96, 2, 1},   {64, 64, 2, 2},   {256, 32, 4, 1},  {128, 32, 4, 1},  {64, 32, 2, 1},
      {32, 64, 1, 2},   {32, 32, 1, 1},   {128, 16, 4, 1},  {32, 16, 1, 1},   {16, 32, 1, 1},
      {16, 16, 1, 1},   {128, 48, 4, 1},  {64, 48, 4, 1},   {64, 96, 4, 2},   {64, 64, 4, 2},
      {64, 32, 4, 1},   {32, 48, 2, 1},
  });
  std::vector<MmaVariant> variants;
  for (const auto& [block_m, block_n, warps_m, warps_n] : kBlocks) {
    for (const int64_t slices : {1, 2, 4, 8}) {
      for (const int64_t chunks : {4, 8, 16, 32}) {
        for (const int64_t stages : {2, 3, 4, 6}) {
          const MmaVariant v{block_m, block_n, warps_m, warps_n, slices, chunks, stages};
          const int64_t steps = problem.Steps(v);
          const int64_t a_fetches = CeilDiv(block_m * chunks, v.threads());
          const bool fits = v.threads() >= 128 && v.threads() <= 256 &&
                            v.LocalBytes(steps) <= target.local_memory_bytes &&
                            a_fetches <= (problem.copies_a ? 16 : 8);
          const bool useful =
              chunks >= 2 * slices && chunks <= 8 * slices &&
              (stages == 2 || (stages <= steps && (problem.copies_a || stages == 3))) &&
              (chunks == 4 || chunks * problem.elements < 2 * problem.product.k) &&
              (slices == 1 || v.warp_m() * v.warp_n() <= 2048);
          if (fits && useful) variants.push_back(v);
        }
      }
    }
  }
  return variants;
}

GroupLoad LoadOf(const MmaVariant& v, const MmaProblem& problem) {
  const auto real = [](int64_t count) { return static_cast<double>(count); };
  const Product& product = problem.product;
  const int64_t steps = problem.Steps(v);
  const int64_t a_fetches = CeilDiv(v.block_m * v.chunks, v.threads());
  const double warps = real(v.threads()) / 32;
  const double turns = real(v.chunks) / 2 / real(v.slices);
  const double products = turns * real(v.warp_m() / 16 * (v.warp_n() / 8));
  const double reads = turns * real(v.warp_m() + v.warp_n()) / 16;
  const double fetch = problem.copies_a ? 8 : (problem.gathers_a ? 24 : 5) * real(problem.elements);
  const double instructions = products + (2 * reads) + (real(a_fetches) * fetch) +
                              (4 * real(CeilDiv(v.block_n * v.chunks, v.threads()))) + 20;
  const double bytes = real((v.block_m + v.block_n) * v.chunks * kChunkBytes);
  const double tensor = warps * products * 1.5;
  // Rows of half a cache line take as many requests as whole ones.
  const double memory = bytes / (v.chunks == 4 ? 28 : 45);
  const double local = (warps * reads * 4) + (bytes / 128);
  const double wait = 1100 / (problem.copies_a ? real(v.stages - 1) : 1);
  const int64_t held = problem.copies_a ? 2 : problem.elements;
  return {.groups = product.batches * CeilDiv(product.m, v.block_m) * CeilDiv(product.n, v.block_n),
          .threads = v.threads(),
          .registers = RoundUp((v.warp_m() * v.warp_n() / 32) + ((v.warp_m() + v.warp_n()) / 2) +
                                   (a_fetches * held) + 32,
                               8),
          .local_bytes = v.LocalBytes(steps),
          .steps = steps,
          .step_busy = std::max({tensor, local, memory, instructions * warps / 4}) + 18,
          .step_latency = std::max(wait, (products * 6) + (instructions * 0.8) + 70),
          .ends_busy = real(v.block_m * v.block_n) *
                       ((real(product.EpilogueBytes()) / 21) + (real(v.slices - 1) / 6)),
          .ends_latency = 2100 + real(3 * problem.epilogue * v.warp_m() * v.warp_n() / 32)};
}

// The chunk `chunk` of step `step` in a row of A, or in a column of B.
Exprs ChunkOf(const Product& product, bool of_a, int64_t chunks, int64_t elements) {
  const int64_t depth = chunks * elements;
  const Expr start = (LoopVariable("step", CeilDiv(product.k, depth)) * depth) +
                     (Variable("chunk", chunks) * elements);
  Exprs lanes;
  for (int64_t lane = 0; lane < elements; ++lane) {
    lanes.push_back(of_a ? product.A(Variable("row", product.m), start + lane)
                         : product.B(start + lane, Variable("row", product.n)));
  }
  return lanes;
}

}  // namespace

Launch SelectTensorCoreGemm(const Stage& stage, const Selection& selection) {
  Launch launch;
  KernelWriter writer(selection, launch);
  Product product(stage, selection);
  const int64_t elements = ChunkElements(selection);
  const bool halves = selection.options.precision == Precision::kFp16;
  product.PackWeights(1, halves ? Narrowing::kHalf : Narrowing::kTf32);
  const MmaProblem problem{
      .product = product,
      .elements = elements,
      .copies_a = IsCopiedChunk(ChunkOf(product, true, 4, elements), writer, selection),
      .gathers_a = product.RunOfA(4) < 4,
      .epilogue = product.EpilogueInstructions()};
  const std::vector<MmaVariant> variants =
      Shortlist(AllVariants(problem, selection.target), [&](const MmaVariant& variant) {
        return EstimateCycles(LoadOf(variant, problem), selection.target);
      });
  const MmaVariant variant = variants[selection.Choose(
      product.Key(halves ? "mma_fp16" : "mma_tf32"), NamesOf(variants), launch)];

  constexpr std::string_view kParameters = "int batch, int row, int step, int chunk";
  AddChunkSource("A", kParameters, ChunkOf(product, true, variant.chunks, elements), writer,
                 selection);
  AddChunkSource("B", kParameters, ChunkOf(product, false, variant.chunks, elements), writer,
                 selection);
  // Each thread ends up with neighbouring columns that fill one 16-byte store.
  const bool narrow = selection.pipeline.field(stage.stores[0].field).element_bytes() <= 2;
  const int64_t lanes = narrow && variant.warp_n() % 32 == 0 ? 8 : 4;
  product.Finish(writer, lanes, launch);
  writer.Define("HALVES", halves ? 1 : 0);
  writer.Define("LANES", lanes);
  writer.Define("BLOCK_M", variant.block_m);
  writer.Define("BLOCK_N", variant.block_n);
  writer.Define("WARPS_M", variant.warps_m);
  writer.Define("WARPS_N", variant.warps_n);
  writer.Define("SLICES", variant.slices);
  writer.Define("CHUNKS", variant.chunks);
  writer.Define("STAGES", variant.stages);
  writer.Define("STEPS", problem.Steps(variant));
  writer.Define("A_RUN", problem.gathers_a ? 1 : variant.chunks);
  writer.Define("B_RUN", product.RunOfB(4) < 4 ? 1 : variant.chunks);
  SetGrid(launch, LoadOf(variant, problem).groups, variant.threads());
  launch.local_memory_bytes = variant.LocalBytes(problem.Steps(variant));
  writer.Finish("mma", "gemm_tensor_cores.cl");
  return launch;
}

}  // namespace foldc
