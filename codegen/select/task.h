// From a stage to the tasks that compute it. schedule/ makes kernels and launches of those.
#ifndef FOLDC_CODEGEN_SELECT_TASK_H_
#define FOLDC_CODEGEN_SELECT_TASK_H_

#include <optional>
#include <string>
#include <vector>

#include "codegen/codegen.h"
#include "codegen/ir/pipeline.h"
#include "codegen/print/body.h"

namespace foldc {

struct RowNorm;

struct Access {
  FieldId field;
  bool writes = false;  // It may read as well.
  // The element that its addresses count from, so that tasks on different slices have one text.
  int64_t start = 0;
};

// A template of codegen/kernels/, specialised: the function NAME(task). For each access it takes
// the field's memory, a byte offset if that holds others too, and the start unless it is 0. Then
// come the sizes. Last comes the number of a work-item or, if those cooperate, that of their
// work-group and its local memory.
struct Task {
  void SetItems(const Dim& count, int64_t best_group_size);
  void SetGroups(const Dim& count, int64_t size);

  std::string family;  // "map", "gemm", ...
  std::string template_file;
  std::string instance;  // The #defines and accessors that specialise it.
  std::vector<Access> accesses;
  std::vector<SizeUse> sizes;
  bool cooperates = false;  // If not, any size of work-group will do.
  Dim items = 0;
  int64_t group_size = 1;
  int64_t local_memory_bytes = 0;
  double cycles = 0;       // At the typical sizes, if a cost model has ranked it.
  int64_t registers = 48;  // Of a work-item, roughly.
  bool needs_double = false;
  bool takes_seed = false;  // After its sizes.

  // It is one of its stage's alternatives, of which all but one have no items in a call.
  bool is_alternative = false;

  StageId stage = 0;
  std::optional<StageId> also_does;  // A stage whose work it takes on.
  int64_t flops = 0;
  Tunable tunable;  // Without a key if there is no choice.
};

// The type of the parameter that holds a field's memory.
std::string MemoryType(const Field& field, bool writes);

class Selection {
 public:
  Selection(Pipeline& from, const Target& device, const CodegenOptions& chosen)
      : pipeline(from), target(device), options(chosen), extended_(from) {}

  // A stage is one task, but for a concat of more parts than a kernel has arguments, and a GEMM of
  // free rows.
  std::vector<Task> TasksOf(StageId id);

  // The same work for work-groups of the target's largest size, of which one at a time runs.
  std::optional<Task> InOneGroup(const Task& task);

  // Packed weights, tables and partial results are all that selection adds to the pipeline.
  FieldId AddScratch(Field field) { return extended_.AddField(std::move(field)); }
  FieldId AddConstant(Field field) { return extended_.AddField(std::move(field)); }

  bool uses_tensor_cores() const { return target.UsesTensorCores(options.precision); }
  // The variant that the tuning file names, or "".
  std::string_view Tuned(std::string_view key) const;
  // The index of the variant to use: the tuned one if it is still among `variants`, else the first.
  size_t Choose(std::string_view key, std::vector<std::string> variants, Task& task) const;

  const Pipeline& pipeline;
  const Target& target;
  const CodegenOptions& options;
  bool in_one_group = false;
  int64_t rows = 0;  // If not 0, what a GEMM is chosen for in place of its typical rows.

 private:
  Pipeline& extended_;
};

Task SelectMap(const Stage& stage, const Selection& selection);
Task SelectReduce(const Stage& stage, const Selection& selection);
Task SelectAttention(const Stage& stage, const Selection& selection);
// What takes the place of that for few rows and many keys: a task that splits those
// among work-groups, and one that combines their results. None if that would not help.
std::vector<Task> SelectSplitAttention(const Stage& stage, Selection& selection);
Task SelectGreedy(const Stage& stage, const Selection& selection);
Task SelectRegisterGemm(const Stage& stage, Selection& selection);
// `norm` may be null.
Task SelectGemv(const Stage& stage, const RowNorm* norm, Selection& selection);
Task SelectTiledGemm(const Stage& stage, Selection& selection);
Task SelectTensorCoreGemm(const Stage& stage, Selection& selection);
std::vector<Task> SelectConcat(const Stage& stage, Selection& selection);

}  // namespace foldc

#endif  // FOLDC_CODEGEN_SELECT_TASK_H_
