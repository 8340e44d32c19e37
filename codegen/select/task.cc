#include "codegen/select/task.h"

#include <algorithm>

#include "codegen/ir/index.h"
#include "codegen/select/product.h"
#include "codegen/select/row_norm.h"
#include "codegen/transform/passes.h"
#include "compiler/ops/stores.h"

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

// No one kernel suits every number of rows. Where that is free, there are also ones for far more
// and fewer than is typical and, unless the rows are an image's, one for a single token.
Ints SamplesOfRows(ExprSpan axes, const Selection& selection) {
  const Dim rows = CountOf(axes);
  const int64_t typical = Typical(rows);
  if (rows.is_number()) return {typical};
  Ints samples = {typical, std::max<int64_t>(4 * typical, 64)};
  // A guess at the typical size is too rough to be worth one for a quarter of it.
  if (!selection.options.size_ranges.empty() && typical / 4 > kMaxGemvRows)
    samples.insert(samples.begin(), typical / 4);
  const bool can_be_one =
      axes.size() <= 2 && rows.Substituted([](const Dim&) { return Dim(1); }).Is(1);
  if (can_be_one && typical > kMaxGemvRows) samples.insert(samples.begin(), 1);
  return samples;
}

// 1 in the calls that have too many rows for the kernel that is chosen for `sample`, else 0.
Dim IsPast(int64_t sample, ExprSpan axes) {
  return IsLess(std::max(2 * sample, kMaxGemvRows), CountOf(axes));
}

void RunOnlyIf(const Dim& condition, Task& task) {
  if (condition.Is(1)) return;
  task.items = task.items * condition;
  task.is_alternative = true;
}

bool SuitsGemv(const Stage& stage, Selection& selection) {
  constexpr int64_t kLeastDepth = 32;
  const Product product(stage, selection);
  return product.typical_m <= kMaxGemvRows && Typical(product.k) >= kLeastDepth &&
         (selection.target.max_team_size > 1 ||
          stage.As<Contraction>().result->type == DType::kFloat32) &&
         selection.Tuned(product.Key()).empty();
}

// 1 in the calls in which the GEMMs that read what stage `id` stores compute it themselves, else 0.
Dim IsLeftToReaders(StageId id, Selection selection) {
  const Pipeline& pipeline = selection.pipeline;
  const std::set<StageId>& readers = pipeline.field(pipeline.stage(id).stores[0].field).readers;
  if (readers.size() > kMaxStores ||
      std::ranges::count(selection.options.skipped_passes, kFuseNorms) > 0)
    return 0;
  std::optional<Dim> all;
  for (const StageId reader : readers) {
    const Stage& stage = pipeline.stage(reader);
    // Its tuning key would depend on who asks.
    const bool is_in_doubt = !selection.options.tuning.empty() &&
                             (stage.multiplies_floats || pipeline.stage(id).multiplies_floats);
    const std::optional<RowNorm> norm = RowNormBefore(pipeline, reader);
    if (is_in_doubt || !norm || norm->stage != id) return 0;
    const Exprs& rows = stage.As<Contraction>().rows;
    selection.rows = SamplesOfRows(rows, selection)[0];
    const Dim own = 1 - IsPast(selection.rows, rows);
    if (!SuitsGemv(stage, selection) || own != all.value_or(own)) return 0;
    all = own;
  }
  // One work-group has no alternatives.
  return !all || (selection.in_one_group && !all->Is(1)) ? 0 : *all;
}

Task SelectGemm(StageId id, Selection& selection) {
  const Stage& stage = selection.pipeline.stage(id);
  if ((selection.in_one_group && selection.target.max_group_size > 1) ||
      SuitsGemv(stage, selection)) {
    const std::optional<RowNorm> norm = RowNormBefore(selection.pipeline, id);
    if (!norm || IsLeftToReaders(norm->stage, selection).Is(0))
      return SelectGemv(stage, nullptr, selection);
    Task task = SelectGemv(stage, &*norm, selection);
    task.also_does = norm->stage;
    return task;
  }
  const DType type = stage.As<Contraction>().result->type;
  if (selection.target.max_tiled_sums == 0 || (type != DType::kFloat32 && type != DType::kInt32)) {
    return SelectRegisterGemm(stage, selection);
  }
  return Product(stage, selection).uses_tensor_cores() ? SelectTensorCoreGemm(stage, selection)
                                                       : SelectTiledGemm(stage, selection);
}

