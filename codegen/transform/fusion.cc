#include "codegen/transform/fusion.h"

#include <algorithm>

namespace foldc {

void RemoveDeadStages(Pipeline& pipeline) {
  const auto is_dead = [&](const Store& store) {
    const Field& field = pipeline.field(store.field);
    return store.guard == 0 || (field.is_temporary() && field.readers.empty());
  };
  for (StageId id = pipeline.num_stages() - 1; id >= 0; --id) {
    if (std::ranges::none_of(pipeline.stage(id).stores, is_dead)) continue;
    Stage stage = pipeline.Take(id);
    std::erase_if(stage.stores, is_dead);
    if (!stage.stores.empty()) pipeline.Put(id, std::move(stage));
  }
}

}  // namespace foldc
