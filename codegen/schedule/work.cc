#include "codegen/schedule/work.h"

#include <algorithm>

#include "codegen/ir/index.h"

namespace foldc {

uint64_t BytesMoved(const Pipeline& pipeline, const Task& task) {
  const Stage& stage = pipeline.stage(task.stage);
  int64_t read = INT64_MAX;
  int64_t written = INT64_MAX;
  if (stage.Is<MapStage>()) {
    written = CountOf(stage.Variables());
    read = written * std::ssize(stage.Loads());
  } else if (stage.Is<ReduceStage>()) {
    read = CountOf(stage.Variables());
  } else if (const auto* product = stage.If<Contraction>()) {
    written = CountOf(product->batch) * CountOf(product->rows) * CountOf({product->column});
    read = std::max(written, CountOf(product->batch) * CountOf(product->depth) *
                                 std::max(CountOf(product->rows), CountOf({product->column})));
  }
  uint64_t bytes = 0;
  for (const auto [id, writes] : task.accesses) {
    const Field& field = pipeline.field(id);
    bytes += std::min(field.count(), writes ? written : read) * field.element_bytes();
  }
  return bytes;
}

void CountRepeats(std::vector<runtime::Step>& steps) {
  for (size_t end = 0; end < steps.size(); ++end) {
    if (steps[end].kind != runtime::Step::Kind::kRepeat) continue;
    for (size_t step = steps[end].target; step < end; ++step) {
      steps[step].flops *= steps[end].arguments[0].value;
      steps[step].bytes_moved *= steps[end].arguments[0].value;
    }
  }
}

}  // namespace foldc
