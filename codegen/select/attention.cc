// Attention in one kernel: the softmax is kept running, so the weights never reach memory.
#include "codegen/ir/index.h"
#include "codegen/select/attention_writer.h"
#include "codegen/select/key_limit.h"

namespace foldc {
namespace {

constexpr int64_t kChunk = AttentionWriter::kChunk;

void WritePortable(AttentionWriter& out) {
  const int64_t column_chunks = CeilDiv(ExtentOf(out.attention.column).Fixed(), kChunk);
  out.AddPlainOperands(CeilDiv(ExtentOf(out.attention.depth).Fixed(), kChunk), column_chunks);
  const auto [limit, score] = WithoutKeyLimit(out.attention);
  out.AddLimit(limit);
  out.AddScores(score, 1, out.fetched_keys);
  out.AddStore(kChunk);
  int64_t team = 1;
  const int64_t wanted_items = out.selection.target.busy_items() / 4;
  const int64_t floats = (ExtentOf(out.attention.depth) + ExtentOf(out.attention.column)).Fixed();
  const bool is_in_registers = floats <= out.selection.target.max_attention_floats;
  const int64_t item_bytes = 4 * (2 + ((is_in_registers ? 1 : column_chunks) * kChunk));
  int64_t group = std::min<int64_t>(out.selection.target.max_team_size, 128);
  while (group > 1 && group * item_bytes > out.selection.target.local_memory_bytes) group /= 2;
  const int64_t largest = std::min(group, out.HasFewRows() ? Typical(out.keys) : 8);
  while (2 * team <= largest && team * Typical(out.batches) * out.TypicalRows() < wanted_items)
    team *= 2;
  out.writer.Define("BATCHES", out.batches);
  constexpr int64_t kMaxPlainKeys = 4096;
  out.writer.Define("FLUSH", IsAtLeast(kMaxPlainKeys * team, out.keys) ? 0 : kMaxPlainKeys / 4);
  out.writer.Define("TEAM", team);
  out.writer.Define("GROUP", group);
  out.task.SetGroups(CeilDiv(out.batches * out.rows, group / team), group);
  out.task.local_memory_bytes = team > 1 || !is_in_registers ? group * item_bytes : 0;
  out.task.registers += is_in_registers ? floats : 0;
  out.writer.Finish("attention", is_in_registers ? "attention.cl" : "attention_local.cl");
}

}  // namespace

Task SelectAttention(const Stage& stage, const Selection& selection) {
  AttentionWriter out(stage, selection);
  if (SharesKeysInAGroup(out)) {
    WriteAttentionOfFewRows(out);
  } else if (!out.HasFewRows() && selection.uses_tensor_cores() &&
             selection.options.precision == Precision::kFp16) {
    WriteAttentionOnTensorCores(out);
  } else {
    WritePortable(out);
  }
  return std::move(out.task);
}

}  // namespace foldc
