#include "compiler/ir/verify.h"

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "compiler/base/status.h"

namespace foldc {
namespace {

class Verifier {
 public:
  absl::Status Check(const Graph& graph) {
    std::vector<Value*> defined = graph.UsedConstants();
    defined.insert(defined.end(), graph.inputs().begin(), graph.inputs().end());
    visible_.insert(defined.begin(), defined.end());
    for (const Node* node = graph.first_node(); node != nullptr; node = node->next()) {
      FOLDC_RETURN_IF_ERROR(CheckNode(*node));
      for (Value* output : node->outputs()) {
        if (output != nullptr) defined.push_back(*visible_.insert(output).first);
      }
    }
    FOLDC_RETURN_IF_ERROR(CheckNode(graph.return_node()));
    for (Value* value : defined) {
      if (reads_[value] != value->uses().size()) {
        return Fault("value ", Quoted(value->name()), " is read outside its scope");
      }
      visible_.erase(value);
    }
    return absl::OkStatus();
  }

 private:
  template <typename... Parts>
  static absl::Status Fault(const Parts&... parts) {
    return absl::InternalError(absl::StrCat(parts...));
  }

  absl::Status CheckNode(const Node& node) {
    if (node.is_erased()) return Fault(node.Describe(), " is erased but still in its graph");
    for (Value* input : node.inputs()) {
      if (input == nullptr && node.is_return()) return Fault("a graph's output is omitted");
      if (input == nullptr) continue;
      if (!visible_.contains(input)) {
        return Fault(node.Describe(), " reads ", Quoted(input->name()),
                     ", which is not defined before it");
      }
      ++reads_[input];
    }
    for (const Subgraph& subgraph : node.subgraphs()) FOLDC_RETURN_IF_ERROR(Check(*subgraph.graph));
    return absl::OkStatus();
  }

  absl::flat_hash_set<Value*> visible_;
  absl::flat_hash_map<const Value*, size_t> reads_;
};

}  // namespace

absl::Status VerifyGraph(const Graph& graph) { return Verifier().Check(graph); }

}  // namespace foldc
