// Attention in one kernel: the softmax is kept running, so the weights never reach memory.
#include <bit>

#include "codegen/ir/index.h"
#include "codegen/ir/value.h"
#include "codegen/select/chunks.h"
#include "codegen/select/tiling.h"

namespace foldc {
namespace {

constexpr int64_t kChunk = 8;  // Elements.

constexpr int64_t kMaxFewRows = 4;

class AttentionSelector {
 public:
  AttentionSelector(const Stage& stage, const Selection& selection)
      : stage_(stage),
        attention_(stage.As<Attention>()),
        selection_(selection),
        batches_(CountOf(attention_.batch)),
        rows_(ExtentOf(attention_.row)),
        keys_(ExtentOf(attention_.key)),
        fetched_keys_(Dim::Max(keys_, 1)) {}

  Task Run() && {
    writer_.Define("ROWS", rows_);
    writer_.Define("KEYS", fetched_keys_);
    writer_.Define("COLUMNS", ExtentOf(attention_.column));
    task_.flops = 2 * Typical(batches_ * rows_ * keys_ *
                              (ExtentOf(attention_.depth) + ExtentOf(attention_.column)));
    if (!HasFewRows() && selection_.uses_tensor_cores() &&
        selection_.options.precision == Precision::kFp16) {
      WriteForTensorCores();
    } else {
      WritePortable();
    }
    return std::move(task_);
  }

 private:
  int64_t TypicalRows() const { return selection_.rows > 0 ? selection_.rows : Typical(rows_); }
  // As when a token is decoded: only the keys can be shared out.
  bool HasFewRows() const { return TypicalRows() <= kMaxFewRows; }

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
  void AddScores(int64_t lanes, const Dim& vectors) {
    Exprs scores;
    for (int64_t lane = 0; lane < lanes; ++lane) {
      const Expr key = (LoopVariable("vector", vectors) * lanes) + lane;
      Substitution at = InBatch();
      at.Bind({attention_.row, attention_.key, attention_.product},
              {Variable("row", rows_), key,
               Placeholder(absl::StrCat("scores[", lane, "]"), DType::kFloat32)});
      scores.push_back(Select(Below(key, keys_), at(attention_.score), Lowest(DType::kFloat32)));
    }
    writer_.AddAccessor("score", "int batch, int row, int vector, float* scores",
                        AssignEach("scores", scores));
  }

  void AddStore(int64_t lanes) {
    const Dim columns = ExtentOf(attention_.column);
    std::vector<Store> stores;
    for (int64_t lane = 0; lane < lanes; ++lane) {
      const Expr column = (Variable("vector", CeilDiv(columns, lanes)) * lanes) + lane;
      Point point{.at = InBatch(), .inside = Below(column, columns)};
      point.at.Bind({attention_.row, attention_.column, attention_.result},
                    {Variable("row", rows_), column,
                     Select(AtLeast(keys_, 1),
                            Placeholder(absl::StrCat("sums[", lane, "]"), DType::kFloat32), 0)});
      for (const Store& store : stage_.stores) stores.push_back(point.Place(store));
    }
    writer_.AddAccessor("store", "int batch, int row, int vector, const float* sums", {},
                        std::move(stores));
  }

  void WritePortable() {
    const int64_t column_chunks = CeilDiv(ExtentOf(attention_.column).Fixed(), kChunk);
    AddOperands(CeilDiv(ExtentOf(attention_.depth).Fixed(), kChunk), column_chunks,
                [&](std::string_view name, const Exprs& lanes) {
                  writer_.AddAccessor(name, "int batch, int row, int chunk, float* elements",
                                      AssignEach("elements", lanes));
                });
    AddScores(1, fetched_keys_);
    AddStore(kChunk);
    int64_t team = 1;
    const int64_t wanted_items = selection_.target.busy_items() / 4;
    const int64_t group = std::min<int64_t>(selection_.target.max_team_size, 128);
    const int64_t largest = HasFewRows() ? std::min(group, Typical(keys_)) : 8;
    while (2 * team <= largest && team * Typical(batches_) * TypicalRows() < wanted_items)
      team *= 2;
    writer_.Define("BATCHES", batches_);
    constexpr int64_t kMaxPlainKeys = 4096;
    writer_.Define("FLUSH", IsAtLeast(kMaxPlainKeys * team, keys_) ? 0 : kMaxPlainKeys / 4);
    writer_.Define("TEAM", team);
    writer_.Define("GROUP", group);
    task_.SetGroups(CeilDiv(batches_ * rows_, group / team), group);
    task_.local_memory_bytes = team > 1 ? group * (kChunk + 2) * 4 : 0;
    writer_.Finish("attention", "attention.cl");
  }

  void WriteForTensorCores() {
    constexpr int64_t kBlock = 64;  // Rows of a work-group, and keys of a step.
    const auto chunks_of = [](Expr axis) {
      return static_cast<int64_t>(
          std::bit_ceil(std::max<uint64_t>(CeilDiv(ExtentOf(axis).Fixed(), kChunk), 4)));
    };
    const int64_t depth_chunks = chunks_of(attention_.depth);
    const int64_t column_chunks = chunks_of(attention_.column);
    AddOperands(depth_chunks, column_chunks, [&](std::string_view name, const Exprs& lanes) {
      AddChunkSource(name, "int batch, int row, int step, int chunk", lanes, writer_, selection_);
    });
    AddScores(2, CeilDiv(fetched_keys_, kBlock) * (kBlock / 2));
    AddStore(2);
    writer_.Define("HALVES", 1);
    writer_.Define("BLOCK", kBlock);
    task_.SetGroups(batches_ * CeilDiv(rows_, kBlock), 2 * kBlock);
    task_.local_memory_bytes = kBlock * ((3 * depth_chunks) + (2 * column_chunks)) * kChunkBytes;
    writer_.Finish("attention", "attention_tensor_cores.cl");
  }

  const Stage& stage_;
  const Attention& attention_;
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

}  // namespace foldc
