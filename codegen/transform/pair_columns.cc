// Gating multiplies column c of a product with column c + N/2, and a rotary embedding mixes those
// that are half a head apart. With such pairs side by side, one work-item has both.
#include <algorithm>
#include <optional>

#include "codegen/ir/index.h"
#include "codegen/ir/value.h"
#include "codegen/transform/cost.h"
#include "codegen/transform/fusion.h"
#include "codegen/transform/invert.h"

namespace foldc {
namespace {

constexpr size_t kMaxPairedStores = 32;

// A product whose stores are those of a pair of columns, `distance` apart. Column c is the first
// or the second of pair (`block`, `place`), by c = 2 * distance * block + distance * side + place.
class Pairing {
 public:
  Pairing(const Pipeline& pipeline, StageId id, int64_t distance)
      : pipeline_(pipeline),
        stage_(pipeline.stage(id)),
        slot_(id),
        members_{id},
        distance_(distance),
        block_(Variable("block", ExtentOf(product().column).Fixed() / (2 * distance))),
        place_(Variable("place", distance)) {
    product().next_result = Placeholder("next_product", product().result->type);
    const std::vector<Store> stores = std::exchange(stage_.stores, {});
    for (const int64_t side : {0, 1}) {
      Point point;
      point.at.Bind(product().column, (block_ * (2 * distance)) + place_ + (side * distance));
      if (side == 1) point.at.Bind(product().result, product().next_result);
      for (const Store& store : stores) Add(point.Place(store), stage_.stores);
    }
  }

  // Takes in the maps that follow, and theirs. Returns whether any of them needs a pair.
  bool Grow() {
    for (StageId id = NextReader(slot_); id >= 0; id = NextReader(id)) Take(id);
    return std::ranges::any_of(stage_.stores, [&](const Store& store) {
      return Mentions(store.value, product().result) &&
             Mentions(store.value, product().next_result);
    });
  }

  void Commit(Pipeline& pipeline) && {
    const Expr column = product().column;
    const Expr pair = column / 2;
    const Expr source =
        (pair / distance_ * (2 * distance_)) + (column % 2 * distance_) + (pair % distance_);
    product().b = Substitution({column}, {source})(product().b);
    Point even{.at = Substitution({block_, place_}, {pair / distance_, pair % distance_}),
               .inside = Same(column % 2, 0)};
    for (Store& store : stage_.stores) store = even.Place(store);
    for (const StageId id : members_) pipeline.Take(id);
    pipeline.Put(slot_, std::move(stage_));
  }

 private:
  Contraction& product() { return stage_.As<Contraction>(); }

  bool IsOwn(const Field& field) const {
    return field.is_temporary() && field.writers.size() == 1 &&
           members_.contains(*field.writers.begin());
  }

  StageId NextReader(StageId after) const {
    StageId next = -1;
    for (const Store& store : stage_.stores) {
      const std::set<StageId>& readers = pipeline_.field(store.field).readers;
      const auto reader = readers.upper_bound(after);
      if (reader != readers.end() && (next < 0 || *reader < next)) next = *reader;
    }
    return next;
  }

  // The two sides of a pair then have the same tests of which block they are in.
  Expr InBlocks(Expr guard) const {
    if (guard->kind == ExprKind::kAnd) {
      Exprs parts;
      for (const Expr part : guard->operands) parts.push_back(InBlocks(part));
      return All(parts);
    }
    if (guard->kind != ExprKind::kNonNegative || place_->is_constant()) return guard;
    const Expr blocks = guard->operands[0] / (2 * distance_);
    return Mentions(guard, place_) && !Mentions(blocks, place_) ? AtLeast(blocks, 0) : guard;
  }

  void Add(Store store, std::vector<Store>& stores) const {
    store.guard =
        InBlocks(All({store.guard, InBounds(store.index, pipeline_.field(store.field).shape)}));
    if (store.guard != 0) stores.push_back(std::move(store));
  }

  // What the pair stores where `load` reads, wherever `guard` holds; or null.
  Expr Stored(Expr load, Expr guard) const {
    const auto store = std::ranges::find_if(stage_.stores, [&](const Store& each) {
      return each.field == IdOf(load) && each.index == load->operands &&
             All({guard, each.guard}) == guard;
    });
    return store == stage_.stores.end() ? Expr() : store->value;
  }

  // The map's stores, at each point whose `load` reads what the pair stores. Nothing if such a
  // point needs another column as well.
  std::optional<std::vector<Store>> Extended(const Stage& map, Expr load) const {
    const Exprs& axes = map.As<MapStage>().axes;
    const std::optional<Inverse> inverse = InverseOf(pipeline_, load, axes);
    if (!inverse) return std::nullopt;
    std::vector<Store> stores;
    bool is_local = true;
    for (const Store& source : stage_.stores) {
      if (source.field != IdOf(load)) continue;
      Substitution at_source(AxesOf(pipeline_.FieldOf(load).shape), source.index);
      const Expr guard = InBlocks(All({source.guard, at_source(inverse->guard)}));
      if (guard == 0) continue;
      // First the point alone, which settles what a concat of the two halves selects.
      Point point{.at = Substitution(axes, at_source(inverse->point)), .inside = guard};
      Point resolved;
      resolved.at.Bind(point.at(load), source.value);
      resolved.at.OnLoad([&](Expr each) {
        if (each->kind != ExprKind::kLoad || !IsOwn(pipeline_.FieldOf(each))) return each;
        const Expr value = Stored(each, guard);
        is_local &= !value.is_null();
        return value.is_null() ? each : value;
      });
      for (const Store& store : map.stores) Add(resolved.Place(point.Place(store)), stores);
    }
    return is_local ? std::optional(std::move(stores)) : std::nullopt;
  }

