#include "codegen/select/chunks.h"

#include "codegen/ir/value.h"
#include "codegen/print/memory_access.h"

namespace foldc {
namespace {

constexpr std::string_view kResults = ", int* place, float* elements";

}  // namespace

bool IsCopiedChunk(ExprSpan lanes, const KernelWriter& writer, const Selection& selection) {
  const std::optional<Run> run = writer.FindRun(lanes);
  if (!run) return false;
  const Field& field = selection.pipeline.field(run->field);
  if (!IsFloat(field.dtype)) return field.dtype == DType::kUint32;  // Of four bytes each.
  return selection.options.precision == Precision::kFp16 ? HoldsHalves(field)
                                                         : field.narrowing == Narrowing::kTf32;
}

void AddCopiedChunkSource(std::string_view name, std::string_view parameters, const Run& run,
                          Expr filling, KernelWriter& writer) {
  writer.Define(absl::StrCat(name, "_COPIED"), 1);
  writer.Define(absl::StrCat(name, "_MEMORY"), writer.PointerTo(run.field));
  writer.AddAccessor(name, absl::StrCat(parameters, kResults),
                     AssignEach("place", {Select(run.guard, run.address, 0), run.guard, filling}));
}

void AddChunkSource(std::string_view name, std::string_view parameters, ExprSpan lanes,
                    KernelWriter& writer, const Selection& selection) {
  if (IsCopiedChunk(lanes, writer, selection)) {
    AddCopiedChunkSource(name, parameters, writer.FindRun(lanes).value(), 0, writer);
    return;
  }
  Exprs elements;
  for (const Expr lane : lanes) {
    elements.push_back(IsFloat(lane->type) ? lane : Retyped(Op::kBitCast, lane, DType::kFloat32));
  }
  writer.Define(absl::StrCat(name, "_COPIED"), 0);
  writer.Define(absl::StrCat(name, "_MEMORY"), "((global const uchar*)0)");
  writer.AddAccessor(name, absl::StrCat(parameters, kResults), AssignEach("elements", elements));
}

}  // namespace foldc
