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
};

Entry WriteEntry(const Pipeline& pipeline, const Launch& launch, const Addresses& addresses,
                 SizeTable& sizes);

}  // namespace foldc

#endif  // FOLDC_CODEGEN_SCHEDULE_ENTRY_H_
