#ifndef FOLDC_CODEGEN_SELECT_CHUNKS_H_
#define FOLDC_CODEGEN_SELECT_CHUNKS_H_

#include "codegen/select/writer.h"

namespace foldc {

// Tensor cores take their operands from local memory in chunks of 16 bytes.
inline constexpr int64_t kChunkBytes = 16;

inline int64_t ChunkElements(const Selection& selection) {
  return selection.options.precision == Precision::kFp16 ? 8 : 4;
}

// Whether `lanes` lie in memory as a chunk, so that hardware can copy them asynchronously.
bool IsCopiedChunk(ExprSpan lanes, const KernelWriter& writer, const Selection& selection);

// Adds what tensor_cores.cl's FETCH needs for the operand `name`, "A" say: the accessor `A`, and
// the macros A_COPIED and A_MEMORY. The accessor takes `parameters`, and then either gives the
// chunk's address and whether it exists, or computes its elements.
void AddChunkSource(std::string_view name, std::string_view parameters, ExprSpan lanes,
                    KernelWriter& writer, const Selection& selection);
// The same for a run that is copied. Where it does not exist, each of its words is `filling`.
void AddCopiedChunkSource(std::string_view name, std::string_view parameters, const Run& run,
                          Expr filling, KernelWriter& writer);

}  // namespace foldc

#endif  // FOLDC_CODEGEN_SELECT_CHUNKS_H_
