#include "codegen/schedule/work.h"

#include <algorithm>

#include "absl/strings/str_join.h"
#include "codegen/ir/index.h"

namespace foldc {
namespace {

// "gemm Conv+Relu", or for a series "map Mul, reduce Softmax", in which equal ones stand once.
std::string LabelOf(const Pipeline& pipeline, const Strand& strand) {
  std::vector<std::string> labels;
  for (const Task& task : strand.tasks) {
    std::string label =
        absl::StrCat(task.family, " ", absl::StrJoin(pipeline.stage(task.stage).operators, "+"));
    if (task.also_does) {
      absl::StrAppend(&label, " after ",
                      absl::StrJoin(pipeline.stage(*task.also_does).operators, "+"));
    }
    if (!task.tunable.key.empty()) {
      absl::StrAppend(&label, " (", task.tunable.key, "; ", task.tunable.chosen, ")");
    }
    if (std::ranges::count(labels, label) == 0) labels.push_back(std::move(label));
  }
  std::string head =
      strand.in_one_group ? absl::StrCat("series of ", strand.tasks.size(), ": ") : "";
  if (strand.trips != 1) head = absl::StrCat("loop of ", strand.trips.ToString(), " trips: ");
  return head + absl::StrJoin(labels, ", ");
}

}  // namespace

uint64_t BytesMoved(const Pipeline& pipeline, const Task& task) {
  const Stage& stage = pipeline.stage(task.stage);
  int64_t read = INT64_MAX;
  int64_t written = INT64_MAX;
  if (stage.Is<MapStage>()) {
    written = Typical(CountOf(stage.Variables()));
    read = written * std::ssize(stage.Loads());
  } else if (stage.Is<ReduceStage>()) {
    read = Typical(CountOf(stage.Variables()));
  } else if (const auto* product = stage.If<Contraction>()) {
    const int64_t rows = Typical(CountOf(product->rows));
    const int64_t columns = Typical(ExtentOf(product->column));
    written = Typical(CountOf(product->batch)) * rows * columns;
    read = std::max(written, Typical(CountOf(product->batch) * CountOf(product->depth)) *
                                 std::max(rows, columns));
  }
  uint64_t bytes = 0;
  for (const auto [id, writes, start] : task.accesses) {
    const Field& field = pipeline.field(id);
    bytes += std::min(field.typical_count(), writes ? written : read) * field.element_bytes();
  }
  return bytes;
}

void Describe(const Pipeline& pipeline, Launch& launch) {
  runtime::Step& step = launch.step;
  std::set<int32_t> origins;
  for (const Strand& strand : launch.strands) {
    absl::StrAppend(&step.label, step.label.empty() ? "" : " | ", LabelOf(pipeline, strand));
    for (const Task& task : strand.tasks) {
      for (const StageId id : {task.stage, task.also_does.value_or(task.stage)}) {
        const std::set<int32_t>& own = pipeline.stage(id).origins;
        origins.insert(own.begin(), own.end());
      }
      step.flops += Typical(strand.trips) * task.flops;
      step.bytes_moved += Typical(strand.trips) * BytesMoved(pipeline, task);
    }
  }
  step.origins.assign(origins.begin(), origins.end());
}

void CountRepeats(std::vector<runtime::Step>& steps) {
  for (size_t end = 0; end < steps.size(); ++end) {
    if (steps[end].kind != runtime::Step::Kind::kRepeat ||
        steps[end].arguments[0].kind != runtime::Argument::Kind::kUint)
      continue;
    for (size_t step = steps[end].target; step < end; ++step) {
      steps[step].flops *= steps[end].arguments[0].value;
      steps[step].bytes_moved *= steps[end].arguments[0].value;
    }
  }
}

}  // namespace foldc
