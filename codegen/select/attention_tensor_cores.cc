// Attention in halves on NVIDIA's tensor cores.
#include <bit>

#include "codegen/ir/factors.h"
#include "codegen/ir/index.h"
#include "codegen/ir/value.h"
#include "codegen/select/attention_writer.h"
#include "codegen/select/chunks.h"
#include "codegen/select/key_limit.h"

namespace foldc {
namespace {

constexpr int64_t kChunk = AttentionWriter::kChunk;
constexpr int64_t kBlock = 64;  // Rows of a work-group, and keys of a step.

// Such a factor keeps the order of scores, so it can join the exponential's.
Factored WithoutShrinkingFactor(Expr score) {
  const auto [rest, factor] = WithoutLiteralFactor(score);
  const double value = ValueOfFactor(factor);
  if (value > 0x1p-20 && value <= 1) return {rest, LiteralLike(score, value)};
  return {score, LiteralLike(score, 1)};
}

// Where blocks of rows are too few to keep the device busy, sets of warps divide their keys.
int64_t SlicesOf(const AttentionWriter& out, int64_t most) {
  constexpr int64_t kSetsPerUnit = 4;
  const int64_t groups = Typical(out.batches) * CeilDiv(out.TypicalRows(), kBlock);
  const int64_t keys =
      out.keys.is_number() ? out.keys.Fixed() : std::max(Typical(out.keys), out.TypicalRows());
  int64_t slices = 1;
  while (2 * slices <= std::min(most, CeilDiv(keys, kBlock)) &&
         2 * slices * groups <= kSetsPerUnit * out.selection.target.compute_units) {
    slices *= 2;
  }
  return slices;
}

}  // namespace

void WriteAttentionOnTensorCores(AttentionWriter& out) {
  const auto chunks_of = [](Expr axis) {
    return static_cast<int64_t>(
        std::bit_ceil(std::max<uint64_t>(CeilDiv(ExtentOf(axis).Fixed(), kChunk), 4)));
  };
  const int64_t depth_chunks = chunks_of(out.attention.depth);
  const int64_t column_chunks = chunks_of(out.attention.column);
  const Target& target = out.selection.target;
  const bool in_groups =
      target.Has(runtime::kWarpGroups) && std::min(depth_chunks, column_chunks) >= 8;
  out.task.registers = (in_groups ? 96 : 112) + (4 * column_chunks);
  const int64_t query_bytes = kBlock * depth_chunks * kChunkBytes;
  const int64_t slice_bytes = 2 * kBlock * (depth_chunks + column_chunks) * kChunkBytes;
  const int64_t slices =
      SlicesOf(out, std::min({depth_chunks / 2, target.max_group_size / (2 * kBlock),
                              target.cost.unit_registers / (2 * kBlock * out.task.registers),
                              (target.local_memory_bytes - query_bytes) / slice_bytes}));
  out.AddOperands(depth_chunks, column_chunks, [&](std::string_view name, const Exprs& lanes) {
    AddChunkSource(name, "int batch, int row, int step, int chunk", lanes, out.writer,
                   out.selection);
  });
  const auto [limit, score] = WithoutKeyLimit(out.attention);
  const bool has_limits = limit != Expr(out.keys);
  out.AddLimit(limit);
  const Factored scaled = WithoutShrinkingFactor(score);
  out.AddScores(scaled.rest, 2, CeilDiv(out.fetched_keys, slices * kBlock) * (slices * kBlock / 2));
  out.AddStore(2);
  out.writer.Define("SCORE_FACTOR", LiteralText(scaled.factor));
  out.writer.Define("HAS_LIMITS", has_limits ? 1 : 0);
  const bool is_whole = out.keys.is_number() && out.keys.Fixed() % (slices * kBlock) == 0;
  out.writer.Define("MAY_PASS_LIMITS", has_limits || !is_whole ? 1 : 0);
  if (has_limits) out.writer.Define("BATCHES", out.batches);
  out.writer.Define("HALVES", 1);
  out.writer.Define("BLOCK", kBlock);
  out.writer.Define("SLICES", slices);
  out.writer.Define("IN_GROUPS", in_groups ? 1 : 0);
  out.task.SetGroups(out.batches * CeilDiv(out.rows, kBlock), 2 * kBlock * slices);
  out.task.local_memory_bytes = query_bytes + (slices * slice_bytes);
  out.writer.Finish("attention", "attention_tensor_cores.cl");
}

}  // namespace foldc
