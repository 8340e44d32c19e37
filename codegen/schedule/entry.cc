#include "codegen/schedule/entry.h"

#include <map>

#include "absl/strings/str_join.h"

namespace foldc {
namespace {

using runtime::Argument;

class EntryWriter {
 public:
  EntryWriter(const Pipeline& pipeline, const Addresses& addresses)
      : pipeline_(pipeline), addresses_(addresses) {}

  Entry Write(const Launch& launch) && {
    const Task& task = launch.tasks[0];
    entry_.group_size = task.group_size;
    entry_.items = RoundUp(task.items, task.group_size);
    const std::string body = CallOf(task, task.cooperates ? "get_group_id(0)" : "get_global_id(0)");
    entry_.text = absl::StrCat(
        "kernel ",
        task.cooperates
            ? absl::StrCat("__attribute__((reqd_work_group_size(", task.group_size, ", 1, 1))) ")
            : "",
        "void KERNEL(entry)(\n    ", absl::StrJoin(parameters_, ",\n    "), ") {\n",
        entry_.local_memory_bytes > 0
            ? absl::StrCat("  DECLARE_SCRATCH(", entry_.local_memory_bytes, ", ", entry_.group_size,
                           ");\n")
            : "",
        "  ", body, "\n}\n");
    return std::move(entry_);
  }

 private:
  std::string Parameter(std::string_view type, std::string_view prefix, Argument argument) {
    std::string name = absl::StrCat(prefix, parameters_.size());
    parameters_.push_back(absl::StrCat(type, " ", name));
    entry_.arguments.push_back(argument);
    return name;
  }

  // Fields in one buffer share a parameter: NVIDIA's driver takes 0.5 us a launch for each.
  std::string MemoryOf(const Access& access) {
    const Field& field = pipeline_.field(access.field);
    const Argument memory = addresses_.at(access.field).memory;
    // Fields that are live together never overlap, which is all that `restrict` promises.
    const std::string type = MemoryType(field, access.writes) + (field.is_image ? "" : " restrict");
    std::string& name = memories_[{memory.kind, memory.value, type}];
    if (name.empty()) name = Parameter(type, "memory", memory);
    return name;
  }

  std::string CallOf(const Task& task, std::string_view number) {
    std::vector<std::string> arguments;
    for (const Access& access : task.accesses) {
      arguments.push_back(MemoryOf(access));
      if (!pipeline_.field(access.field).has_offset()) continue;
      arguments.push_back(Parameter("uint", "offset", addresses_.at(access.field).offset));
    }
    arguments.emplace_back(number);
    if (task.cooperates) arguments.emplace_back(task.local_memory_bytes > 0 ? "scratch" : "0");
    entry_.local_memory_bytes = task.local_memory_bytes;
    entry_.functions.push_back(&task);
    return absl::StrCat("KERNEL(t0_task)(", absl::StrJoin(arguments, ", "), ");");
  }

  const Pipeline& pipeline_;
  const Addresses& addresses_;
  Entry entry_;
  std::vector<std::string> parameters_;
  std::map<std::tuple<Argument::Kind, uint32_t, std::string>, std::string> memories_;
};

}  // namespace

Entry WriteEntry(const Pipeline& pipeline, const Launch& launch, const Addresses& addresses) {
  return EntryWriter(pipeline, addresses).Write(launch);
}

}  // namespace foldc
