#include "codegen/select/task.h"

#include <algorithm>

namespace foldc {
namespace {

Task SelectGemm(const Stage& stage, Selection& selection) {
  if (selection.target.max_tiled_sums == 0 || stage.As<Contraction>().result->type != DType::kFloat32) {
    return SelectRegisterGemm(stage, selection);
  }
  return selection.uses_tensor_cores() ? SelectTensorCoreGemm(stage, selection)
                                       : SelectTiledGemm(stage, selection);
}

std::vector<Task> SelectByKind(const Stage& stage, Selection& selection) {
  if (stage.Is<MapStage>()) return {SelectMap(stage, selection)};
  if (stage.Is<ReduceStage>()) return {SelectReduce(stage, selection)};
  if (stage.Is<Contraction>()) return {SelectGemm(stage, selection)};
  if (stage.Is<Attention>()) return {SelectAttention(stage, selection)};
  if (stage.Is<ConcatStage>()) return SelectConcat(stage, selection);
  return {};
}

}  // namespace

void Task::SetItems(int64_t count, int64_t best_group_size) {
  items = count;
  group_size = best_group_size;
}

void Task::SetGroups(int64_t count, int64_t size) {
  SetItems(count * size, size);
  cooperates = true;
}

std::string MemoryType(const Field& field, bool writes) {
  if (field.is_image) return writes ? "write_only image2d_t" : "read_only image2d_t";
  return writes ? "global uchar*" : "global const uchar*";
}

std::vector<Task> Selection::TasksOf(StageId id) {
  std::vector<Task> tasks = SelectByKind(pipeline.stage(id), *this);
  // All the stores of these fall outside their fields.
  std::erase_if(tasks, [](const Task& task) { return task.accesses.empty(); });
  for (Task& task : tasks) task.stage = id;
  return tasks;
}

std::string_view Selection::Tuned(std::string_view key) const {
  auto tuned = options.tuning.find(absl::StrCat(target.family, " ", key));
  // Files from before a family had a row of its own know it as "gpu".
  if (tuned == options.tuning.end() && !target.is_default) {
    tuned = options.tuning.find(absl::StrCat("gpu ", key));
  }
  return tuned == options.tuning.end() ? std::string_view() : tuned->second;
}

size_t Selection::Choose(std::string_view key, std::vector<std::string> variants,
                         Task& task) const {
  const auto tuned = std::ranges::find(variants, Tuned(key));
  const size_t index = tuned == variants.end() ? 0 : tuned - variants.begin();
  if (variants.size() > 1) {
    task.tunable = {.key = absl::StrCat(target.family, " ", key), .chosen = variants[index]};
    task.tunable.variants = std::move(variants);
  }
  return index;
}

}  // namespace foldc