std::vector<Task> SelectForRows(ExprSpan axes, Selection& selection,
                                absl::FunctionRef<Task()> select) {
  if (CountOf(axes).is_number() || selection.in_one_group) return {select()};
  const int64_t typical = Typical(CountOf(axes));
  const Ints samples = SamplesOfRows(axes, selection);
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
      const Dim is_past = IsPast(samples[i - 1], axes);
      RunOnlyIf(1 - is_past, tasks.back());
      RunOnlyIf(is_past, task);
      tasks.back().is_alternative = task.is_alternative = true;
    }
    tasks.push_back(std::move(task));
  }
  selection.rows = 0;
  return tasks;
}

std::vector<Task> SelectReduction(StageId id, const Selection& selection) {
  const Dim is_needed = 1 - IsLeftToReaders(id, selection);
  if (is_needed.Is(0)) return {};
  Task task = SelectReduce(selection.pipeline.stage(id), selection);
  RunOnlyIf(is_needed, task);
  return {std::move(task)};
}

std::vector<Task> SelectForRowsAndKeys(const Stage& stage, Selection& selection) {
  // Up to here, one work-group to a row takes less time than a second launch.
  constexpr int64_t kMaxUnsplitKeys = 1024;
  const auto& attention = stage.As<Attention>();
  std::vector<Task> tasks =
      SelectForRows({attention.row}, selection, [&] { return SelectAttention(stage, selection); });
  const int64_t rows = SamplesOfRows({attention.row}, selection)[0];
  const Dim is_long = IsLess(kMaxUnsplitKeys, ExtentOf(attention.key));
  if (rows > kMaxGemvRows || is_long.Is(0) || selection.in_one_group) return tasks;
  selection.rows = rows;
  std::vector<Task> split = SelectSplitAttention(stage, selection);
  selection.rows = 0;
  const Dim has_few_rows = 1 - IsPast(rows, {attention.row});
  if (split.empty()) return tasks;
  if ((is_long * has_few_rows).Is(1)) return split;
  RunOnlyIf(1 - (is_long * has_few_rows), tasks[0]);
  for (Task& task : split) {
    RunOnlyIf(is_long * has_few_rows, task);
    tasks.push_back(std::move(task));
  }
  return tasks;
}

std::vector<Task> SelectByKind(StageId id, Selection& selection) {
  const Stage& stage = selection.pipeline.stage(id);
  if (stage.Is<MapStage>()) return {SelectMap(stage, selection)};
  if (stage.Is<ReduceStage>()) return SelectReduction(id, selection);
  if (const auto* product = stage.If<Contraction>()) {
    return SelectForRows(product->rows, selection, [&] { return SelectGemm(id, selection); });
  }
  if (stage.Is<Attention>()) return SelectForRowsAndKeys(stage, selection);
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
  if (field.is_image) return writes ? "WRITE_ONLY" : "READ_ONLY";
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
  std::vector<Task> tasks = SelectByKind(id, *this);
  // All the stores of these fall outside their fields.
  std::erase_if(tasks, [](const Task& task) { return task.accesses.empty(); });
  for (Task& task : tasks) task.stage = id;
  return tasks;
}

std::optional<Task> Selection::InOneGroup(const Task& task) {
  const Stage& stage = pipeline.stage(task.stage);
  if (stage.Is<GreedyStage>()) return std::nullopt;  // The data decides how long it takes.
  const bool is_tuned = !task.tunable.key.empty() && options.tuning.contains(task.tunable.key);
  if (!task.is_alternative &&
      (target.max_group_size == 1 || !(task.cooperates || stage.Is<Contraction>()))) {
    Selection lone = *this;
    lone.in_one_group = true;
    const bool gains = stage.Is<MapStage>() && !is_tuned && target.max_group_size > 1;
    Task same = gains ? lone.TasksOf(task.stage)[0] : task;
    same.group_size = target.max_group_size;
    if (!is_tuned) same.tunable = {};  // Its time is not measured by itself.
    return same;
  }
  if (is_tuned || (stage.Is<Attention>() && target.max_group_size > 1)) return std::nullopt;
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
