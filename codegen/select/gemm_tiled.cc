// The portable GPU product: tiles in local memory, sums in registers.
#include "codegen/ir/index.h"
#include "codegen/ir/value.h"
#include "codegen/select/product.h"
#include "codegen/select/tiled_variants.h"

namespace foldc {
namespace {

constexpr int64_t kLanes = TiledVariant::kLanes;

void AddLoads(const Product& product, const TiledVariant& variant, KernelWriter& writer) {
  const int64_t depth = variant.depth();
  const Expr start = LoopVariable("step", product.Steps(depth)) * depth;
  const Expr chunk = start + (Variable("chunk", depth / kLanes) * kLanes);
  const Expr vector = Variable("vector", CeilDiv(product.n, kLanes));
  Exprs a;
  Exprs b;
  for (int64_t lane = 0; lane < kLanes; ++lane) {
    a.push_back(product.A(Variable("row", product.m), chunk + lane));
    b.push_back(product.B(start + Variable("depth", depth), (vector * kLanes) + lane));
  }
  writer.AddAccessor("load_a", "int batch, int row, int step, int chunk, ELEMENT* a",
                     AssignEach("a", a));
  writer.AddAccessor("load_b", "int batch, int vector, int step, int depth, ELEMENT* b",
                     AssignEach("b", b));
}

}  // namespace

Task SelectTiledGemm(const Stage& stage, Selection& selection) {
  Task task;
  KernelWriter writer(selection, task);
  Product product(stage, selection);
  product.PackWeights(kTiledPanel);
  const GemmProblem problem = product.Problem();
  const TiledVariant variant = ChooseVariant(
      product.Key(), TiledVariants(problem, selection.target), problem, selection, task);

  AddLoads(product, variant, writer);
  product.Finish(writer, kLanes, task);
  product.DefineFactors(writer);
  writer.Define("BLOCK_M", variant.block_m);
  writer.Define("BLOCK_N", variant.block_n);
  writer.Define("TILE_M", variant.tile_m);
  writer.Define("TILE_N", variant.tile_n);
  writer.Define("SLICES", variant.slices);
  writer.Define("DEPTH", variant.depth());
  product.DefineSteps(writer, variant.depth(), variant.slice_depth);
  writer.Define("A_RUN", problem.gathers_a ? 1 : std::min<int64_t>(variant.depth() / kLanes, 4));
  writer.Define("B_RUN", product.RunOfB(kLanes) == kLanes ? 1 : variant.block_n / kLanes);
  task.SetGroups(product.Blocks(variant.block_m, variant.block_n), variant.threads());
  task.local_memory_bytes = variant.LocalBytes();
  writer.Finish("gemm", "gemm_tiled.cl");
  return task;
}

}  // namespace foldc
