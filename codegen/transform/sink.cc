#include <algorithm>
#include <optional>

#include "codegen/ir/index.h"
#include "codegen/ir/value.h"
#include "codegen/transform/cost.h"
#include "codegen/transform/fusion.h"
#include "codegen/transform/invert.h"
#include "compiler/ops/stores.h"

namespace foldc {
namespace {

constexpr int kMaxEpilogueLoads = 4;

struct Reader : Inverse {
  StageId stage = 0;
  Expr load;
};

// A plain map, or one that puts new rows in state.
bool MayBeEpilogue(const Pipeline& pipeline, const Stage& stage) {
  return IsPlainMap(pipeline, stage) ||
         (stage.Is<MapStage>() && stage.stores.size() == 1 && stage.stores[0].guard == 1 &&
          pipeline.field(stage.stores[0].field).role == Field::Role::kState);
}

// Nothing unless the map reads each element of `field` at one point at most.
std::optional<Reader> Invert(const Pipeline& pipeline, StageId id, FieldId field) {
  const Stage& map = pipeline.stage(id);
  if (!MayBeEpilogue(pipeline, map)) return std::nullopt;
  Exprs loads = map.Loads();
  std::erase_if(loads, [&](Expr load) { return IdOf(load) != field; });
  if (loads.size() != 1) return std::nullopt;
  std::optional<Inverse> inverse = InverseOf(pipeline, loads[0], map.As<MapStage>().axes);
  if (!inverse) return std::nullopt;
  return Reader{*std::move(inverse), id, loads[0]};
}

// Whether all else that the reader loads is there before stage `first` runs.
bool IsReadyBefore(const Pipeline& pipeline, const Reader& reader, StageId first) {
  return !pipeline.LearnsSizesBetween(first, reader.stage) &&
         std::ranges::all_of(pipeline.stage(reader.stage).Loads(), [&](Expr load) {
           const std::set<StageId>& writers = pipeline.FieldOf(load).writers;
           return load == reader.load || writers.empty() || *writers.rbegin() < first;
         });
}

Store Extend(const Pipeline& pipeline, const Store& store, const Reader& reader, const Stage& map) {
  const Dims& shape = pipeline.field(store.field).shape;
  Substitution at_store(AxesOf(shape), store.index);
  const Exprs point = at_store(reader.point);
  Substitution at_point(map.As<MapStage>().axes, point);
  at_point.Bind(reader.load, store.value);
  return {.field = map.stores[0].field,
          .index = at_point(map.stores[0].index),
          .value = at_point(map.stores[0].value),
          .guard = All({store.guard, InBounds(store.index, shape), at_store(reader.guard)})};
}

// Images are written in whole texels, which a map keeps together if it takes all of the field, or
// a slice that is cut between texels whichever axis they run along.
bool KeepsTexels(const Reader& reader, const Field& field, const Stage& map) {
  const Exprs position = AxesOf(field.shape);
  if (reader.point.size() != position.size()) return false;
  for (size_t axis = 0; axis < position.size(); ++axis) {
    const Expr shift = reader.point[axis] - position[axis];
    const Dim size = ExtentOf(map.As<MapStage>().axes[axis]);
    if (shift == 0 && size == field.shape[axis]) continue;
    if (!shift->is_constant() || shift->number % 4 != 0 || KnownFactor(size) % 4 != 0) return false;
  }
  return true;
}

// Whether the maps that read a field can all become part of its writers. They go in `readers`.
bool CanSink(Pipeline& pipeline, FieldId id, Storage storage, std::vector<Reader>& readers) {
  const Field& field = pipeline.field(id);
  const auto is_kernel = [&](StageId writer) { return IsAnchor(pipeline, pipeline.stage(writer)); };
  if (!field.is_temporary() || field.writers.empty() || pipeline.IsRaw(field) ||
      !std::ranges::all_of(field.writers, is_kernel))
    return false;
  const Stage& first = pipeline.stage(*field.writers.begin());
  const auto missed = [&](std::string_view why) {
    return pipeline.Missed(first, absl::StrCat("what follows is not its epilogue, since ", why));
  };
  if (field.readers.size() > kMaxStores ||
      (field.readers.size() > 1 && (field.writers.size() > 1 || first.stores.size() > 1)))
    return missed("its result has too many readers");

  int64_t stored = 0;
  for (const StageId stage : field.readers) {
    std::optional<Reader> reader = Invert(pipeline, stage, id);
    if (!reader) return missed("a reader needs its elements more than once, or in another order");
    const Stage& map = pipeline.stage(stage);
    if (WidensForPools(pipeline, map)) return missed("the pools after it had better read bytes");
    if (storage == Storage::kImage && !KeepsTexels(*reader, field, map))
      return missed("that would split an image's texels");
    const auto fits = [&](StageId writer) { return FitsOneKernel(pipeline.stage(writer), map); };
    if (CostOf(pipeline, map.stores[0].value).loads > kMaxEpilogueLoads ||
        !std::ranges::all_of(field.writers, fits))
      return missed("the kernel would grow too large");
    stored += Count(Typical(ExtentsOf(map.As<MapStage>().axes)));
    readers.push_back(*std::move(reader));
  }
  return stored <= field.typical_count() || missed("that would store more than its result");
}

bool TrySink(Pipeline& pipeline, FieldId field, Storage storage) {
  std::vector<Reader> readers;
  if (!CanSink(pipeline, field, storage, readers) || readers.empty()) return false;
  const std::set<StageId> writers = pipeline.field(field).writers;
  const StageId first = *writers.begin();
  const bool ready = std::ranges::all_of(
      readers, [&](const Reader& reader) { return IsReadyBefore(pipeline, reader, first); });
  // A producer that nothing else waits for can run later instead, in its reader's place.
  const bool movable =
      readers.size() == 1 && writers.size() == 1 && pipeline.stage(first).stores.size() == 1;
  if (!ready && !movable)
    return pipeline.Missed(pipeline.stage(first),
                           "what follows is not its epilogue, since it needs a later result");

  std::vector<Stage> maps;
  maps.reserve(readers.size());
  for (const Reader& reader : readers) maps.push_back(pipeline.Take(reader.stage));
  for (const StageId writer : writers) {
    Stage stage = pipeline.Take(writer);
    std::vector<Store> stores;
    for (const Store& store : stage.stores) {
      if (store.field != field) stores.push_back(store);
      for (size_t i = 0; i < readers.size() && store.field == field; ++i) {
        stores.push_back(Extend(pipeline, store, readers[i], maps[i]));
        stage.Absorb(maps[i]);
      }
    }
    stage.stores = std::move(stores);
    pipeline.Put(ready ? writer : readers[0].stage, std::move(stage));
  }
  return true;
}

}  // namespace

void SinkIntoProducers(Pipeline& pipeline, Storage storage) {
  for (StageId id = 0; id < pipeline.num_stages(); ++id) {
    if (!MayBeEpilogue(pipeline, pipeline.stage(id))) continue;
    std::vector<std::pair<StageId, FieldId>> sources;
    for (const Expr load : pipeline.stage(id).Loads()) {
      const std::set<StageId>& writers = pipeline.FieldOf(load).writers;
      if (!writers.empty()) sources.emplace_back(*writers.rbegin(), IdOf(load));
    }
    std::ranges::sort(sources, std::greater());  // The latest producer has the least to wait for.
    sources.erase(std::ranges::unique(sources).begin(), sources.end());
    for (const auto& [writer, field] : sources) {
      if (TrySink(pipeline, field, storage)) break;
    }
  }
}

}  // namespace foldc
