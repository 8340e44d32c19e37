#include "codegen/select/task.h"

#include <algorithm>

#include "codegen/ir/index.h"
#include "codegen/select/product.h"

namespace foldc {
namespace {

std::string KeyInFile(const Selection& selection, std::string_view key) {
  std::string own = absl::StrCat(selection.target.family, " ", key);
  // What was tuned as any GPU holds for a family that has no choice of its own.
  std::string general = absl::StrCat("gpu ", key);
  const TuningChoices& tuning = selection.options.tuning;
  return !selection.target.is_default && !tuning.contains(own) && tuning.contains(general) ? general
                                                                                           : own;
}

Task SelectGemm(const Stage& stage, Selection& selection) {
  constexpr int64_t kLeastGemvDepth = 32;
  const Product product(stage, selection);
  const bool has_few_rows =
      product.typical_m <= kMaxGemvRows && Typical(product.k) >= kLeastGemvDepth;
  if (selection.in_one_group || (has_few_rows && selection.target.max_team_size > 1 &&
                                 selection.Tuned(product.Key()).empty())) {
    return SelectGemv(stage, nullptr, selection);
  }
  const DType type = stage.As<Contraction>().result->type;
  if (selection.target.max_tiled_sums == 0 || (type != DType::kFloat32 && type != DType::kInt32)) {
    return SelectRegisterGemm(stage, selection);
  }
  return product.uses_tensor_cores() ? SelectTensorCoreGemm(stage, selection)
                                     : SelectTiledGemm(stage, selection);
}

// No one kernel suits every number of rows. Where that is free, there are also ones for far more
// and fewer than is typical and, unless the rows are an image's, one for a single token.
std::vector<Task> SelectForRows(ExprSpan axes, Selection& selection,
                                absl::FunctionRef<Task()> select) {
  const Dim rows = CountOf(axes);
  if (rows.is_number() || selection.in_one_group) return {select()};
  const int64_t typical = Typical(rows);
  Ints samples = {typical, std::max<int64_t>(4 * typical, 64)};
  // A guess at the typical size is too rough to be worth one for a quarter of it.
  if (!selection.options.size_ranges.empty() && typical / 4 > kMaxGemvRows)
    samples.insert(samples.begin(), typical / 4);
  const bool can_be_one =
      axes.size() <= 2 && rows.Substituted([](const Dim&) { return Dim(1); }).Is(1);
  if (can_be_one && typical > kMaxGemvRows) samples.insert(samples.begin(), 1);
  std::vector<Task> tasks;
  for (size_t i = 0; i < samples.size(); ++i) {
    selection.rows = samples[i];
    Task task = select();
    if (samples[i] != typical) {
      task.tunable = {};
      task.flops = 0;
    }
    if (!tasks.empty() && task.instance == tasks.back().instance) {
      if (samples[i] == typical)
        std::tie(tasks.back().tunable, tasks.back().flops) = std::pair(task.tunable, task.flops);
      continue;
    }
    if (!tasks.empty()) {
      const Dim is_past = IsLess(std::max(2 * samples[i - 1], kMaxGemvRows), rows);
      tasks.back().items = tasks.back().items * (1 - is_past);
      task.items = task.items * is_past;
      tasks.back().is_alternative = task.is_alternative = true;
    }
    tasks.push_back(std::move(task));
  }
  selection.rows = 0;
  return tasks;
}

std::vector<Task> SelectByKind(const Stage& stage, Selection& selection) {
  if (stage.Is<MapStage>()) return {SelectMap(stage, selection)};
  if (stage.Is<ReduceStage>()) return {SelectReduce(stage, selection)};
  if (const auto* product = stage.If<Contraction>()) {
    return SelectForRows(product->rows, selection, [&] { return SelectGemm(stage, selection); });
  }
  if (const auto* attention = stage.If<Attention>()) {
    return SelectForRows({attention->row}, selection,
                         [&] { return SelectAttention(stage, selection); });
  }
  if (stage.Is<GreedyStage>()) return {SelectGreedy(stage, selection)};
  if (stage.Is<ConcatStage>()) return SelectConcat(stage, selection);
  return {};
}

}  // namespace

void Task::SetItems(const Dim& count, int64_t best_group_size) {
  items = count;
  group_size = best_group_size;
}

void Task::SetGroups(const Dim& count, int64_t size) {
  SetItems(count * size, size);
  cooperates = true;
}

std::string MemoryType(const Field& field, bool writes) {
  if (field.is_image) return writes ? "write_only image2d_t" : "read_only image2d_t";
  return writes ? "global uchar*" : "global const uchar*";
}

std::vector<Task> Selection::TasksOf(StageId id) {
  if (pipeline.stage(id).multiplies_floats && options.precision != Precision::kFp32) {
    CodegenOptions in_floats = options;
    in_floats.precision = Precision::kFp32;
    Selection exact(extended_, target, in_floats);
    exact.in_one_group = in_one_group;
    return exact.TasksOf(id);
  }
  const ExprArena scratch;  // A task keeps only the text of what selection builds.
  std::vector<Task> tasks = SelectByKind(pipeline.stage(id), *this);
  // All the stores of these fall outside their fields.
  std::erase_if(tasks, [](const Task& task) { return task.accesses.empty(); });
  for (Task& task : tasks) task.stage = id;
  return tasks;
}

std::optional<Task> Selection::InOneGroup(const Task& task) {
  const Stage& stage = pipeline.stage(task.stage);
  if (stage.Is<GreedyStage>()) return std::nullopt;  // The data decides how long it takes.
  const bool is_tuned = !task.tunable.key.empty() && options.tuning.contains(task.tunable.key);
  if (target.max_group_size == 1 || !(task.cooperates || stage.Is<Contraction>())) {
    Task same = task;
    same.group_size = target.max_group_size;
    if (!is_tuned) same.tunable = {};  // Its time is not measured by itself.
    return same;
  }
  if (is_tuned || stage.Is<Attention>()) return std::nullopt;
  Target unit = target;
  unit.compute_units = 1;
  unit.items_per_unit = target.max_group_size;
  Selection lone(extended_, unit, options);
  lone.in_one_group = true;
  return std::move(lone.TasksOf(task.stage)[0]);
}

std::string_view Selection::Tuned(std::string_view key) const {
  const auto tuned = options.tuning.find(KeyInFile(*this, key));
  return tuned == options.tuning.end() ? std::string_view() : tuned->second;
}

size_t Selection::Choose(std::string_view key, std::vector<std::string> variants,
                         Task& task) const {
  const auto tuned = std::ranges::find(variants, Tuned(key));
  const size_t index = tuned == variants.end() ? 0 : tuned - variants.begin();
  if (variants.size() > 1) {
    task.tunable = {.key = KeyInFile(*this, key), .chosen = variants[index]};
    task.tunable.variants = std::move(variants);
  }
  return index;
}

}  // namespace foldc
