#ifndef FOLDC_CODEGEN_SELECT_ATTENTION_WRITER_H_
#define FOLDC_CODEGEN_SELECT_ATTENTION_WRITER_H_

#include "absl/functional/function_ref.h"
#include "codegen/select/writer.h"

namespace foldc {

// From a weighted mean of values, and the total of those weights.
Expr ResultOf(const Attention& attention, Expr mean, Expr total);

// The sizes and accessors that the attention kernels share. Operands come in chunks.
class AttentionWriter {
 public:
  static constexpr int64_t kChunk = 8;  // Elements.
  static constexpr int64_t kMaxFewRows = 4;

  AttentionWriter(const Stage& source, const Selection& context);

  int64_t TypicalRows() const { return selection.rows > 0 ? selection.rows : Typical(rows); }
  // As when a token is decoded: only the keys can be shared out.
  bool HasFewRows() const { return TypicalRows() <= kMaxFewRows; }

  // Calls `add` with the name and the chunk of each operand.
  void AddOperands(int64_t depth_chunks, int64_t column_chunks,
                   absl::FunctionRef<void(std::string_view, const Exprs&)> add);
  void AddPlainOperands(int64_t depth_chunks, int64_t column_chunks);
  // Turns `lanes` similarities, of the keys from vector * lanes on, into scores in place.
  void AddScores(Expr score, int64_t lanes, const Dim& vectors);
  void AddLimit(Expr limit);
  void AddStore(int64_t lanes);

  const Stage& stage;
  Attention attention;
  const Selection& selection;
  Dim batches;
  Dim rows;
  Dim keys;
  Dim fetched_keys;  // The templates fetch one before they look at how many there are.
  Task task;
  KernelWriter writer{selection, task};

 private:
  Substitution InBatch() const;
  // Chunk `chunk` along `inner` of row `row` along `outer`; zeros past the end.
  Exprs ChunkOf(Expr operand, Expr outer, Expr inner, int64_t chunks) const;
};

// Whether the keys are worth a work-group for each row.
bool SharesKeysInAGroup(const AttentionWriter& out);
void WriteAttentionOfFewRows(AttentionWriter& out);
void WriteAttentionOnTensorCores(AttentionWriter& out);

}  // namespace foldc

#endif  // FOLDC_CODEGEN_SELECT_ATTENTION_WRITER_H_
