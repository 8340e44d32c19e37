// The portable GPU product: tiles in local memory, sums in registers.
#include "codegen/ir/index.h"
#include "codegen/select/cost_model.h"
#include "codegen/select/product.h"

namespace foldc {
namespace {

constexpr int64_t kLanes = 4;
constexpr int64_t kPanel = 32;

struct TiledVariant {
  std::string Name() const {
    return absl::StrCat(block_m, "x", block_n, "x", depth(), " each ", tile_m, "x", tile_n,
                        " slices ", slices);
  }
  int64_t depth() const { return slices * slice_depth; }
  int64_t threads() const { return block_m / tile_m * (block_n / tile_n) * slices; }
  int64_t LocalBytes() const {
    const int64_t tiles = 2 * depth() * (block_m + kLanes + block_n);
    return 4 * std::max(tiles, slices > 1 ? slices * block_m * block_n : 0);
  }
  // Vectors that each thread fetches in a step.
  int64_t Fetches() const {
    return CeilDiv(block_m * depth() / kLanes, threads()) +
           CeilDiv(block_n * depth() / kLanes, threads());
  }

  int64_t block_m;
  int64_t block_n;
  int64_t tile_m;
  int64_t tile_n;
  int64_t slices;  // Of the depth, summed at the end: more threads for a small product.
  int64_t slice_depth;
};

std::vector<TiledVariant> AllVariants(const Product& product, const Selection& selection) {
  constexpr auto kBlocks = std::to_array<std::array<int64_t, 4>>({
      {128, 128, 8, 8}, {128, 64, 8, 8},  {64, 128, 8, 8}, {256, 64, 8, 8}, {128, 96, 8, 12},
      {64, 64, 8, 8},   {128, 64, 8, 4},  {256, 32, 8, 8}, {128, 32, 8, 4}, {64, 64, 8, 4},
      {64, 96, 4, 12},  {128, 48, 4, 12}, {64, 48, 4, 12}, {64, 32, 8, 4},  {32, 64, 8, 4},
      {64, 64, 4, 4},   {64, 32, 4, 4},   {32, 32, 4, 4},  {128, 16, 4, 4}, {32, 16, 4, 4},
      {16, 32, 4, 4},   {16, 16, 4, 4},   {8, 16, 4, 4},   {4, 16, 4, 4},   {128, 4, 4, 4},
  });
  const int64_t max_threads = selection.is_nvidia() ? 512 : 256;
  const int64_t max_local = std::min<int64_t>(selection.target.local_memory_bytes, 48 << 10);
  std::vector<TiledVariant> variants;
  for (const auto& [block_m, block_n, tile_m, tile_n] : kBlocks) {
    for (int64_t slices = 1; slices <= 32; slices *= 2) {
      for (const int64_t slice_depth : {4, 8, 16, 32}) {
        const TiledVariant variant{block_m, block_n, tile_m, tile_n, slices, slice_depth};
        const bool fits = variant.threads() >= 64 && variant.LocalBytes() <= max_local &&
                          variant.threads() <= (tile_m * tile_n > 32 ? 256 : max_threads);
        const bool useful =
            variant.depth() >= 8 && variant.depth() < 2 * std::max<int64_t>(product.k, 8);
        if (fits && useful && variant.Fetches() <= 8) variants.push_back(variant);
      }
    }
  }
  return variants;
}

GroupLoad LoadOf(const TiledVariant& v, const Product& product, bool gathers) {
  const auto real = [](int64_t count) { return static_cast<double>(count); };
  const double warps = real(CeilDiv(v.threads(), 32));
  const double reads = real(v.slice_depth * (v.tile_m + v.tile_n) / kLanes);
  const double a_fetches = real(CeilDiv(v.block_m * v.depth() / kLanes, v.threads()));
  const double instructions = real(v.slice_depth * v.tile_m * v.tile_n) + reads +
                              (5 * real(v.Fetches())) + (a_fetches * (gathers ? 76 : 11)) + 12;
  const double issue = instructions * warps / 4.3;
  const double local = warps * ((3 * reads) + (5 * real(v.Fetches())));
  const double memory = real(4 * v.depth() * (v.block_m + v.block_n)) / 23;
  const double results = real(v.block_m * v.block_n);
  return {
      .groups = product.batches * CeilDiv(product.m, v.block_m) * CeilDiv(product.n, v.block_n),
      .threads = v.threads(),
      .registers = RoundUp((v.tile_m * v.tile_n) + v.tile_m + v.tile_n + (8 * v.Fetches()) + 32, 8),
      .local_bytes = v.LocalBytes(),
      .steps = CeilDiv(product.k, v.depth()),
      .step_busy = std::max({issue, local, memory}),
      .step_latency = 640 + (instructions * 1.3),
      .ends_busy = results * ((real(product.EpilogueBytes()) / 32) +
                              (v.slices > 1 ? real(v.slices) / 21 : 0)),
      .ends_latency = 1500};
}

void AddLoads(const Product& product, const TiledVariant& variant, KernelWriter& writer) {
  const int64_t depth = variant.depth();
  const Expr start = LoopVariable("step", CeilDiv(product.k, depth)) * depth;
  const Expr chunk = start + (Variable("chunk", depth / kLanes) * kLanes);
  const Expr vector = Variable("vector", CeilDiv(product.n, kLanes));
  Exprs a;
  Exprs b;
  for (int64_t lane = 0; lane < kLanes; ++lane) {
    a.push_back(product.A(Variable("row", product.m), chunk + lane));
    b.push_back(product.B(start + Variable("depth", depth), (vector * kLanes) + lane));
  }
  writer.AddAccessor("load_a", "int batch, int row, int step, int chunk, float* a",
                     AssignEach("a", a));
  writer.AddAccessor("load_b", "int batch, int vector, int step, int depth, float* b",
                     AssignEach("b", b));
}

}  // namespace

Launch SelectTiledGemm(const Stage& stage, const Selection& selection) {
  Launch launch;
  KernelWriter writer(selection, launch);
  Product product(stage, selection);
  const bool halves = selection.options.precision == Precision::kFp16;
  product.PackWeights(kPanel, halves ? Narrowing::kHalf : Narrowing::kNone);
  const bool gathers = product.RunOfA(kLanes) < kLanes;
  const TiledVariant variant = ChooseVariant(
      product.Key("gemm"), AllVariants(product, selection),
      [&](const TiledVariant& each) { return LoadOf(each, product, gathers); }, selection, launch);

  AddLoads(product, variant, writer);
  product.Finish(writer, kLanes, launch);
  writer.Define("BLOCK_M", variant.block_m);
  writer.Define("BLOCK_N", variant.block_n);
  writer.Define("TILE_M", variant.tile_m);
  writer.Define("TILE_N", variant.tile_n);
  writer.Define("SLICES", variant.slices);
  writer.Define("DEPTH", variant.depth());
  writer.Define("STEPS", CeilDiv(product.k, variant.depth()));
  writer.Define("A_RUN", gathers ? 1 : std::min<int64_t>(variant.depth() / kLanes, 4));
  writer.Define("B_RUN", product.RunOfB(kLanes) == kLanes ? 1 : variant.block_n / kLanes);
  SetGrid(launch, LoadOf(variant, product, gathers).groups, variant.threads());
  launch.local_memory_bytes = variant.LocalBytes();
  writer.Finish("gemm", "gemm_tiled.cl");
  return launch;
}

}  // namespace foldc
