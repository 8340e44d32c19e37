#include "codegen/transform/tables.h"

#include <algorithm>
#include <cstring>
#include <map>

namespace foldc {
namespace {

// In tiles, so that both are read by whole cache lines.
bool IsTransposed(const Tensor& a, const Tensor& b) {
  constexpr int64_t kTileRows = 64;
  const int64_t rows = a.dim(0);
  const int64_t columns = a.dim(1);
  const int64_t bytes = BytesOf(a.dtype());
  const std::byte* first = a.bytes().data();
  const std::byte* second = b.bytes().data();
  for (int64_t top = 0; top < rows; top += kTileRows) {
    for (int64_t column = 0; column < columns; ++column) {
      for (int64_t row = top; row < std::min(top + kTileRows, rows); ++row) {
        if (std::memcmp(first + (((row * columns) + column) * bytes),
                        second + (((column * rows) + row) * bytes), bytes) != 0)
          return false;
      }
    }
  }
  return true;
}

bool IsMatrix(const Field& field) {
  return field.is_constant() && field.shape.size() == 2 && BytesOf(field.dtype) > 0;
}

bool IsOnlyLookedUp(const Pipeline& pipeline, FieldId id) {
  return std::ranges::all_of(pipeline.field(id).readers, [&](StageId reader) {
    const Stage& stage = pipeline.stage(reader);
    return stage.Is<MapStage>() && std::ranges::all_of(stage.Loads(), [&](Expr load) {
             return IdOf(load) != id || LooksUp(load);
           });
  });
}

}  // namespace

void RewriteLoads(Pipeline& pipeline, FieldId field, absl::FunctionRef<Expr(Expr)> rewrite) {
  Substitution rewriting;
  rewriting.OnLoad([&](Expr load) { return IdOf(load) == field ? rewrite(load) : load; });
  for (const StageId reader : std::set(pipeline.field(field).readers)) {
    Stage stage = pipeline.Take(reader);
    stage.ForEachExpr([&](Expr& expr) { expr = rewriting(expr); });
    pipeline.Put(reader, std::move(stage));
  }
}

void TieTables(Pipeline& pipeline) {
  std::map<std::tuple<DType, int64_t, int64_t>, std::vector<FieldId>> weights;
  std::vector<FieldId> tables;
  for (FieldId id = 0; id < pipeline.num_fields(); ++id) {
    const Field& field = pipeline.field(id);
    if (!IsMatrix(field) || field.readers.empty()) continue;
    (IsOnlyLookedUp(pipeline, id)
         ? tables
         : weights[{field.dtype, field.constant.dim(0), field.constant.dim(1)}])
        .push_back(id);
  }
  for (const FieldId id : tables) {
    const Tensor& table = pipeline.field(id).constant;
    const std::vector<FieldId>& alike = weights[{table.dtype(), table.dim(1), table.dim(0)}];
    const auto twin = std::ranges::find_if(
        alike, [&](FieldId other) { return IsTransposed(table, pipeline.field(other).constant); });
    if (twin == alike.end()) continue;
    RewriteLoads(pipeline, id, [&](Expr load) {
      return pipeline.Load(*twin, {load->operands[1], load->operands[0]});
    });
  }
  const auto tolerates = [&](StageId reader) {
    const Stage& stage = pipeline.stage(reader);
    return !stage.Is<MapStage>() || pipeline.field(stage.stores[0].field).tolerates_rounding;
  };
  for (FieldId id = 0; id < pipeline.num_fields(); ++id) {
    Field& field = pipeline.field(id);
    if (field.is_constant())
      field.tolerates_rounding = std::ranges::all_of(field.readers, tolerates);
  }
}

}  // namespace foldc
