// Attention in one kernel: the softmax is kept running, so the weights never reach memory.
#include <bit>
#include <numeric>

#include "codegen/ir/factors.h"
#include "codegen/ir/index.h"
#include "codegen/ir/value.h"
#include "codegen/select/chunks.h"
#include "codegen/select/key_limit.h"
#include "codegen/select/tiling.h"

namespace foldc {
namespace {

constexpr int64_t kChunk = 8;  // Elements.

constexpr int64_t kBlock = 64;  // On tensor cores: rows of a work-group, and keys of a step.
constexpr int64_t kMaxFewRows = 4;

// A factor of all keys applies to the similarities instead, so that keys are read as they lie.
Attention WithPlainKeys(Attention attention) {
  const auto [keys, factor] = WithoutLiteralFactor(attention.keys);
  attention.keys = keys;
  attention.score =
      Substitution({attention.product}, {TimesFactor(attention.product, factor)})(attention.score);
  return attention;
}

// Such a factor keeps the order of scores, so it can join the exponential's.
Factored WithoutShrinkingFactor(Expr score) {
  const auto [rest, factor] = WithoutLiteralFactor(score);
  const double value = ValueOfFactor(factor);
  if (value > 0x1p-20 && value <= 1) return {rest, LiteralLike(score, value)};
  return {score, LiteralLike(score, 1)};
}

// From a weighted mean of values, and the total of those weights.
Expr ResultOf(const Attention& attention, Expr mean, Expr total) {
  if (attention.zeroes_undefined_rows) mean = Select(Less(0, total), mean, 0);
  return Select(AtLeast(ExtentOf(attention.key), 1), mean, 0);
}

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

class AttentionSelector {
 public:
  AttentionSelector(const Stage& stage, const Selection& selection)
      : stage_(stage),
        attention_(WithPlainKeys(stage.As<Attention>())),
        selection_(selection),
        batches_(CountOf(attention_.batch)),
        rows_(ExtentOf(attention_.row)),
        keys_(ExtentOf(attention_.key)),
        fetched_keys_(Dim::Max(keys_, 1)) {
    writer_.Define("ROWS", rows_);
    writer_.Define("KEYS", fetched_keys_);
    writer_.Define("COLUMNS", ExtentOf(attention_.column));
    task_.flops = 2 * Typical(batches_ * rows_ * keys_ *
                              (ExtentOf(attention_.depth) + ExtentOf(attention_.column)));
  }

  Task Run() && {
    if (SharesKeysInAGroup()) {
      WriteForFewRows(1, std::nullopt);
    } else if (!HasFewRows() && selection_.uses_tensor_cores() &&
               selection_.options.precision == Precision::kFp16) {
      WriteForTensorCores();
    } else {
      WritePortable();
    }
    return std::move(task_);
  }

  // [batch, row, split, column], then each split's total weight and its greatest score. Nothing if
  // the rows keep the device busy as it is.
  std::optional<Dims> ShapeOfParts() const {
    constexpr int64_t kMaxSplits = 32;
    const int64_t groups = CeilDiv(Typical(batches_) * TypicalRows(), HeadsThatShareKeys());
    const int64_t splits = std::min(selection_.target.compute_units / groups, kMaxSplits);
    if (!SharesKeysInAGroup() || splits < 2) return std::nullopt;
    return Dims{batches_, Dim::Min(rows_, 2 * kMaxFewRows), splits,
                ExtentOf(attention_.column) + 2};
  }

  Task Split(FieldId parts) && {
    WriteForFewRows(HeadsThatShareKeys(), parts);
    task_.flops = 0;
    return std::move(task_);
  }

 private:
  int64_t TypicalRows() const { return selection_.rows > 0 ? selection_.rows : Typical(rows_); }
  // As when a token is decoded: only the keys can be shared out.
  bool HasFewRows() const { return TypicalRows() <= kMaxFewRows; }
  bool SharesKeysInAGroup() const {
    constexpr int64_t kLeastKeys = 64;
    return HasFewRows() && selection_.target.max_team_size > 1 &&
           (!keys_.is_number() || keys_.Fixed() >= kLeastKeys);
  }

  // Each turn holds a key's and a value's chunk in registers, and each head a query's and its sums.
  int64_t MostPairsOfChunks() const {
    return std::clamp<int64_t>(selection_.target.max_attention_floats / (2 * kChunk), 1, 4);
  }