  // Whether `stage` can change places with all but the members between `first` and `last`.
  bool Commutes(const Stage& stage, StageId first, StageId last) const {
    const auto is_absent = [&](const std::set<StageId>& stages) {
      return std::all_of(stages.upper_bound(first), stages.lower_bound(last),
                         [&](StageId id) { return members_.contains(id); });
    };
    const auto is_unchanged = [&](FieldId id) { return is_absent(pipeline_.field(id).writers); };
    return std::ranges::all_of(stage.Reads(), is_unchanged) &&
           std::ranges::all_of(stage.stores, [&](const Store& store) {
             return is_unchanged(store.field) && is_absent(pipeline_.field(store.field).readers);
           });
  }

  // One kernel's work-items run in no order, so it must not read or overwrite what it writes.
  bool SharesMemory(const Stage& map) const {
    const auto is_member = [&](StageId id) { return members_.contains(id); };
    const auto is_written = [&](FieldId id) {
      return !IsOwn(pipeline_.field(id)) &&
             std::ranges::any_of(pipeline_.field(id).writers, is_member);
    };
    return std::ranges::any_of(map.Reads(), is_written) ||
           std::ranges::any_of(map.stores, [&](const Store& store) {
             const Field& field = pipeline_.field(store.field);
             return store.keeps_greatest || (!field.is_temporary() && is_written(store.field)) ||
                    std::ranges::any_of(field.readers, is_member);
           });
  }

  void Take(StageId id) {
    const Stage& map = pipeline_.stage(id);
    if (!map.Is<MapStage>() || pipeline_.LearnsSizesBetween(slot_, id) || SharesMemory(map)) return;
    const bool is_ready = Commutes(map, slot_, id);
    if (!is_ready && !Commutes(stage_, slot_, id)) return;
    for (const Expr load : map.Loads()) {
      if (!IsOwn(pipeline_.FieldOf(load))) continue;
      const std::optional<std::vector<Store>> stores = Extended(map, load);
      if (!stores || stage_.stores.size() + stores->size() > kMaxPairedStores ||
          !FitsOneKernel(stage_, {.stores = *stores})) {
        continue;
      }
      stage_.stores.insert(stage_.stores.end(), stores->begin(), stores->end());
      stage_.Absorb(map);
      members_.insert(id);
      if (!is_ready) slot_ = id;
      return;
    }
  }

  const Pipeline& pipeline_;
  Stage stage_;
  StageId slot_;               // Where it will run.
  std::set<StageId> members_;  // The stages that it replaces.
  int64_t distance_;
  Expr block_;
  Expr place_;
};

// Only weights can be reordered for nothing.
bool CanReorderColumns(const Pipeline& pipeline, const Contraction& product) {
  return product.batch.empty() && product.depth.size() == 1 && !product.column->is_free &&
         product.result->type == DType::kFloat32 &&
         std::ranges::all_of(LoadsIn({product.b}),
                             [&](Expr load) { return pipeline.FieldOf(load).is_constant(); });
}

// Judging by the axes of the maps that read its results.
std::set<int64_t> LikelyDistances(const Pipeline& pipeline, const Stage& stage) {
  const int64_t columns = ExtentOf(stage.As<Contraction>().column).Fixed();
  std::set<int64_t> distances;
  for (const Store& store : stage.stores) {
    for (const StageId reader : pipeline.field(store.field).readers) {
      const auto* map = pipeline.stage(reader).If<MapStage>();
      for (const Expr axis : map == nullptr ? Exprs() : WithoutConstants(map->axes)) {
        if (axis->is_free) continue;
        const int64_t size = ExtentOf(axis).Fixed();
        for (const int64_t distance : {int64_t{1}, size / 2, size}) {
          if (distance > 0 && columns % (2 * distance) == 0) distances.insert(distance);
        }
      }
    }
  }
  return distances;
}

}  // namespace

void PairColumns(Pipeline& pipeline) {
  for (StageId id = 0; id < pipeline.num_stages(); ++id) {
    const auto* product = pipeline.stage(id).If<Contraction>();
    if (product == nullptr || !product->next_result.is_null() ||
        !CanReorderColumns(pipeline, *product)) {
      continue;
    }
    for (const int64_t distance : LikelyDistances(pipeline, pipeline.stage(id))) {
      Pairing pairing(pipeline, id, distance);
      if (!pairing.Grow()) continue;
      std::move(pairing).Commit(pipeline);
      break;
    }
  }
  RemoveDeadStages(pipeline);
}

}  // namespace foldc
