#ifndef FOLDC_CODEGEN_OPS_REFUSALS_H_
#define FOLDC_CODEGEN_OPS_REFUSALS_H_

#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/status/status.h"
#include "compiler/ir/graph.h"

namespace foldc {

// Between the lines of a cause or a remedy.
inline constexpr std::string_view kNextLine = "\n          ";

struct RefusedNode {
  std::vector<int32_t> origins;  // As Node::origins.
  std::string cause;
};

// Every node that an error of Refusals::ToStatus is about, named in its message or not.
std::vector<RefusedNode> RefusedNodes(const absl::Status& status);

// Whether `status` comes from Refusals::ToStatus.
bool IsRefusal(const absl::Status& status);

// Collects all that keeps a model from compiling, so that the user hears of it at once.
class Refusals {
 public:
  static absl::Status WhyNoKernel(const Node& node);

  void AddUnpinnedInput(const Value& input);
  void AddInput(const Value& input, const absl::Status& status);
  // Nodes come in order. Those of one type are counted, not repeated, and those that only fail
  // because of an earlier one are left out of the message.
  void AddNode(const Node& node, const absl::Status& status);
  void Add(std::string subject, const absl::Status& status);

  bool empty() const { return entries_.empty(); }
  absl::Status ToStatus() const;

 private:
  struct Entry {
    std::string subject;
    std::string cause;
    int others = 0;
  };

  void AddAlike(std::string subject, std::string_view op, const absl::Status& status);
  void Spoil(const Value& value);
  bool IsConsequence(const Node& node, const absl::Status& status) const;

  std::vector<Entry> entries_;
  absl::flat_hash_map<std::string, size_t> by_kind_;
  std::vector<std::string> remedies_;
  absl::flat_hash_set<const Value*> spoilt_;  // What depends on something that was refused.
  std::string nodes_;                         // For RefusedNodes.
};

}  // namespace foldc

#endif  // FOLDC_CODEGEN_OPS_REFUSALS_H_
