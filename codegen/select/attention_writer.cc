#include "codegen/select/attention_writer.h"

#include "codegen/ir/factors.h"
#include "codegen/ir/index.h"
#include "codegen/ir/value.h"

namespace foldc {
namespace {

// A factor of all keys applies to the similarities instead, so that keys are read as they lie.
Attention WithPlainKeys(Attention attention) {
  const auto [keys, factor] = WithoutLiteralFactor(attention.keys);
  attention.keys = keys;
  attention.score =
      Substitution({attention.product}, {TimesFactor(attention.product, factor)})(attention.score);
  return attention;
}

}  // namespace

Expr ResultOf(const Attention& attention, Expr mean, Expr total) {
  if (attention.zeroes_undefined_rows) mean = Select(Less(0, total), mean, 0);
  return Select(AtLeast(ExtentOf(attention.key), 1), mean, 0);
}

AttentionWriter::AttentionWriter(const Stage& source, const Selection& context)
    : stage(source),
      attention(WithPlainKeys(stage.As<Attention>())),
      selection(context),
      batches(CountOf(attention.batch)),
      rows(ExtentOf(attention.row)),
      keys(ExtentOf(attention.key)),
      fetched_keys(Dim::Max(keys, 1)) {
  writer.Define("ROWS", rows);
  writer.Define("KEYS", fetched_keys);
  writer.Define("COLUMNS", ExtentOf(attention.column));
  task.flops =
      2 * Typical(batches * rows * keys * (ExtentOf(attention.depth) + ExtentOf(attention.column)));
}

Substitution AttentionWriter::InBatch() const {
  return {attention.batch, Unflatten(Variable("batch", batches), ExtentsOf(attention.batch))};
}

Exprs AttentionWriter::ChunkOf(Expr operand, Expr outer, Expr inner, int64_t chunks) const {
  Exprs lanes;
  for (int64_t lane = 0; lane < kChunk; ++lane) {
    const Expr position = (Variable("chunk", chunks) * kChunk) + lane;
    Substitution at = InBatch();
    at.Bind({outer, inner},
            {LoopVariable(
                 "row", outer == attention.key && outer->is_free ? fetched_keys : ExtentOf(outer)),
             position});
    lanes.push_back(Select(Below(position, ExtentOf(inner)), at(operand), Zero(operand->type)));
  }
  return lanes;
}

void AttentionWriter::AddOperands(int64_t depth_chunks, int64_t column_chunks,
                                  absl::FunctionRef<void(std::string_view, const Exprs&)> add) {
  add("QUERY", ChunkOf(attention.query, attention.row, attention.depth, depth_chunks));
  add("KEY", ChunkOf(attention.keys, attention.key, attention.depth, depth_chunks));
  add("VALUE", ChunkOf(attention.value, attention.key, attention.column, column_chunks));
  writer.Define("DEPTH_CHUNKS", depth_chunks);
  writer.Define("COLUMN_CHUNKS", column_chunks);
}

void AttentionWriter::AddPlainOperands(int64_t depth_chunks, int64_t column_chunks) {
  AddOperands(depth_chunks, column_chunks, [&](std::string_view name, const Exprs& lanes) {
    writer.AddAccessor(name, "int batch, int row, int chunk, float* elements",
                       AssignEach("elements", lanes));
  });
}

void AttentionWriter::AddScores(Expr score, int64_t lanes, const Dim& vectors) {
  Exprs scores;
  for (int64_t lane = 0; lane < lanes; ++lane) {
    const Expr key = (LoopVariable("vector", vectors) * lanes) + lane;
    Substitution at = InBatch();
    at.Bind({attention.row, attention.key, attention.product},
            {Variable("row", rows), key,
             Placeholder(absl::StrCat("scores[", lane, "]"), DType::kFloat32)});
    scores.push_back(at(score));
  }
  writer.AddAccessor("score", "int batch, int row, int vector, float* scores",
                     AssignEach("scores", scores));
}

void AttentionWriter::AddLimit(Expr limit) {
  Substitution at = InBatch();
  at.Bind(attention.row, Variable("row", rows));
  writer.AddAccessor("limit", "int batch, int row, int* limit", {{"*limit", at(limit)}});
}

void AttentionWriter::AddStore(int64_t lanes) {
  const Dim columns = ExtentOf(attention.column);
  std::vector<Store> stores;
  for (int64_t lane = 0; lane < lanes; ++lane) {
    const Expr column = (Variable("vector", CeilDiv(columns, lanes)) * lanes) + lane;
    Point point{.at = InBatch(), .inside = Below(column, columns)};
    point.at.Bind(
        {attention.row, attention.column, attention.result},
        {Variable("row", rows), column,
         ResultOf(attention, Placeholder(absl::StrCat("sums[", lane, "]"), DType::kFloat32),
                  Placeholder("total", DType::kFloat32))});
    for (const Store& store : stage.stores) stores.push_back(point.Place(store));
  }
  writer.AddAccessor("store", "int batch, int row, int vector, const float* sums, float total", {},
                     std::move(stores));
}

}  // namespace foldc
