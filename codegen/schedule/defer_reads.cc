#include "codegen/schedule/defer_reads.h"

#include <algorithm>
#include <set>

#include "absl/algorithm/container.h"
#include "codegen/ir/value.h"
#include "codegen/schedule/entry.h"
#include "codegen/schedule/work.h"

namespace foldc {
namespace {

using runtime::Step;

// At the typical sizes. Past these, waiting for a size costs less than allowing for its bound.
constexpr int64_t kMostItems = 1 << 22;
constexpr int64_t kMostFieldBytes = 4 << 20;

// The lowest that the checks after a read put on one of its sizes. Unknown if they put none.
Dim BoundOf(const Dim& late, const Launch& read, const Launch& checks) {
  Dim lowest;
  for (const Requirement& requirement : checks.requirements) {
    const Dim bound = requirement.margin + late;
    const auto is_read = [&](const Dim& root) { return absl::c_linear_search(read.sizes, root); };
    if (bound.is_unknown() || std::ranges::any_of(bound.Roots(), is_read)) continue;
    if (lowest.is_unknown() || Typical(bound) < Typical(lowest)) lowest = bound;
  }
  return lowest.is_unknown() || Typical(lowest) > kMostItems ? Dim() : lowest;
}

// As runtime::Size has them.
Expr InForm(Expr size, SizeUse::Form form) {
  if (form == SizeUse::Form::kValue) return size;
  const Expr shift = Formula(DType::kInt64, "$0 < 1 ? 31 : 64 - clz($0 - 1)", {size});
  if (form == SizeUse::Form::kShift) return shift;
  return Formula(DType::kInt64, "$0 < 1 ? 0 : (((1L << $1) - $0) << 32) / $0 + 1", {size, shift});
}

class Deferrer {
 public:
  Deferrer(Pipeline& pipeline, Selection& selection, SizeTable& sizes)
      : pipeline_(pipeline), selection_(selection), sizes_(sizes) {}

  std::vector<Launch> Run(std::vector<Launch> launches) && {
    std::map<uint32_t, uint32_t> targets;
    for (const Launch& launch : launches) {
      if (launch.jumps()) targets[launch.step.target] = 0;
    }
    for (uint32_t index = 0; index <= launches.size(); ++index) {
      if (targets.contains(index) || index == launches.size()) {
        ReadAll();
        targets[index] = done_.size();
      }
      if (index == launches.size()) break;
      Launch& launch = launches[index];
      const bool has_checks = index + 1 < launches.size() && !targets.contains(index + 1);
      if (has_checks && DeferRead(launch, launches[index + 1])) continue;
      if (!reads_.empty() && !RunsUnread(launch)) ReadAll();
      if (launch.step.kind == Step::Kind::kCheck && launch.requirements.empty()) continue;
      (reads_.empty() ? done_ : reads_.back().followers).push_back(std::move(launch));
    }
    for (Launch& launch : done_) {
      if (launch.jumps()) launch.step.target = targets.at(launch.step.target);
    }
    return std::move(done_);
  }

 private:
  struct Read {
    Launch launch;
    FieldId table = -1;
    // The table holds whether all checks have passed, and then each follower's sizes.
    std::vector<std::vector<SizeUse>> uses;
    int64_t entries = 1;
    std::vector<Requirement> requirements;
    std::vector<Launch> followers;
  };

  FieldId AddList(DType type, int64_t length) {
    return pipeline_.AddField(
        {.dtype = type, .shape = {length}, .role = Field::Role::kPinned, .inner_axis = 0});
  }

  bool DeferRead(Launch& launch, const Launch& next) {
    if (launch.step.kind != Step::Kind::kReadSizes) return false;
    Dims bounds;
    for (const Dim& late : launch.sizes) bounds.push_back(BoundOf(late, launch, next));
    if (std::ranges::any_of(bounds, &Dim::is_unknown)) return false;
    Read& read = reads_.emplace_back(Read{std::move(launch), AddList(DType::kInt32, 1)});
    for (int64_t i = 0; i < std::ssize(bounds); ++i) {
      const Dim& late = read.launch.sizes[i];
      unread_->Add(late, pipeline_.Load(read.launch.read_by_host[0], {i}), bounds[i]);
      read.requirements.push_back({late, "a size is {}", {late}});
    }
    return true;
  }

  bool HasRoomFor(const Field& field) const {
    // The product of two bounds would soon be far too large, whatever it is at the typical sizes.
    const auto is_unread = [&](const Dim& size) { return unread_->Decide(size); };
    const Dim bytes = Count(BoundOfShape(field)) * field.element_bytes();
    return field.is_scratch() && std::ranges::count_if(field.shape, is_unread) == 1 &&
           !bytes.is_unknown() && Typical(bytes) <= kMostFieldBytes;
  }

  Dims BoundOfShape(const Field& field) const {
    Dims shape = field.shape;
    for (Dim& size : shape) size = unread_->Bound(size);
    return shape;
  }

