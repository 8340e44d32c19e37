// Merges each elementwise chain into one map.
#include <algorithm>
#include <map>
#include <ranges>

#include "codegen/transform/cost.h"
#include "codegen/transform/fusion.h"

namespace foldc {
namespace {

// Maps that become the last of them.
struct Chain {
  std::vector<StageId> members;  // Last first.
  std::set<FieldId> fields;      // That the merged map reads or writes.
  int size = 0;
};

class ChainFinder {
 public:
  explicit ChainFinder(const Pipeline& pipeline)
      : pipeline_(pipeline), last_(pipeline.num_stages(), -1) {}

  // Backwards, so that the two arms of x * sigmoid(x) are one reader by the time x is reached.
  std::map<StageId, Chain> Run() && {
    for (StageId id = pipeline_.num_stages() - 1; id >= 0; --id) {
      const Stage& map = pipeline_.stage(id);
      if (!IsPlainMap(pipeline_, map)) continue;
      const StageId last = SoleReader(map);
      if (last < 0 || KeepsBytes(map, chains_[last]) || !Join(id, last)) {
        chains_[id].fields = {map.stores[0].field};
        Join(id, id);
      }
    }
    return std::move(chains_);
  }

 private:
  // The chain that reads all of the map's result, element by element; or -1.
  StageId SoleReader(const Stage& map) const {
    const Store& store = map.stores[0];
    const Field& field = pipeline_.field(store.field);
    if (!field.is_temporary() || field.readers.empty()) return -1;
    const StageId last = last_[*field.readers.begin()];
    const auto is_elsewhere = [&](Expr load) {
      return IdOf(load) == store.field && load->operands != store.index;
    };
    for (const StageId id : field.readers) {
      const Stage& reader = pipeline_.stage(id);
      if (last < 0 || last_[id] != last || reader.stores[0].index != store.index ||
          std::ranges::any_of(reader.Loads(), is_elsewhere))
        return -1;
    }
    return last;
  }

  // A GEMM's quantised result may have to wait in memory, and should do so as bytes.
  bool KeepsBytes(const Stage& map, const Chain& readers) const {
    const FieldId result = map.stores[0].field;
    const auto is_product = [&](FieldId id) {
      const std::set<StageId>& writers = pipeline_.field(id).writers;
      return writers.size() == 1 && pipeline_.stage(*writers.begin()).Is<Contraction>();
    };
    if (!IsByte(pipeline_.field(result).dtype) || std::ranges::none_of(map.Reads(), is_product))
      return false;
    const Stage& last = pipeline_.stage(readers.members[0]);
    const auto is_other_operand = [&](FieldId id) {
      return id != result && id != last.stores[0].field && !pipeline_.field(id).is_constant();
    };
    return std::ranges::any_of(readers.fields, is_other_operand) ||
           (readers.members.size() == 1 && WidensForPools(pipeline_, last));
  }

  bool Join(StageId id, StageId last) {
    const Stage& map = pipeline_.stage(id);
    Chain& chain = chains_[last];
    std::set<FieldId> fields = chain.fields;
    for (const FieldId read : map.Reads()) fields.insert(read);
    // The axes are the chain's already, and its value takes the place of a load.
    const int size =
        chain.size + CostOf(pipeline_, map.stores[0].value).size -
        (id == last ? 0 : static_cast<int>(Subexpressions(map.stores[0].index).size()));
    if (id != last) {
      if (fields.size() > kMaxFusedFields || size > kMaxFusedSize) return false;
      fields.erase(map.stores[0].field);
    }
    chain.members.push_back(id);
    chain.fields = std::move(fields);
    chain.size = size;
    last_[id] = last;
    return true;
  }

  const Pipeline& pipeline_;
  std::vector<StageId> last_;
  std::map<StageId, Chain> chains_;
};

}  // namespace

void MergeElementwise(Pipeline& pipeline) {
  // Forwards now, so that each expression is built once.
  for (const auto& [last, chain] : ChainFinder(pipeline).Run()) {
    if (chain.members.size() == 1) continue;
    Substitution computed;
    Stage merged;
    for (const StageId member : std::views::reverse(chain.members)) {
      Stage map = pipeline.Take(member);
      merged.Absorb(map);
      merged.work = std::move(map.work);
      merged.stores = std::move(map.stores);
      Store& store = merged.stores[0];
      store.value = computed(store.value);
      computed.Bind(pipeline.Load(store.field, store.index), store.value);
    }
    pipeline.Put(last, std::move(merged));
  }
}

}  // namespace foldc
