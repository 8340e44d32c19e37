// The axis along which a cache grows is outermost in memory. So the past is the start of the
// present whatever their lengths, and appending disturbs no reader of it. Any other write must wait
// until nothing reads the past and the call can no longer fail.
#include "codegen/transform/in_place.h"

#include <algorithm>
#include <map>

#include "codegen/ir/index.h"
#include "codegen/ir/paths.h"

namespace foldc {
namespace {

using runtime::StatePair;

// A pair's fields, and the others on the way from the first to the second.
class Update {
 public:
  Update(const Pipeline& pipeline, FieldId past, FieldId present)
      : pipeline_(pipeline), past_(past) {
    Join(present);
  }

  // Empty if it can be done in place.
  std::string_view Obstacle(const Paths& paths) const {
    if (axes_.size() > 1) return "it grows along several axes";
    for (const auto& [stage, field] : writes_) {
      if (paths.Follows(stage, stage)) return "a loop computes it";
      const auto comes_later = [&](const Write& other) {
        return other.field != field && (other.stage == stage || paths.Follows(other.stage, stage));
      };
      if (std::ranges::any_of(writes_, comes_later)) return "it changes more than once";
      if (Appends(pipeline_.stage(stage))) continue;
      if (IsOldValueRead(paths, stage, field)) return "its old value is still needed";
      if (MayFailAfter(paths, stage)) return "the call could still fail after it has changed";
    }
    return {};
  }

  // -1 if it does not grow.
  int axis() const { return axes_.empty() ? -1 : *axes_.begin(); }
  // A stage that copies the past, if there is one.
  std::optional<StageId> copy() const {
    return copies_.empty() ? std::nullopt : std::optional(*copies_.begin());
  }

  // The stages that take a concat's place go in `extra`.
  void Apply(Pipeline& pipeline, int outer_axis, std::vector<std::vector<Stage>>& extra) const {
    for (const auto& [stage, field] : writes_)
      pipeline.field(field).overwrites |= !Appends(pipeline.stage(stage));
    for (const StageId id : copies_) {
      Stage stage = pipeline.Take(id);
      if (stage.Is<ConcatStage>()) {
        extra[id] = NewRows(stage);
        continue;
      }
      std::erase_if(stage.stores, [&](const Store& store) { return IsIdle(store); });
      if (!stage.stores.empty()) pipeline.Put(id, std::move(stage));
    }
    pipeline.field(past_).outer_axis = outer_axis;
    for (const FieldId id : fields_) {
      Field& field = pipeline.field(id);
      field.role = Field::Role::kState;
      field.past = past_;
      field.outer_axis = outer_axis;
    }
  }

 private:
  struct Write {
    StageId stage;
    FieldId field;
  };

  bool Appends(const Stage& stage) const {
    return stage.Is<ConcatStage>() && stage.As<ConcatStage>().parts[0] == past_;
  }

  bool StartsAsPast(FieldId id) const {
    if (id == past_) return true;
    if (id < 0 || !pipeline_.field(id).is_scratch()) return false;
    const auto [known, is_new] = starts_as_past_.try_emplace(id, false);  // Loops come back here.
    const auto carries = [&](const Store& store) {
      return store.field == id && StartsAsPast(store.carries_over);
    };
    const auto starts = [&](StageId writer) {
      const Stage& stage = pipeline_.stage(writer);
      return Appends(stage) || std::ranges::any_of(stage.stores, carries);
    };
    if (is_new) known->second = std::ranges::any_of(pipeline_.field(id).writers, starts);
    return known->second;
  }

  void Join(FieldId id) {
    if (id == past_ || !fields_.insert(id).second) return;
    for (const StageId writer : pipeline_.field(id).writers) {
      const Stage& stage = pipeline_.stage(writer);
      if (Appends(stage)) {
        copies_.insert(writer);
        axes_.insert(stage.As<ConcatStage>().axis);
      }
      for (const Store& store : stage.stores) {
        if (store.field != id) continue;
        if (!StartsAsPast(store.carries_over)) {
          writes_.push_back({writer, id});
          continue;
        }
        copies_.insert(writer);
        if (store.grows_along >= 0) axes_.insert(store.grows_along);
        Join(store.carries_over);
      }
    }
  }

  // Whether it would store what is there already.
  bool IsIdle(const Store& store) const {
    return fields_.contains(store.field) &&
           (store.carries_over == past_ || fields_.contains(store.carries_over));
  }

  bool StillReads(StageId id, FieldId field) const {
    Stage stage = pipeline_.stage(id);
    std::erase_if(stage.stores, [&](const Store& store) { return IsIdle(store); });
    return std::ranges::count(stage.Reads(), field) > (Appends(stage) && copies_.contains(id));
  }

