// Which stages one call can run, given the jumps.
#ifndef FOLDC_CODEGEN_IR_PATHS_H_
#define FOLDC_CODEGEN_IR_PATHS_H_

#include <map>
#include <vector>

#include "codegen/ir/pipeline.h"

namespace foldc {

class Paths {
 public:
  explicit Paths(const Pipeline& pipeline);

  // Whether `later` can run after `id` in one call. In a loop, a stage follows itself.
  bool Follows(StageId later, StageId id) const;
  // Whether no jump or label lies between them, so that fusion and scheduling may change their
  // order.
  bool AreTogether(StageId a, StageId b) const { return blocks_[a] == blocks_[b]; }
  // The flows that can run after `id`.
  std::vector<StageId> FlowsAfter(StageId id) const;

 private:
  // For each flow, whether it can run after `id`.
  const std::vector<bool>& Reached(StageId id) const;
  size_t NextFlow(StageId id) const;

  const Pipeline& pipeline_;
  std::vector<int> blocks_;
  std::vector<StageId> flows_;
  std::map<int, size_t> labels_;                         // Their places in flows_.
  mutable std::map<size_t, std::vector<bool>> reached_;  // By the first flow.
};

}  // namespace foldc

#endif  // FOLDC_CODEGEN_IR_PATHS_H_
