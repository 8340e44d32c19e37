#include <algorithm>
#include <map>
#include <optional>
#include <ranges>

#include "codegen/ir/index.h"
#include "codegen/ir/value.h"
#include "codegen/transform/cost.h"
#include "codegen/transform/fusion.h"

namespace foldc {
namespace {

// A copy picks among this many parts by comparing; for more, concat.cl searches a table.
constexpr int kMaxSelectedParts = 8;

// Where a field's elements are kept: in `field`, moved by `offset`.
struct Home {
  bool operator==(const Home&) const = default;

  FieldId field = 0;
  Dims offset;
};

Exprs Shifted(ExprSpan index, DimSpan offset) {
  Exprs shifted;
  for (size_t axis = 0; axis < index.size(); ++axis) shifted.push_back(index[axis] + offset[axis]);
  return shifted;
}

class ConcatPlacer {
 public:
  ConcatPlacer(Pipeline& pipeline, Storage storage)
      : pipeline_(pipeline), storage_(storage), extra_(pipeline.num_stages()) {}

  void Run() {
    // Backwards, so that parts go into the largest of a series of growing concats.
    for (StageId id = pipeline_.num_stages() - 1; id >= 0; --id) {
      if (pipeline_.stage(id).Is<ConcatStage>()) Place(id);
    }
    Finish();
  }

 private:
  const Dim& SizeOf(FieldId part, int axis) const { return pipeline_.field(part).shape[axis]; }

  // The home that a concat's result has already, because its parts lie side by side there.
  std::optional<Home> CommonHome(const ConcatStage& concat) const {
    const auto first = homes_.find(concat.parts[0]);
    if (first == homes_.end()) return std::nullopt;
    Home expected = first->second;
    for (const FieldId part : concat.parts) {
      const auto home = homes_.find(part);
      if (home == homes_.end() || home->second != expected) return std::nullopt;
      expected.offset[concat.axis] = expected.offset[concat.axis] + SizeOf(part, concat.axis);
    }
    return first->second;
  }

  bool CanMove(FieldId id, StageId at, const Dim& offset) const {
    const auto& concat = pipeline_.stage(at).As<ConcatStage>();
    const Field& part = pipeline_.field(id);
    if (!part.is_temporary() || homes_.contains(id)) return false;
    // Moving a part out of another concat's result would leave that one's parts behind.
    if (hosts_.contains(id)) return false;
    if (storage_ == Storage::kImage) {
      // A kernel cannot write part of a texel, or read the image that it writes.
      const bool whole_texels =
          KnownFactor(offset) % 4 == 0 && KnownFactor(SizeOf(id, concat.axis)) % 4 == 0;
      if (!whole_texels || part.readers.size() > 1) return false;
    }
    return std::ranges::all_of(part.writers, [&](StageId writer) {
      if (pipeline_.LearnsSizesBetween(writer, at)) return false;
      const Stage& stage = pipeline_.stage(writer);
      if (const auto* inner = stage.If<ConcatStage>())
        return inner->parts.size() <= kMaxSelectedParts;
      if (IsAnchor(pipeline_, stage)) return true;
      return part.readers.size() > 1 && !CostOf(pipeline_, stage.stores[0].value).is_movement();
    });
  }

  // One map that copies `parts` to `home`.
  Stage Copy(const Stage& concat, absl::Span<const FieldId> parts, const Home& home) const {
    const int axis = concat.As<ConcatStage>().axis;
    Dims shape = pipeline_.field(parts[0]).shape;
    shape[axis] = 0;
    for (const FieldId part : parts) shape[axis] = shape[axis] + SizeOf(part, axis);
    const Exprs axes = AxesOf(shape);
    Expr value;
    Dim end = shape[axis];
    for (const FieldId part : std::views::reverse(parts)) {
      const Dim begin = end - SizeOf(part, axis);
      Exprs index = axes;
      index[axis] = axes[axis] - begin;
      const Expr load = pipeline_.Load(part, index);
      value = value.is_null() ? load : Select(Below(axes[axis], end), load, value);
      end = begin;
    }
    Stage copy{
        .work = MapStage{axes},
        .stores = {{.field = home.field, .index = Shifted(axes, home.offset), .value = value}}};
    copy.Absorb(concat);
    return copy;
  }

  // Which parts their producers can write in place.
  std::vector<bool> MovableParts(StageId id, const Home& home) const {
    const auto& concat = pipeline_.stage(id).As<ConcatStage>();
    std::vector<bool> movable;
    absl::flat_hash_set<FieldId> seen;
    Dim offset = home.offset[concat.axis];
    for (const FieldId part : concat.parts) {
      movable.push_back(seen.insert(part).second && CanMove(part, id, offset));
      offset = offset + SizeOf(part, concat.axis);
    }
    return movable;
  }

