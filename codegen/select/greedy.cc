// Greedy selection: a work-group for each list of candidates.
#include "codegen/ir/index.h"
#include "codegen/ir/value.h"
#include "codegen/select/task.h"
#include "codegen/select/writer.h"

namespace foldc {

Task SelectGreedy(const Stage& stage, const Selection& selection) {
  constexpr int64_t kMostLeaders = 16;
  const auto& work = stage.As<GreedyStage>();
  const int64_t group = selection.target.max_team_size;
  const int64_t leaders = std::min(group, kMostLeaders);
  Task task;
  KernelWriter writer(selection, task);
  writer.Define("CANDIDATES", ExtentOf(work.candidate));
  writer.Define("GROUP", group);
  writer.Define("LEADERS", leaders);

  const Exprs point = Unflatten(Variable("row", CountOf(work.axes)), ExtentsOf(work.axes));
  Point row{.at = Substitution(work.axes, point)};
  writer.AddAccessor("limit", "int row, int* limit", {{"*limit", row.at(work.limit)}});
  writer.AddAccessor("admit", "int row, int candidate, int* is_eligible",
                     {{"*is_eligible", row.at(work.is_eligible)}});
  writer.AddAccessor("judge", "int row, int candidate, int pick, float* score, int* conflict",
                     {{"*score", row.at(work.score)}, {"*conflict", row.at(work.conflict)}});
  writer.AddAccessor("store", "int row, int slot, int entry", {}, {row.Place(stage.stores[0])});
  writer.AddAccessor("list", "int row, int slot, int entry", {}, {row.Place(stage.stores[1])});
  writer.AddAccessor("listed", "int row, int slot, int* entry", {{"*entry", row.at(work.listed)}});

  task.SetGroups(CountOf(work.axes), group);
  if (group > 1) task.local_memory_bytes = (group + leaders) * int64_t{sizeof(float) + sizeof(int)};
  writer.Finish("greedy", "greedy.cl");
  return task;
}

}  // namespace foldc