  bool IsOldValueRead(const Paths& paths, StageId write, FieldId written) const {
    const auto is_read = [&](FieldId field) {
      return field != written &&
             std::ranges::any_of(pipeline_.field(field).readers, [&](StageId id) {
               return (paths.AreTogether(id, write) || paths.Follows(id, write)) &&
                      StillReads(id, field);
             });
    };
    return is_read(past_) || std::ranges::any_of(fields_, is_read);
  }

  // A flow checks what the stages after it need, which is not all known yet.
  bool MayFailAfter(const Paths& paths, StageId write) const {
    return std::ranges::any_of(paths.FlowsAfter(write), [&](StageId id) {
      const auto& flow = pipeline_.stage(id).As<Flow>();
      return !flow.late.empty() || !flow.requirements.empty() ||
             (id + 1 < pipeline_.num_stages() && !pipeline_.stage(id + 1).Is<Flow>());
    });
  }

  // A map for each part but the first.
  std::vector<Stage> NewRows(const Stage& stage) const {
    const auto& concat = stage.As<ConcatStage>();
    std::vector<Stage> maps;
    Dim start = pipeline_.field(past_).shape[concat.axis];
    for (const FieldId part : absl::MakeConstSpan(concat.parts).subspan(1)) {
      const Exprs axes = AxesOf(pipeline_.field(part).shape);
      Exprs index = axes;
      index[concat.axis] = index[concat.axis] + start;
      start = start + pipeline_.field(part).shape[concat.axis];
      maps.push_back({.work = MapStage{axes},
                      .stores = {{.field = stage.stores[0].field,
                                  .index = index,
                                  .value = pipeline_.Load(part, axes)}}});
      maps.back().Absorb(stage);
    }
    return maps;
  }

  const Pipeline& pipeline_;
  FieldId past_;
  std::set<FieldId> fields_;  // That lie on the past.
  std::set<StageId> copies_;
  std::vector<Write> writes_;  // That are left.
  std::set<int> axes_;
  mutable std::map<FieldId, bool> starts_as_past_;
};

// Nothing for a pair whose fields differ in type or rank.
std::vector<std::optional<Update>> UpdatesOf(const Pipeline& pipeline,
                                             absl::Span<const StatePair> state) {
  std::map<std::pair<Field::Role, uint32_t>, FieldId> ports;
  for (FieldId id = 0; id < pipeline.num_fields(); ++id)
    ports[{pipeline.field(id).role, pipeline.field(id).port}] = id;
  std::vector<std::optional<Update>> updates(state.size());
  for (size_t i = 0; i < state.size(); ++i) {
    const FieldId past = ports.at({Field::Role::kInput, state[i].input});
    const FieldId present = ports.at({Field::Role::kOutput, state[i].output});
    if (pipeline.field(past).dtype == pipeline.field(present).dtype &&
        pipeline.field(past).shape.size() == pipeline.field(present).shape.size())
      updates[i].emplace(pipeline, past, present);
  }
  return updates;
}

}  // namespace

void ChooseInPlace(absl::Span<const Pipeline> pipelines, absl::Span<StatePair> state) {
  if (state.empty()) return;
  for (StatePair& pair : state) pair.in_place = true;
  for (const Pipeline& pipeline : pipelines) {
    const Paths paths(pipeline);
    const std::vector<std::optional<Update>> updates = UpdatesOf(pipeline, state);
    for (size_t i = 0; i < state.size(); ++i) {
      StatePair& pair = state[i];
      const int axis = updates[i] ? updates[i]->axis() : -1;
      pair.in_place = pair.in_place && updates[i] && updates[i]->Obstacle(paths).empty() &&
                      (axis < 0 || pair.outer_axis < 0 || axis == pair.outer_axis);
      pair.outer_axis = pair.in_place ? std::max(axis, pair.outer_axis) : -1;
    }
  }
}

void UpdateInPlace(Pipeline& pipeline, absl::Span<const StatePair> state) {
  if (state.empty()) return;
  const Paths paths(pipeline);
  const std::vector<std::optional<Update>> updates = UpdatesOf(pipeline, state);
  for (size_t i = 0; i < state.size(); ++i) {
    const std::optional<Update>& update = updates[i];
    const std::optional<StageId> copy = update ? update->copy() : std::nullopt;
    if (state[i].in_place || !copy) continue;
    const std::string_view obstacle = update->Obstacle(paths);
    pipeline.Missed(pipeline.stage(*copy),
                    absl::StrCat("it copies the state, since ",
                                 obstacle.empty() ? "another shape set must" : obstacle));
  }
  std::vector<std::vector<Stage>> extra(pipeline.num_stages());
  for (size_t i = 0; i < state.size(); ++i) {
    if (const std::optional<Update>& update = updates[i]; update && state[i].in_place)
      update->Apply(pipeline, state[i].outer_axis, extra);
  }
  pipeline.InsertStages(std::move(extra));
}

}  // namespace foldc