  void Place(StageId id) {
    const Stage stage = pipeline_.stage(id);
    const auto& concat = stage.As<ConcatStage>();
    const FieldId result = stage.stores[0].field;
    const bool has_home = homes_.contains(result);
    if (const std::optional<Home> common = CommonHome(concat); common && !has_home) {
      pipeline_.Take(id);
      extra_[id].push_back(View(result, *common));
      hosts_.insert(result);
      return;
    }
    Home home =
        has_home ? homes_[result]
                 : Home{.field = result, .offset = Dims(pipeline_.field(result).shape.size(), 0)};
    const std::vector<bool> movable = MovableParts(id, home);
    const bool may_be_image = storage_ == Storage::kImage && IsFloat(pipeline_.field(result).dtype);
    // The table holds fixed columns, for any number of rows.
    const auto is_fixed = [&](FieldId part) {
      const Field& field = pipeline_.field(part);
      return field.outer_axis < 0 && AreNumbers(DimSpan(field.shape).subspan(concat.axis));
    };
    const bool searches = (!may_be_image || concat.parts.size() > kMaxFusedFields) &&
                          std::ranges::all_of(concat.parts, is_fixed) && is_fixed(result);
    if (std::ranges::count(movable, false) > kMaxSelectedParts && searches) {
      pipeline_.Missed(stage,
                       absl::StrCat("over ", kMaxSelectedParts,
                                    " of its parts cannot be written in place, so all are copied"));
      return;
    }

    pipeline_.Take(id);
    hosts_.insert(result);
    const absl::Span<const FieldId> parts = concat.parts;
    for (size_t begin = 0; begin < parts.size();) {
      size_t end = begin + 1;
      if (movable[begin]) {
        homes_[parts[begin]] = home;
      } else {
        while (end < parts.size() && !movable[end] && end - begin < kMaxFusedFields) ++end;
        extra_[id].push_back(Copy(stage, parts.subspan(begin, end - begin), home));
      }
      for (; begin < end; ++begin) {
        home.offset[concat.axis] = home.offset[concat.axis] + SizeOf(parts[begin], concat.axis);
      }
    }
    if (has_home) extra_[id].push_back(View(result, homes_[result]));
  }

  // A map that reads a field from its home. Readers inline it.
  Stage View(FieldId field, const Home& home) const {
    const Exprs axes = AxesOf(pipeline_.field(field).shape);
    return PlainMap(pipeline_, field, pipeline_.Load(home.field, Shifted(axes, home.offset)));
  }

  // Points the moved parts' writers at their homes.
  void Finish() {
    for (const auto& [part, home] : homes_) {
      pipeline_.field(home.field).tolerates_rounding &= pipeline_.field(part).tolerates_rounding;
      const std::set<StageId> writers = pipeline_.field(part).writers;
      for (const StageId writer : writers) {
        Stage stage = pipeline_.Take(writer);
        for (Store& store : stage.stores) {
          if (store.field != part) continue;
          store.guard = All({store.guard, InBounds(store.index, pipeline_.field(part).shape)});
          store.index = Shifted(store.index, home.offset);
          store.field = home.field;
        }
        pipeline_.Put(writer, std::move(stage));
      }
      if (writers.empty()) continue;
      std::vector<Stage>& next = extra_[*writers.rbegin() + 1];
      next.insert(next.begin(), View(part, home));
    }
    pipeline_.InsertStages(std::move(extra_));
    RemoveDeadStages(pipeline_);
  }

  Pipeline& pipeline_;
  Storage storage_;
  std::map<FieldId, Home> homes_;
  std::set<FieldId> hosts_;
  std::vector<std::vector<Stage>> extra_;
};

// The map that makes each byte of `part` from the byte at the same place of one other field.
const Stage* ConverterOf(const Pipeline& pipeline, const Field& part) {
  if (!part.is_temporary() || part.element_bytes() != 1 || part.writers.size() != 1) return nullptr;
  const Stage& map = pipeline.stage(*part.writers.begin());
  const Exprs loads = map.Loads();
  if (!IsPlainMap(pipeline, map) || loads.size() != 1 || loads[0]->operands != map.stores[0].index)
    return nullptr;
  const Field& source = pipeline.FieldOf(loads[0]);
  const Expr alone = Substitution(loads, {ConvertedByte()})(map.stores[0].value);
  const auto depends_on = [&](Expr axis) { return Mentions(alone, axis); };
  const bool converts = source.element_bytes() == 1 && source.outer_axis < 0 &&
                        source.shape == part.shape &&
                        std::ranges::none_of(WithoutConstants(map.stores[0].index), depends_on);
  return converts ? &map : nullptr;
}

}  // namespace

void PlaceConcats(Pipeline& pipeline, Storage storage) { ConcatPlacer(pipeline, storage).Run(); }

void ConvertInConcats(Pipeline& pipeline) {
  for (StageId id = 0; id < pipeline.num_stages(); ++id) {
    if (!pipeline.stage(id).Is<ConcatStage>()) continue;
    Stage stage = pipeline.Take(id);
    auto& concat = stage.As<ConcatStage>();
    concat.conversions.resize(concat.parts.size());
    for (size_t i = 0; i < concat.parts.size(); ++i) {
      const Stage* map = ConverterOf(pipeline, pipeline.field(concat.parts[i]));
      if (map == nullptr) continue;
      const Expr load = map->Loads()[0];
      const Expr element = Retyped(Op::kConvert, ConvertedByte(), load->type);
      concat.parts[i] = IdOf(load);
      concat.conversions[i] = Substitution({load}, {element})(map->stores[0].value);
      stage.Absorb(*map);
    }
    pipeline.Put(id, std::move(stage));
  }
  RemoveDeadStages(pipeline);
}

}  // namespace foldc
