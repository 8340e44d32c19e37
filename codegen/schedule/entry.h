// The kernel around a launch's tasks.
#ifndef FOLDC_CODEGEN_SCHEDULE_ENTRY_H_
#define FOLDC_CODEGEN_SCHEDULE_ENTRY_H_

#include <string>
#include <vector>

#include "codegen/schedule/memory.h"

namespace foldc {

struct Entry {
  std::vector<const Task*> functions;  // The distinct tasks. Number 0 is KERNEL(t0_task).
  std::string text;                    // Of KERNEL(entry), which calls them.
  std::vector<runtime::Argument> arguments;
  std::vector<SizeUse> live_sizes;  // In the launch's table. The first counts its work-groups.
  Dim items;
  uint64_t group_size = 0;
  uint64_t local_memory_bytes = 0;
  bool is_chain = false;
};

// A launch's work as the body of a function, which has the parameters `group`, `item` and `scratch`
// after these.
struct LinkBody {
  struct Parameter {
    std::string type;
    std::string name;
    runtime::Argument argument;
  };
  std::vector<Parameter> parameters;
  std::string text;
};

// Adds the tasks that it calls to `functions`, unless they are there.
LinkBody WriteLink(const Pipeline& pipeline, const Launch& launch, const Addresses& addresses,
                   SizeTable& sizes, std::vector<const Task*>& functions);

// Macros that make a part of a chain's work-group seem a whole one of `size`, to a task or a link.
std::string AsPartOfChain(int64_t size);

Entry WriteEntry(const Pipeline& pipeline, const Launch& launch, const Addresses& addresses,
                 SizeTable& sizes);

}  // namespace foldc

#endif  // FOLDC_CODEGEN_SCHEDULE_ENTRY_H_
