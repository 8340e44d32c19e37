// What the pass manager did.
#ifndef FOLDC_COMPILER_REWRITE_JOURNAL_H_
#define FOLDC_COMPILER_REWRITE_JOURNAL_H_

#include <cstdint>
#include <string>
#include <vector>

namespace foldc {

// A reason why a pass left a node alone.
struct Remark {
  std::string pass;
  std::string reason;
  std::string remedy;  // May be empty.
};

// What became of one node of the loaded model. Unless it was folded or removed, the nodes that
// stand for it list it in Node::origins.
struct Fate {
  enum class Kind : uint8_t {
    kKept,       // Perhaps with other inputs.
    kFolded,     // Its results are constants. Constant nodes count, with no pass.
    kRewritten,  // Changed, replaced by other nodes or merged into one.
    kRemoved,    // It did nothing, or nothing used it (no pass).
  };

  Kind kind = Kind::kKept;
  std::string pass;
  std::vector<Remark> remarks;  // Those that held when the run ended.
};

struct PassStatistics {
  std::string name;
  int64_t changes = 0;
  double seconds = 0;  // Only with PassOptions::time_passes.
};

struct Journal {
  std::vector<Fate> fates;  // As Model::origins.
  std::vector<PassStatistics> passes;
  int64_t over_budget = 0;  // Changes that the size budget prevented.
};

}  // namespace foldc

#endif  // FOLDC_COMPILER_REWRITE_JOURNAL_H_
