// The product for CPUs, and for types other than float everywhere.
#include "codegen/ir/index.h"
#include "codegen/ir/value.h"
#include "codegen/select/product.h"
#include "codegen/select/tiling.h"

namespace foldc {
namespace {

// As much depth as fits one step evenly, and within one tap if it can: the bounds test is then made
// once for the step.
int64_t StepDepth(const Product& product) {
  constexpr int64_t kMost = 64;
  for (const int64_t whole : {product.inner_depth(), product.k}) {
    for (int64_t depth = std::min(whole, kMost); depth >= 16; --depth) {
      if (whole % depth == 0 && depth % PowerOfTwoDividing(whole, 8) == 0) return depth;
    }
  }
  return std::min<int64_t>(product.k, 16);
}

}  // namespace

Launch SelectRegisterGemm(const Stage& stage, const Selection& selection) {
  Launch launch;
  KernelWriter writer(selection, launch);
  Product product(stage, selection);
  const DType type = stage.As<Contraction>().result->type;
  // Twelve vectors of sums and three for the operands fill AVX2's sixteen registers.
  const int64_t columns = !selection.is_cpu() || product.n <= 4 ? 4 : product.n <= 8 ? 8 : 16;
  const int64_t rows = CeilDiv(product.m, CeilDiv(product.m, selection.is_cpu() ? 6 : 4));
  const int64_t depth = selection.is_cpu() ? StepDepth(product) : std::min<int64_t>(product.k, 8);
  const int64_t lanes = product.RunOfA(8) == 8 || depth > 32 ? PowerOfTwoDividing(depth, 8) : depth;
  product.PackWeights(columns, Narrowing::kNone);

  const int64_t steps = CeilDiv(product.k, depth);
  const Expr start = LoopVariable("step", steps) * depth;
  const Expr chunk = start + (LoopVariable("chunk", depth / lanes) * lanes);
  Exprs a;
  for (int64_t lane = 0; lane < lanes; ++lane) {
    a.push_back(product.A(Variable("row", product.m), chunk + lane));
  }
  writer.AddAccessor("load_a", "int batch, int row, int step, int chunk, ELEMENT* a",
                     AssignEach("a", a));
  const Expr vector = Variable("vector", CeilDiv(product.n, columns));
  Exprs b;
  for (int64_t lane = 0; lane < columns; ++lane) {
    b.push_back(product.B(start + LoopVariable("depth", depth), (vector * columns) + lane));
  }
  writer.AddAccessor("load_b", "int batch, int vector, int step, int depth, ELEMENT* b",
                     AssignEach("b", b));
  product.Finish(writer, columns, launch);

  // Neighbouring work-items share whichever operand would otherwise leave the cache.
  constexpr int64_t kCacheBytes = 256 << 10;
  const bool columns_first =
      product.n * product.k * BytesOf(type) <= kCacheBytes || product.m > product.n;
  writer.Define("ELEMENT", ClType(type));
  writer.Define("BATCHES", product.batches);
  writer.Define("TILE_M", rows);
  writer.Define("TILE_N", columns);
  writer.Define("DEPTH", depth);
  writer.Define("CHUNK", lanes);
  writer.Define("STEPS", steps);
  writer.Define("COLUMNS_FIRST", columns_first ? 1 : 0);
  const int64_t items = product.batches * CeilDiv(product.m, rows) * CeilDiv(product.n, columns);
  const int64_t group = selection.is_cpu() ? 1 : 64;
  SetGrid(launch, CeilDiv(items, group), group);
  writer.Finish("gemm", "gemm_registers.cl");
  return launch;
}

}  // namespace foldc
