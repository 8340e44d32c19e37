#include "codegen/transform/limits.h"

#include "absl/strings/str_join.h"
#include "codegen/ir/index.h"
#include "compiler/base/status.h"

namespace foldc {
namespace {

// Tiles reach a little past the end.
constexpr int64_t kMaxElements = INT32_MAX - (1 << 20);

// All that a kernel counts through.
Dims CountsOf(const Pipeline& pipeline, const Stage& stage) {
  Dims counts;
  for (const FieldId id : stage.Reads()) counts.push_back(pipeline.field(id).count());
  for (const Store& store : stage.stores) counts.push_back(pipeline.field(store.field).count());
  if (const auto* reduce = stage.If<ReduceStage>())
    counts.insert(counts.end(), {CountOf(reduce->axes), CountOf(reduce->inner)});
  if (const auto* product = stage.If<Contraction>()) {
    counts.insert(counts.end(),
                  {CountOf(product->batch) * CountOf(product->rows) * ExtentOf(product->column),
                   CountOf(product->depth)});
  }
  // A reshape of a tensor that fusion has removed may still number its elements.
  for (const Expr part : Subexpressions(stage.Expressions())) {
    if (part->kind == ExprKind::kDivide || part->kind == ExprKind::kModulo) {
      if (const Dim greatest = Greatest(part->operands[0]); !greatest.is_unknown())
        counts.push_back(greatest);
    }
  }
  return counts;
}

}  // namespace

absl::Status CheckIndexRanges(Pipeline& pipeline) {
  for (StageId id = 0; id < pipeline.num_stages(); ++id) {
    const auto subject = [&] {
      return absl::StrCat("the kernel of ", absl::StrJoin(pipeline.stage(id).operators, "+"),
                          " would index ");
    };
    for (const Dim& count : CountsOf(pipeline, pipeline.stage(id))) {
      if (count.is_symbolic()) {
        pipeline.Require({kMaxElements - count,
                          absl::StrCat(subject(), "{} elements, and its limit is ", kMaxElements),
                          {count}},
                         id, false);
      } else if (count.is_unknown() || count.Fixed() > kMaxElements) {
        return WithRemedy(Declined(subject(), "more than ", kMaxElements, " elements"),
                          "compile the model for smaller inputs, and run it on parts of them");
      }
    }
  }
  return absl::OkStatus();
}

}  // namespace foldc
