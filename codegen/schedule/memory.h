#ifndef FOLDC_CODEGEN_SCHEDULE_MEMORY_H_
#define FOLDC_CODEGEN_SCHEDULE_MEMORY_H_

#include <map>
#include <vector>

#include "codegen/schedule/launches.h"
#include "codegen/schedule/placement.h"
#include "codegen/schedule/size_table.h"
#include "codegen/schedule/weights.h"

namespace foldc {

struct Address {
  runtime::Argument memory;
  runtime::Argument offset;  // In bytes.
};
using Addresses = std::map<FieldId, Address>;

// Gives fields their places in a schedule's allocations, which all its signatures share.
class MemoryPlanner {
 public:
  MemoryPlanner(const Target& target, WeightStore& weights, runtime::Schedule& schedule);

  // Also fills in the steps' count of live bytes, and drops the setup that an earlier signature
  // does already.
  Addresses Place(const Pipeline& pipeline, Launches& launches, SizeTable& sizes);

 private:
  void PlaceLasting(const Pipeline& pipeline, const Launch& launch, Addresses& addresses);
  // Returns whether `setup` is the first to make its result.
  bool PlacePrepared(const Pipeline& pipeline, const Launch& setup, Addresses& addresses);
  void PlaceScratch(const Pipeline& pipeline, std::vector<Launch>& launches, SizeTable& sizes,
                    Addresses& addresses);
  uint32_t ImageFor(const Field& field, const Lifetime& life, std::map<uint32_t, int>& busy_until);

  int64_t max_allocation_bytes_;
  runtime::Schedule& schedule_;
  WeightPlacer weights_;
  WeightPlacer prepared_;  // Apart from the weights, which kernels cannot write.
  std::map<std::string, Address> prepared_by_;
  std::vector<uint32_t> arenas_;  // Their allocations.
};

}  // namespace foldc

#endif  // FOLDC_CODEGEN_SCHEDULE_MEMORY_H_
