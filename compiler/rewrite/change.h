// The record of one application of a pass, and how it enters the journal.
#ifndef FOLDC_COMPILER_REWRITE_CHANGE_H_
#define FOLDC_COMPILER_REWRITE_CHANGE_H_

#include <string_view>
#include <vector>

#include "compiler/ir/model.h"
#include "compiler/rewrite/journal.h"

namespace foldc {

struct Change {
  void Clear();

  std::vector<Node*> inserted;
  std::vector<Node*> edited;      // In place, if only in their inputs.
  std::vector<Node*> erased;      // With the nodes of their subgraphs.
  std::vector<Value*> constants;  // New ones.
  std::vector<Value*> abandoned;  // Values that lost a use.
  bool redefined = false;         // An operator or its attributes changed.
  bool replaced_by_constant = false;
};

// Hands the origins and name of what `change` erased on to the nodes that it made or edited, and
// records their fates. `pass` is empty for dead code.
void RecordChange(const Change& change, std::string_view pass, Journal& journal);

// Gives `journal` a fate for each node of `model`.
void OpenJournal(const Model& model, Journal& journal);
// Corrects the fates of nodes that live on as copies, and forgets earlier runs' remarks by
// `passes`.
void CloseJournal(const Model& model, absl::Span<const std::string_view> passes, Journal& journal);

}  // namespace foldc

#endif  // FOLDC_COMPILER_REWRITE_CHANGE_H_
