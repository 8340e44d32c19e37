#include "codegen/schedule/launch.h"

#include <algorithm>

namespace foldc {
namespace {

bool Meet(const std::set<FieldId>& a, const std::set<FieldId>& b) {
  return std::ranges::any_of(a, [&](FieldId id) { return b.contains(id); });
}

}  // namespace

std::vector<const Task*> Launch::Tasks() const {
  std::vector<const Task*> tasks;
  for (const Strand& strand : strands) {
    for (const Task& task : strand.tasks) tasks.push_back(&task);
  }
  return tasks;
}

std::vector<FieldId> Launch::Fields() const {
  std::vector<FieldId> fields = read_by_host;
  if (live) fields.push_back(live->table);
  for (const Task* task : Tasks()) {
    for (const Access& access : task->accesses) fields.push_back(access.field);
  }
  return fields;
}

bool Launch::HasLoop() const {
  return std::ranges::any_of(strands, [](const Strand& strand) { return strand.trips != 1; });
}

int64_t Launch::GroupSize() const {
  const std::vector<const Task*> tasks = Tasks();
  const auto fixed = std::ranges::find_if(tasks, &Task::cooperates);
  return (fixed == tasks.end() ? tasks[0] : *fixed)->group_size;
}

bool Launch::TakesAnyGroupSize() const {
  return std::ranges::none_of(strands, [](const Strand& strand) {
    return strand.in_one_group || strand.tasks[0].cooperates;
  });
}

void Footprint::Add(const Pipeline& pipeline, const Task& task) {
  numbers_ += task.sizes.size() + (task.items.is_number() ? 0 : 1);
  for (const auto [id, writes, start] : task.accesses) {
    const Field& field = pipeline.field(id);
    fields_.insert(id);
    if (!writes || field.readers.contains(task.stage)) reads_.insert(id);
    if (writes) writes_.insert(id);
    if (writes && !field.is_temporary()) overwrites_.insert(id);
    numbers_ += start == 0 ? 0 : 1;
    has_images_ |= field.is_image;
  }
}

bool Footprint::Conflicts(const Footprint& other) const {
  return Meet(writes_, other.reads_) || Meet(reads_, other.writes_) ||
         Meet(overwrites_, other.overwrites_);
}

bool Footprint::FitsAKernelWith(const Footprint& other) const {
  // OpenCL grants 1024 bytes, of which some are left spare. Images have far lower limits.
  constexpr size_t kMaxBytes = 896;
  std::set<FieldId> both = fields_;
  both.insert(other.fields_.begin(), other.fields_.end());
  return (16 * both.size()) + (4 * (numbers_ + other.numbers_)) <= kMaxBytes && !has_images_ &&
         !other.has_images_;
}

Footprint FootprintOf(const Pipeline& pipeline, absl::Span<const Task* const> tasks) {
  Footprint footprint;
  for (const Task* task : tasks) footprint.Add(pipeline, *task);
  return footprint;
}

}  // namespace foldc