  // How many neighbours in the batch have the same keys and values, up to that many.
  int64_t HeadsThatShareKeys() const {
    const Expr last = attention_.batch.empty() ? 0 : attention_.batch.back();
    for (int64_t heads = MostPairsOfChunks(); heads > 1 && !last->is_free; --heads) {
      const int64_t count = ExtentOf(last).Fixed();
      if (count % heads != 0) continue;
      const Expr head = Variable("head", heads);
      Substitution at({last}, {(Variable("heads", count / heads) * heads) + head});
      if (!Mentions(at(attention_.keys), head) && !Mentions(at(attention_.value), head))
        return heads;
    }
    return 1;
  }

  Substitution InBatch() const {
    return {attention_.batch, Unflatten(Variable("batch", batches_), ExtentsOf(attention_.batch))};
  }

  // Chunk `chunk` along `inner` of row `row` along `outer`; zeros past the end.
  Exprs ChunkOf(Expr operand, Expr outer, Expr inner, int64_t chunks) const {
    Exprs lanes;
    for (int64_t lane = 0; lane < kChunk; ++lane) {
      const Expr position = (Variable("chunk", chunks) * kChunk) + lane;
      Substitution at = InBatch();
      at.Bind({outer, inner},
              {LoopVariable("row", outer == attention_.key && outer->is_free ? fetched_keys_
                                                                             : ExtentOf(outer)),
               position});
      lanes.push_back(Select(Below(position, ExtentOf(inner)), at(operand), Zero(operand->type)));
    }
    return lanes;
  }

  // Calls `add` with the name and the chunk of each operand.
  void AddOperands(int64_t depth_chunks, int64_t column_chunks,
                   absl::FunctionRef<void(std::string_view, const Exprs&)> add) {
    add("QUERY", ChunkOf(attention_.query, attention_.row, attention_.depth, depth_chunks));
    add("KEY", ChunkOf(attention_.keys, attention_.key, attention_.depth, depth_chunks));
    add("VALUE", ChunkOf(attention_.value, attention_.key, attention_.column, column_chunks));
    writer_.Define("DEPTH_CHUNKS", depth_chunks);
    writer_.Define("COLUMN_CHUNKS", column_chunks);
  }

  // Turns `lanes` similarities, of the keys from vector * lanes on, into scores in place.
  void AddScores(Expr score, int64_t lanes, const Dim& vectors) {
    Exprs scores;
    for (int64_t lane = 0; lane < lanes; ++lane) {
      const Expr key = (LoopVariable("vector", vectors) * lanes) + lane;
      Substitution at = InBatch();
      at.Bind({attention_.row, attention_.key, attention_.product},
              {Variable("row", rows_), key,
               Placeholder(absl::StrCat("scores[", lane, "]"), DType::kFloat32)});
      scores.push_back(at(score));
    }
    writer_.AddAccessor("score", "int batch, int row, int vector, float* scores",
                        AssignEach("scores", scores));
  }

  void AddLimit(Expr limit) {
    Substitution at = InBatch();
    at.Bind(attention_.row, Variable("row", rows_));
    writer_.AddAccessor("limit", "int batch, int row, int* limit", {{"*limit", at(limit)}});
  }

  void AddStore(int64_t lanes) {
    const Dim columns = ExtentOf(attention_.column);
    std::vector<Store> stores;
    for (int64_t lane = 0; lane < lanes; ++lane) {
      const Expr column = (Variable("vector", CeilDiv(columns, lanes)) * lanes) + lane;
      Point point{.at = InBatch(), .inside = Below(column, columns)};
      point.at.Bind(
          {attention_.row, attention_.column, attention_.result},
          {Variable("row", rows_), column,
           ResultOf(attention_, Placeholder(absl::StrCat("sums[", lane, "]"), DType::kFloat32),
                    Placeholder("total", DType::kFloat32))});
      for (const Store& store : stage_.stores) stores.push_back(point.Place(store));
    }
    writer_.AddAccessor("store", "int batch, int row, int vector, const float* sums, float total",
                        {}, std::move(stores));
  }

  void AddPlainOperands(int64_t depth_chunks, int64_t column_chunks) {
    AddOperands(depth_chunks, column_chunks, [&](std::string_view name, const Exprs& lanes) {
      writer_.AddAccessor(name, "int batch, int row, int chunk, float* elements",
                          AssignEach("elements", lanes));
    });
  }

