#ifndef FOLDC_CODEGEN_SCHEDULE_LAUNCH_H_
#define FOLDC_CODEGEN_SCHEDULE_LAUNCH_H_

#include <set>
#include <vector>

#include "codegen/schedule/unread_sizes.h"
#include "codegen/select/task.h"

namespace foldc {

// A launch's share of work that waits for no other. It is one task, over as many work-groups as
// that has, or any tasks that one work-group does in turn, `trips` times.
struct Strand {
  std::vector<Task> tasks;
  bool in_one_group = false;
  Dim trips = 1;
  double trip_cycles = 0;  // An estimate, for a loop.
};

// Where a launch finds the sizes that the host has yet to read: see defer_reads.h.
struct LiveTable {
  std::shared_ptr<const UnreadSizes> sizes;
  FieldId table = 0;
  int64_t start = 0;
};

// A step before it has memory and a kernel.
struct Launch {
  std::vector<const Task*> Tasks() const;
  // Those of its tasks, and what the host reads.
  std::vector<FieldId> Fields() const;
  bool HasLoop() const;
  // What its tasks that cooperate need, else what suits the first.
  int64_t GroupSize() const;
  bool TakesAnyGroupSize() const;
  bool jumps() const {
    using Kind = runtime::Step::Kind;
    return step.kind == Kind::kJump || step.kind == Kind::kJumpIfFalse ||
           step.kind == Kind::kRepeat;
  }

  std::vector<Strand> strands;  // None for what the host does.
  runtime::Step step;           // Its kind, label and origins, and a jump's target.
  std::vector<FieldId> read_by_host;
  Dims sizes;  // The step's last arguments.
  std::vector<Requirement> requirements;
  std::optional<LiveTable> live;
};

// What some tasks touch.
class Footprint {
 public:
  void Add(const Pipeline& pipeline, const Task& task);
  // Whether the order of the two matters.
  bool Conflicts(const Footprint& other) const;
  // Whether one kernel can take the fields of both as arguments, on any device.
  bool FitsAKernelWith(const Footprint& other) const;

 private:
  std::set<FieldId> fields_;
  std::set<FieldId> reads_;
  std::set<FieldId> writes_;
  std::set<FieldId> overwrites_;  // The others' elements have one writer each.
  size_t numbers_ = 0;            // Starts and sizes.
  bool has_images_ = false;
};

Footprint FootprintOf(const Pipeline& pipeline, absl::Span<const Task* const> tasks);

}  // namespace foldc

#endif  // FOLDC_CODEGEN_SCHEDULE_LAUNCH_H_
