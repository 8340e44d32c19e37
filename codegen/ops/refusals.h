#ifndef FOLDC_CODEGEN_OPS_REFUSALS_H_
#define FOLDC_CODEGEN_OPS_REFUSALS_H_

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "compiler/ir/graph.h"

namespace foldc {

// Collects all that keeps a model from compiling, so that the user hears of it at once.
class Refusals {
 public:
  static absl::Status WhyNoKernel(const Node& node);

  void AddUnpinnedInput(const Value& input);
  // Nodes of one type that fail alike are counted, not repeated.
  void AddNode(const Node& node, const absl::Status& status);
  void Add(std::string subject, const absl::Status& status);

  bool empty() const { return entries_.empty(); }
  absl::Status ToStatus() const;

 private:
  struct Entry {
    std::string subject;
    std::string cause;
    std::string op;
    int others = 0;
  };

  std::vector<Entry> entries_;
  std::vector<std::string> remedies_;
};

}  // namespace foldc

#endif  // FOLDC_CODEGEN_OPS_REFUSALS_H_