  void AddPartialStore(FieldId parts) {
    const Dims& shape = selection_.pipeline.field(parts).shape;
    const Dim columns = ExtentOf(attention_.column);
    const Expr column = Variable("column", columns);
    const auto store = [&](Expr place, std::string_view value, Expr guard) {
      return Store{.field = parts,
                   .index = {Variable("batch", batches_), Variable("row", rows_),
                             Variable("split", shape[2]), place},
                   .value = Placeholder(value, DType::kFloat32),
                   .guard = guard};
    };
    writer_.AddAccessor(
        "store_part",
        "int batch, int row, int split, int column, float sum, float total, float peak", {},
        {store(column, "sum", 1), store(columns, "total", Same(column, 0)),
         store(columns + 1, "peak", Same(column, 0))});
  }

  void WriteForFewRows(int64_t heads, std::optional<FieldId> parts) {
    const int64_t size =
        std::max(ExtentOf(attention_.depth).Fixed(), ExtentOf(attention_.column).Fixed());
    const auto lanes = static_cast<int64_t>(std::bit_ceil<uint64_t>(CeilDiv(size, kChunk)));
    heads = heads <= lanes ? heads : 1;
    const int64_t group = selection_.target.max_group_size;
    const int64_t teams = group / lanes;
    const int64_t turns = std::min(lanes, MostPairsOfChunks()) / heads;
    const Dim splits = parts ? selection_.pipeline.field(*parts).shape[2] : 1;
    AddPlainOperands(lanes, lanes);
    AddScores(attention_.score, 1, fetched_keys_);
    if (parts) {
      AddPartialStore(*parts);
    } else {
      AddStore(1);
    }
    writer_.Define("GROUP", group);
    writer_.Define("LANES", lanes);
    writer_.Define("TURNS", turns);
    writer_.Define("HEADS", heads);
    writer_.Define("SPLITS", splits);
    task_.SetGroups(batches_.FloorDividedBy(heads) * rows_ * splits, group);
    task_.local_memory_bytes =
        RoundUp(4 * ((group * kChunk) + (2 * teams) + (heads * teams * turns * (lanes + 2))), 16);
    writer_.Finish("attention", "attention_few_rows.cl");
  }

  void WritePortable() {
    const int64_t column_chunks = CeilDiv(ExtentOf(attention_.column).Fixed(), kChunk);
    AddPlainOperands(CeilDiv(ExtentOf(attention_.depth).Fixed(), kChunk), column_chunks);
    const auto [limit, score] = WithoutKeyLimit(attention_);
    AddLimit(limit);
    AddScores(score, 1, fetched_keys_);
    AddStore(kChunk);
    int64_t team = 1;
    const int64_t wanted_items = selection_.target.busy_items() / 4;
    const int64_t floats = (ExtentOf(attention_.depth) + ExtentOf(attention_.column)).Fixed();
    const bool is_in_registers = floats <= selection_.target.max_attention_floats;
    const int64_t item_bytes = 4 * (2 + ((is_in_registers ? 1 : column_chunks) * kChunk));
    int64_t group = std::min<int64_t>(selection_.target.max_team_size, 128);
    while (group * item_bytes > selection_.target.local_memory_bytes) group /= 2;
    const int64_t largest = HasFewRows() ? std::min(group, Typical(keys_)) : 8;
    while (2 * team <= largest && team * Typical(batches_) * TypicalRows() < wanted_items)
      team *= 2;
    writer_.Define("BATCHES", batches_);
    constexpr int64_t kMaxPlainKeys = 4096;
    writer_.Define("FLUSH", IsAtLeast(kMaxPlainKeys * team, keys_) ? 0 : kMaxPlainKeys / 4);
    writer_.Define("TEAM", team);
    writer_.Define("GROUP", group);
    task_.SetGroups(CeilDiv(batches_ * rows_, group / team), group);
    task_.local_memory_bytes = team > 1 || !is_in_registers ? group * item_bytes : 0;
    task_.registers += is_in_registers ? floats : 0;
    writer_.Finish("attention", is_in_registers ? "attention.cl" : "attention_local.cl");
  }