  // Readies `launch` to come before the host's read, if it can.
  bool RunsUnread(Launch& launch) {
    Read& read = reads_.back();
    if (launch.step.kind == Step::Kind::kCheck) {
      std::erase_if(launch.requirements, [&](const Requirement& each) {
        const auto is_unread = [&](const Dim& size) { return unread_->Decide(size); };
        if (!is_unread(each.margin) && std::ranges::none_of(each.shown, is_unread)) return false;
        read.requirements.push_back(each);
        return true;
      });
      return true;
    }
    if (launch.strands.empty()) return false;
    std::vector<FieldId> fields = launch.Fields();
    Addresses anywhere;
    for (const FieldId id : fields) anywhere[id] = {};
    std::erase_if(fields,
                  [&](FieldId id) { return !unread_->Decide(pipeline_.field(id).count()); });
    anywhere[read.table] = {};
    launch.live = {.sizes = unread_, .table = read.table, .start = read.entries};
    Entry entry = WriteEntry(pipeline_, launch, anywhere, sizes_);
    const bool needs_table =
        !fields.empty() || entry.live_sizes.size() > 1 || unread_->Decide(entry.live_sizes[0].size);
    const auto has_room = [&](FieldId id) { return HasRoomFor(pipeline_.field(id)); };
    const bool fits = !launch.HasLoop() && !entry.items.is_unknown() &&
                      Typical(entry.items) <= kMostItems && std::ranges::all_of(fields, has_room);
    if (!needs_table || !fits) {
      launch.live.reset();
      return !needs_table;
    }
    bounded_.insert(fields.begin(), fields.end());
    read.entries += std::ssize(entry.live_sizes);
    read.uses.push_back(std::move(entry.live_sizes));
    return true;
  }

  // It also copies the sizes that were read to `gathered`, from `first` on.
  Launch TableOf(const Read& read, Expr passes, FieldId gathered, int64_t first) {
    pipeline_.field(read.table).shape = {read.entries};
    for (const Requirement& requirement : read.requirements)
      passes = And(passes, LessOrEqual(Zero(DType::kInt64), unread_->ValueOf(requirement.margin)));
    const std::vector<int32_t>& origins = read.launch.step.origins;
    Stage stage{.work = MapStage(), .origins = {origins.begin(), origins.end()}};
    stage.operators = {"LiveSizes"};
    const auto append = [&](Expr value) {
      stage.stores.push_back({.field = read.table,
                              .index = {std::ssize(stage.stores)},
                              .value = Convert(value, DType::kInt32)});
    };
    append(passes);
    for (const std::vector<SizeUse>& uses : read.uses) {
      append(Select(passes, unread_->ValueOf(uses[0].size), Zero(DType::kInt64)));
      for (const auto& [size, form] : absl::MakeConstSpan(uses).subspan(1))
        append(InForm(unread_->ValueOf(size), form));
    }
    for (const Dim& late : read.launch.sizes)
      stage.stores.push_back(
          {.field = gathered, .index = {first++}, .value = unread_->ValueOf(late)});
    Launch launch{.strands = {{.tasks = selection_.TasksOf(pipeline_.AddStage(std::move(stage)))}}};
    Describe(pipeline_, launch);
    return launch;
  }

  void ReadAll() {
    if (reads_.empty()) return;
    Launch all = reads_[0].launch;
    Launch checks{.step = {.kind = Step::Kind::kCheck, .label = "check sizes"}};
    const bool has_tables = reads_.size() > 1 || !reads_[0].uses.empty();
    if (has_tables) {
      all.sizes.clear();
      for (const Read& read : reads_)
        absl::c_copy(read.launch.sizes, std::back_inserter(all.sizes));
      all.read_by_host = {AddList(DType::kInt64, std::ssize(all.sizes))};
    }
    Expr passes = IntegerLiteral(DType::kBool, 1);
    int64_t first = 0;
    for (Read& read : reads_) {
      if (has_tables) done_.push_back(TableOf(read, passes, all.read_by_host[0], first));
      passes = Less(Zero(DType::kInt32), pipeline_.Load(read.table, {0}));
      first += std::ssize(read.launch.sizes);
      absl::c_move(read.followers, std::back_inserter(done_));
      absl::c_move(read.requirements, std::back_inserter(checks.requirements));
    }
    done_.push_back(std::move(all));
    done_.push_back(std::move(checks));
    for (const FieldId id : std::exchange(bounded_, {}))
      pipeline_.field(id).shape = BoundOfShape(pipeline_.field(id));
    reads_.clear();
    unread_ = std::make_shared<UnreadSizes>();
  }

  Pipeline& pipeline_;
  Selection& selection_;
  SizeTable& sizes_;
  std::vector<Launch> done_;
  std::vector<Read> reads_;  // That the host has yet to make.
  std::shared_ptr<UnreadSizes> unread_ = std::make_shared<UnreadSizes>();
  std::set<FieldId> bounded_;
};

}  // namespace

std::vector<Launch> DeferReads(std::vector<Launch> launches, Pipeline& pipeline,
                               Selection& selection, SizeTable& sizes) {
  return Deferrer(pipeline, selection, sizes).Run(std::move(launches));
}

}  // namespace foldc
