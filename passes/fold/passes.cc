#include "passes/fold/passes.h"

#include <array>

namespace foldc {

absl::Span<const Pass> FoldPasses() {
  static constexpr auto kPasses = std::to_array<Pass>({
      {"inline_functions", "Replaces a call of a model-local function by its body", "",
       InlineFunction},
      {"inline_if", "Replaces an If whose condition is known by that branch", "If", InlineIf},
      {"fold_shapes", "Makes constants of sizes, and of arithmetic on them, that shapes decide", "",
       FoldKnownElements},
      {"fold", "Evaluates nodes whose inputs are constant", "", FoldConstants},
      {"fold_requantized_concat", "Evaluates a quantised Concat of constants", "QuantizeLinear",
       FoldRequantizedConcat},
      {"share_shapes", "Computes each dynamic size once", "", ShareShapeValues},
      {"constant_reshape", "Writes a computed Reshape target as a constant with 0 and -1",
       "Reshape", FixReshapeTarget},
      {"constant_expand", "Writes a computed Expand target as a constant", "Expand",
       FixExpandTarget},
      {"constant_slice", "Writes a Slice up to a computed size as one to the end", "Slice",
       FixSliceEnds},
      {"unroll_loop", "Unrolls a short Loop with a constant trip count", "Loop", UnrollLoop},
      {"unroll_scan", "Unrolls a short Scan, when compiling", "Scan", UnrollScan},
      {"sequences", "Turns operators on sequences of known length into tensor operators",
       "SequenceAt SequenceLength SequenceInsert SequenceErase ConcatFromSequence SplitToSequence "
       "SequenceMap",
       ResolveSequence},
      {"optionals", "Looks into optionals whose content is known",
       "OptionalGetElement OptionalHasElement", ResolveOptional},
  });
  return kPasses;
}

}  // namespace foldc
