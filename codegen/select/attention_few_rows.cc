// Attention for a decoded token, whose keys are all that work-items and work-groups can divide.
#include <bit>
#include <numeric>

#include "codegen/ir/index.h"
#include "codegen/ir/value.h"
#include "codegen/select/attention_writer.h"
#include "codegen/select/tiling.h"

namespace foldc {
namespace {

constexpr int64_t kChunk = AttentionWriter::kChunk;

// The map that makes the stage's results of those of each split of the keys.
Stage CombiningMap(const Stage& stage, const Pipeline& pipeline, FieldId parts) {
  const auto& attention = stage.As<Attention>();
  const Dim columns = ExtentOf(attention.column);
  const auto each_split = [&](Expr column) {
    Exprs loads;
    for (int64_t split = 0; split < pipeline.field(parts).shape[2].Fixed(); ++split) {
      loads.push_back(pipeline.Load(parts, {Flatten(attention.batch, ExtentsOf(attention.batch)),
                                            attention.row, split, column}));
    }
    return loads;
  };
  const Exprs peaks = each_split(columns + 1);
  const Expr peak = std::accumulate(peaks.begin() + 1, peaks.end(), peaks[0], Max);
  const auto combined = [&](Expr column) {
    Expr sum = Zero(DType::kFloat32);
    const Exprs terms = each_split(column);
    for (size_t i = 0; i < terms.size(); ++i)
      sum = Add(sum, Multiply(terms[i], Apply(Op::kExp, {Subtract(peaks[i], peak)})));
    return sum;
  };
  const Expr total = combined(columns);
  Point point;
  point.at.Bind(attention.result,
                ResultOf(attention, Divide(combined(attention.column), total), total));
  Exprs axes = attention.batch;
  axes.insert(axes.end(), {attention.row, attention.column});
  Stage map{.work = MapStage{axes}};
  for (const Store& store : stage.stores) map.stores.push_back(point.Place(store));
  return map;
}

// Each turn holds a key's and a value's chunk in registers, and each head a query's and its sums.
int64_t MostPairsOfChunks(const AttentionWriter& out) {
  return std::clamp<int64_t>(out.selection.target.max_attention_floats / (2 * kChunk), 1, 4);
}

// How many neighbours in the batch have the same keys and values, up to that many.
int64_t HeadsThatShareKeys(const AttentionWriter& out) {
  const Expr last = out.attention.batch.empty() ? 0 : out.attention.batch.back();
  for (int64_t heads = MostPairsOfChunks(out); heads > 1 && !last->is_free; --heads) {
    const int64_t count = ExtentOf(last).Fixed();
    if (count % heads != 0) continue;
    const Expr head = Variable("head", heads);
    Substitution at({last}, {(Variable("heads", count / heads) * heads) + head});
    if (!Mentions(at(out.attention.keys), head) && !Mentions(at(out.attention.value), head))
      return heads;
  }
  return 1;
}

// [batch, row, split, column], then each split's total weight and its greatest score. Nothing if
// the rows keep the device busy as it is.
std::optional<Dims> ShapeOfParts(const AttentionWriter& out) {
  constexpr int64_t kMaxSplits = 32;
  const int64_t groups = CeilDiv(Typical(out.batches) * out.TypicalRows(), HeadsThatShareKeys(out));
  const int64_t splits = std::min(out.selection.target.compute_units / groups, kMaxSplits);
  if (!SharesKeysInAGroup(out) || splits < 2) return std::nullopt;
  return Dims{out.batches, Dim::Min(out.rows, 2 * AttentionWriter::kMaxFewRows), splits,
              ExtentOf(out.attention.column) + 2};
}

void AddPartialStore(AttentionWriter& out, FieldId parts) {
  const Dims& shape = out.selection.pipeline.field(parts).shape;
  const Dim columns = ExtentOf(out.attention.column);
  const Expr column = Variable("column", columns);
  const auto store = [&](Expr place, std::string_view value, Expr guard) {
    return Store{.field = parts,
                 .index = {Variable("batch", out.batches), Variable("row", out.rows),
                           Variable("split", shape[2]), place},
                 .value = Placeholder(value, DType::kFloat32),
                 .guard = guard};
  };
  out.writer.AddAccessor(
      "store_part", "int batch, int row, int split, int column, float sum, float total, float peak",
      {},
      {store(column, "sum", 1), store(columns, "total", Same(column, 0)),
       store(columns + 1, "peak", Same(column, 0))});
}

void WriteForFewRows(AttentionWriter& out, int64_t heads, std::optional<FieldId> parts) {
  const int64_t size =
      std::max(ExtentOf(out.attention.depth).Fixed(), ExtentOf(out.attention.column).Fixed());
  const auto lanes = static_cast<int64_t>(std::bit_ceil<uint64_t>(CeilDiv(size, kChunk)));
  heads = heads <= lanes ? heads : 1;
  const int64_t group = out.selection.target.max_group_size;
  const int64_t teams = group / lanes;
  const int64_t turns = std::min(lanes, MostPairsOfChunks(out)) / heads;
  const Dim splits = parts ? out.selection.pipeline.field(*parts).shape[2] : 1;
  out.AddPlainOperands(lanes, lanes);
  out.AddScores(out.attention.score, 1, out.fetched_keys);
  if (parts) {
    AddPartialStore(out, *parts);
  } else {
    out.AddStore(1);
  }
  out.writer.Define("GROUP", group);
  out.writer.Define("LANES", lanes);
  out.writer.Define("TURNS", turns);
  out.writer.Define("HEADS", heads);
  out.writer.Define("SPLITS", splits);
  out.task.SetGroups(out.batches.FloorDividedBy(heads) * out.rows * splits, group);
  out.task.local_memory_bytes =
      RoundUp(4 * ((group * kChunk) + (2 * teams) + (heads * teams * turns * (lanes + 2))), 16);
  out.writer.Finish("attention", "attention_few_rows.cl");
}

}  // namespace

bool SharesKeysInAGroup(const AttentionWriter& out) {
  constexpr int64_t kLeastKeys = 64;
  return out.HasFewRows() && out.selection.target.max_team_size > 1 &&
         (!out.keys.is_number() || out.keys.Fixed() >= kLeastKeys);
}

void WriteAttentionOfFewRows(AttentionWriter& out) { WriteForFewRows(out, 1, std::nullopt); }

std::vector<Task> SelectSplitAttention(const Stage& stage, Selection& selection) {
  AttentionWriter out(stage, selection);
  const std::optional<Dims> shape = ShapeOfParts(out);
  if (!shape) return {};
  Field field;
  field.dtype = DType::kFloat32;
  field.shape = *shape;
  field.inner_axis = 3;
  const FieldId parts = selection.AddScratch(std::move(field));
  Task combine = SelectMap(CombiningMap(stage, selection.pipeline, parts), selection);
  WriteForFewRows(out, HeadsThatShareKeys(out), parts);
  out.task.flops = combine.flops = 0;
  return {std::move(out.task), std::move(combine)};
}

}  // namespace foldc
