#ifndef FOLDC_CODEGEN_SCHEDULE_SOURCES_H_
#define FOLDC_CODEGEN_SCHEDULE_SOURCES_H_

#include <map>
#include <string>
#include <vector>

#include "codegen/schedule/entry.h"

namespace foldc {

// Adds a schedule's text to a plan. Equal pieces are stored once, and equal kernels built once.
class SourceTable {
 public:
  SourceTable(std::vector<std::string>& sources, runtime::Schedule& schedule);

  // A file of codegen/kernels/.
  void AddToPrelude(std::string_view file);
  // Defines the macros of ImageMacro, for kernels of up to `count` images.
  void AddImageMacros(int64_t count);
  // Its index in the schedule's kernels.
  uint32_t KernelFor(const Entry& entry);

 private:
  uint32_t IndexOf(std::string_view text);

  std::vector<std::string>& sources_;
  runtime::Schedule& schedule_;
  absl::flat_hash_map<std::string, uint32_t> indexes_;
  std::map<std::vector<uint32_t>, uint32_t> kernels_;
};

}  // namespace foldc

#endif  // FOLDC_CODEGEN_SCHEDULE_SOURCES_H_
