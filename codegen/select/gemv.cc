// The GEMM for few rows, and for a lone work-group: teams divide the depth, and read B once.
#include <bit>

#include "codegen/ir/index.h"
#include "codegen/ir/value.h"
#include "codegen/select/product.h"

namespace foldc {
namespace {

constexpr int64_t kLanes = 4;

void AddLoads(const Product& product, int64_t chunk, KernelWriter& writer) {
  const Expr start = LoopVariable("step", product.Steps(chunk)) * chunk;
  const Expr column = Variable("vector", CeilDiv(product.n, kLanes)) * kLanes;
  Exprs a;
  Exprs b;
  for (int64_t depth = 0; depth < chunk; ++depth) {
    a.push_back(product.A(Variable("row", product.m), start + depth));
    for (int64_t lane = 0; lane < kLanes; ++lane)
      b.push_back(product.B(start + depth, column + lane));
  }
  writer.AddAccessor("load_a", "int batch, int row, int step, ELEMENT* a", AssignEach("a", a));
  writer.AddAccessor("load_b", "int batch, int vector, int step, ELEMENT* b", AssignEach("b", b));
}

}  // namespace

Task SelectGemv(const Stage& stage, const RowNorm* /*norm*/, Selection& selection) {
  Task task;
  KernelWriter writer(selection, task);
  Product product(stage, selection);
  const Target& target = selection.target;
  // As the kernels for more rows do, so that both can read one copy.
  product.PackWeights(selection.uses_tensor_cores() && !selection.in_one_group ? 1 : kTiledPanel);
  const Product::Reading reading = product.ReadingOfB();
  const int64_t chunk = std::min(
      Typical(product.k),
      reading.along_columns ? kLanes : std::max<int64_t>(16 / reading.element_bytes, kLanes));
  const int64_t steps = Typical(product.Steps(chunk));
  const int64_t rows = product.RowsOfTile(kMaxGemvRows);
  const int64_t tiles = product.Problem().Blocks(rows, kLanes);

  // Neighbours read whole cache lines: by their columns if B lies so, else by their depths.
  constexpr int64_t kLineItems = 8;
  const int64_t run = !reading.along_columns                       ? 1
                      : tiles >= kLineItems * target.compute_units ? kLineItems
                                                                   : kLineItems / 2;
  const int64_t group =
      selection.in_one_group ? target.max_group_size : target.max_team_size / (run == 1 ? 2 : 1);
  const int64_t wanted_items = selection.in_one_group ? group : target.busy_items();
  int64_t team = 1;
  while (team < std::min(steps, group / run) &&
         (2 * team * tiles <= wanted_items || team * run < kLineItems)) {
    team *= 2;
  }

  AddLoads(product, chunk, writer);
  product.Finish(writer, kLanes, task);
  const DType type = stage.As<Contraction>().result->type;

  writer.Define("BATCHES", product.batches);
  writer.Define("TILE_M", rows);
  writer.Define("CHUNK", chunk);
  product.DefineSteps(writer, chunk, chunk, team);
  writer.Define("TEAM", team);
  writer.Define("RUN", run);
  writer.Define("GROUP", group);
  task.SetGroups(CeilDiv(product.Blocks(rows, kLanes), group / team), group);
  task.local_memory_bytes = team > 1 ? rows * group * kLanes * BytesOf(type) : 0;
  writer.Finish("gemv", "gemv.cl");
  return task;
}

}  // namespace foldc
