#ifndef FOLDC_COMPILER_REWRITE_GRAPH_EDITOR_H_
#define FOLDC_COMPILER_REWRITE_GRAPH_EDITOR_H_

#include <deque>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "compiler/rewrite/change.h"
#include "compiler/rewrite/constant_store.h"
#include "compiler/rewrite/rewriter.h"

namespace foldc {

// The half of the pass manager that edits: it keeps types true, erases what a change leaves unused
// and queues the nodes that are worth another visit.
class GraphEditor : public Rewriter {
 public:
  const Model& model() const override { return *model_; }
  Node& Insert(OpName op, ValueSpan inputs, Attributes attributes, int num_outputs) override;
  Value* Constant(Tensor tensor, std::string_view name_hint) override;
  std::vector<Value*> Inline(const Graph& body, ValueSpan inputs) override;
  Value* FirstIdentical(Value* constant) override { return constants_.FirstIdentical(constant); }
  void Replace(Value* old_value, Value* new_value) override;
  void SetInput(Node& node, int index, Value* value) override;
  void SetInputs(Node& node, ValueSpan values) override;
  void Changed(Node& node) override;

 protected:
  // The nodes of one graph that wait for another visit.
  struct Worklist {
    Graph* graph;
    std::deque<Node*> nodes;
  };

  GraphEditor(Model& model, std::string spill_folder)
      : model_(&model), constants_(std::move(spill_folder)) {}

  // Edits from now on are made at `node`, and queue others on `worklist`.
  void BeginVisit(Node& node, Worklist& worklist);
  // Infers the node's types, unless its inputs are as they were. Errors do not name it.
  absl::Status Refresh(Node& node);
  void MarkStale(const Node& node) { states_[&node].is_stale = true; }
  bool IsStale(const Node& node) { return states_[&node].is_stale; }

  void Enqueue(Node& node);

  // A pass that gives up may still have made nodes and constants.
  bool HasEdits() const { return !change_.inserted.empty() || !change_.constants.empty(); }
  // Ends the current change and records it.
  void Settle(std::string_view pass, Journal& journal);
  void EraseDeadNodes(Graph& graph, Journal& journal);

  // Roughly how much the changes so far have added to the file.
  int64_t growth() const { return growth_; }

 private:
  struct NodeState {
    bool is_visited = false;
    bool is_queued = false;
    bool is_stale = true;
    bool is_edited = false;  // What was known of its outputs may no longer hold.
  };

  void TouchReaders(const Value& value);
  void NoteInserted(Node& node);
  void NoteEdited(Node& node);
  void InferEdited();
  void Collect(Value& value);
  void Erase(Node& node);

  Model* model_;
  ConstantStore constants_;
  absl::flat_hash_map<const Node*, NodeState> states_;
  Node* visited_ = nullptr;
  Worklist* worklist_ = nullptr;
  Change change_;
  std::vector<Node*> uninferred_;  // Edited since types were last inferred.
  int64_t growth_ = 0;
};

}  // namespace foldc

#endif  // FOLDC_COMPILER_REWRITE_GRAPH_EDITOR_H_