  // Where blocks of rows are too few to keep the device busy, sets of warps divide their keys.
  int64_t SlicesOf(int64_t most) const {
    constexpr int64_t kSetsPerUnit = 4;
    const int64_t groups = Typical(batches_) * CeilDiv(TypicalRows(), kBlock);
    const int64_t keys =
        keys_.is_number() ? keys_.Fixed() : std::max(Typical(keys_), TypicalRows());
    int64_t slices = 1;
    while (2 * slices <= std::min(most, CeilDiv(keys, kBlock)) &&
           2 * slices * groups <= kSetsPerUnit * selection_.target.compute_units) {
      slices *= 2;
    }
    return slices;
  }

  void WriteForTensorCores() {
    const auto chunks_of = [](Expr axis) {
      return static_cast<int64_t>(
          std::bit_ceil(std::max<uint64_t>(CeilDiv(ExtentOf(axis).Fixed(), kChunk), 4)));
    };
    const int64_t depth_chunks = chunks_of(attention_.depth);
    const int64_t column_chunks = chunks_of(attention_.column);
    const Target& target = selection_.target;
    const bool in_groups =
        target.Has(runtime::kWarpGroups) && std::min(depth_chunks, column_chunks) >= 8;
    task_.registers = (in_groups ? 96 : 112) + (4 * column_chunks);
    const int64_t query_bytes = kBlock * depth_chunks * kChunkBytes;
    const int64_t slice_bytes = 2 * kBlock * (depth_chunks + column_chunks) * kChunkBytes;
    const int64_t slices =
        SlicesOf(std::min({depth_chunks / 2, target.max_group_size / (2 * kBlock),
                           target.cost.unit_registers / (2 * kBlock * task_.registers),
                           (target.local_memory_bytes - query_bytes) / slice_bytes}));
    AddOperands(depth_chunks, column_chunks, [&](std::string_view name, const Exprs& lanes) {
      AddChunkSource(name, "int batch, int row, int step, int chunk", lanes, writer_, selection_);
    });
    const auto [limit, score] = WithoutKeyLimit(attention_);
    const bool has_limits = limit != Expr(keys_);
    AddLimit(limit);
    const Factored scaled = WithoutShrinkingFactor(score);
    AddScores(scaled.rest, 2, CeilDiv(fetched_keys_, slices * kBlock) * (slices * kBlock / 2));
    AddStore(2);
    writer_.Define("SCORE_FACTOR", LiteralText(scaled.factor));
    writer_.Define("HAS_LIMITS", has_limits ? 1 : 0);
    const bool is_whole = keys_.is_number() && keys_.Fixed() % (slices * kBlock) == 0;
    writer_.Define("MAY_PASS_LIMITS", has_limits || !is_whole ? 1 : 0);
    if (has_limits) writer_.Define("BATCHES", batches_);
    writer_.Define("HALVES", 1);
    writer_.Define("BLOCK", kBlock);
    writer_.Define("SLICES", slices);
    writer_.Define("IN_GROUPS", in_groups ? 1 : 0);
    task_.SetGroups(batches_ * CeilDiv(rows_, kBlock), 2 * kBlock * slices);
    task_.local_memory_bytes = query_bytes + (slices * slice_bytes);
    writer_.Finish("attention", "attention_tensor_cores.cl");
  }

  const Stage& stage_;
  Attention attention_;
  const Selection& selection_;
  Dim batches_;
  Dim rows_;
  Dim keys_;
  Dim fetched_keys_;  // The templates fetch one before they look at how many there are.
  Task task_;
  KernelWriter writer_{selection_, task_};
};

}  // namespace

Task SelectAttention(const Stage& stage, const Selection& selection) {
  return AttentionSelector(stage, selection).Run();
}

std::vector<Task> SelectSplitAttention(const Stage& stage, Selection& selection) {
  const std::optional<Dims> shape = AttentionSelector(stage, selection).ShapeOfParts();
  if (!shape) return {};
  Field field;
  field.dtype = DType::kFloat32;
  field.shape = *shape;
  field.inner_axis = 3;
  const FieldId parts = selection.AddScratch(std::move(field));
  Task combine = SelectMap(CombiningMap(stage, selection.pipeline, parts), selection);
  combine.flops = 0;
  return {AttentionSelector(stage, selection).Split(parts), std::move(combine)};
}

}  // namespace foldc
