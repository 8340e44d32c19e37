// The GEMM without local memory: for targets where that does not pay, and for rare types.
#include "codegen/ir/index.h"
#include "codegen/ir/value.h"
#include "codegen/select/product.h"
#include "codegen/select/tiling.h"

namespace foldc {
namespace {

// As much depth as fits one step evenly, and within one tap if it can: the bounds test is then made
// once for the step.
int64_t StepDepth(const Product& product, int64_t most) {
  if (!product.k.is_number()) return std::min<int64_t>(most, 16);
  for (const int64_t whole : {product.inner_depth().Fixed(), product.k.Fixed()}) {
    for (int64_t depth = std::min(whole, most); depth >= 16; --depth) {
      if (whole % depth == 0 && depth % PowerOfTwoDividing(whole, 8) == 0) return depth;
    }
  }
  return std::min({product.k.Fixed(), most, int64_t{16}});
}

// The target's own tile, unless tuning found a better one.
RegisterTile ChooseTile(const Product& product, RegisterTile own, const Selection& selection,
                        Task& task) {
  if (!selection.target.Has(runtime::kGpu) || selection.target.max_tiled_sums > 0) return own;
  std::vector<RegisterTile> tiles;
  std::vector<std::string> names;
  const auto offer = [&](int64_t rows, int64_t columns, int64_t group_size) {
    const RegisterTile tile{product.RowsOfTile(rows), columns, own.depth, group_size};
    std::string name = absl::StrCat(tile.rows, "x", columns, " group ", group_size);
    if (columns >= 2 * std::max<int64_t>(Typical(product.n), 4) ||
        std::ranges::count(names, name) > 0)
      return;
    tiles.push_back(tile);
    names.push_back(std::move(name));
  };
  // With hardly any of B to share, more rows only hold more addresses in registers.
  if (Typical(product.n) == 1) offer(2, own.columns, own.group_size);
  offer(own.rows, own.columns, own.group_size);
  for (const int64_t group_size : {own.group_size, 2 * own.group_size, own.group_size / 4}) {
    for (const auto& [rows, columns] : {std::pair(4, 4), {2, 8}, {4, 8}, {2, 4}, {8, 4}, {1, 8}})
      offer(rows, columns, group_size);
  }
  return tiles[selection.Choose(product.Key(), std::move(names), task)];
}

}  // namespace

Task SelectRegisterGemm(const Stage& stage, Selection& selection) {
  Task task;
  KernelWriter writer(selection, task);
  Product product(stage, selection);
  const DType type = stage.As<Contraction>().result->type;
  RegisterTile own = selection.target.register_tile;
  own.columns = product.RegisterColumns();
  const RegisterTile tile = ChooseTile(product, own, selection, task);
  const int64_t columns = tile.columns;
  const int64_t rows = product.RowsOfTile(tile.rows);
  const int64_t depth = StepDepth(product, tile.depth);
  const int64_t lanes = product.RunOfA(8) == 8 || depth > 32 ? PowerOfTwoDividing(depth, 8) : depth;
  product.PackWeights(own.columns);

  const Expr start = LoopVariable("step", product.Steps(depth)) * depth;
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
  product.Finish(writer, columns, task);

  // Neighbouring work-items share whichever operand would otherwise leave the cache.
  constexpr int64_t kCacheBytes = 256 << 10;
  const bool columns_first = Typical(product.n * product.k) * BytesOf(type) <= kCacheBytes ||
                             Typical(product.m) > Typical(product.n);

  product.DefineFactors(writer);
  writer.Define("BATCHES", product.batches);
  writer.Define("TILE_M", rows);
  writer.Define("TILE_N", columns);
  writer.Define("DEPTH", depth);
  writer.Define("CHUNK", lanes);
  product.DefineSteps(writer, depth, depth);
  writer.Define("COLUMNS_FIRST", columns_first ? 1 : 0);
  task.SetItems(product.Blocks(rows, columns), tile.group_size);
  writer.Finish("gemm", "gemm_registers.cl");
  return task;
}

}  // namespace foldc
