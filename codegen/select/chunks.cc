#include "codegen/select/chunks.h"

#include "codegen/ir/value.h"
#include "codegen/print/memory_access.h"

namespace foldc {

bool IsCopiedChunk(ExprSpan lanes, const KernelWriter& writer, const Selection& selection) {
  const std::optional<Run> run = writer.FindRun(lanes);
  if (!run) return false;
  const Field& field = selection.pipeline.field(run->field);
  return selection.options.precision == Precision::kFp16 ? HoldsHalves(field)
                                                         : field.narrowing == Narrowing::kTf32;
}

void AddChunkSource(std::string_view name, std::string_view parameters, ExprSpan lanes,
                    KernelWriter& writer, const Selection& selection) {
  const std::optional<Run> run =
      IsCopiedChunk(lanes, writer, selection) ? writer.FindRun(lanes) : std::nullopt;
  writer.Define(absl::StrCat(name, "_COPIED"), run ? 1 : 0);
  writer.Define(absl::StrCat(name, "_MEMORY"),
                run ? writer.PointerTo(run->field) : "((global const uchar*)0)");
  writer.AddAccessor(name, absl::StrCat(parameters, ", int* place, float* elements"),
                     run ? AssignEach("place", {Select(run->guard, run->address, 0), run->guard})
                         : AssignEach("elements", lanes));
}

}  // namespace foldc
