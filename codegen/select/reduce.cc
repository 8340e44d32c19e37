// Reductions: a team of work-items shares each row.
#include <algorithm>
#include <bit>
#include <cmath>

#include "codegen/ir/index.h"
#include "codegen/ir/value.h"
#include "codegen/select/task.h"
#include "codegen/select/tiling.h"
#include "codegen/select/writer.h"
#include "codegen/transform/layout.h"

namespace foldc {
namespace {

constexpr std::array<std::string_view, 2> kNames = {"first", "second"};
constexpr std::array<std::string_view, 2> kMacros = {"FIRST", "SECOND"};

class ReduceSelector {
 public:
  ReduceSelector(const Stage& stage, const Selection& selection)
      : stage_(stage),
        work_(stage.As<ReduceStage>()),
        selection_(selection),
        rows_(work_.axes),
        steps_(work_.inner) {}

  Task Run() && {
    ChooseTiles();
    const Expr row = Variable("row", rows_.num_tiles());
    const Expr step = LoopVariable("step", steps_.num_tiles());
    row_points_ = rows_.PointsOf(row);
    step_points_ = steps_.PointsOf(step);
    std::string parameters = "int row, int step";
    for (size_t phase = 0; phase < kNames.size(); ++phase) {
      const DType type =
          work_.reductions[std::min(phase, work_.reductions.size() - 1)].result->type;
      writer_.Define(absl::StrCat(kMacros[phase], "_TYPE"), ClType(type));
      absl::StrAppend(&parameters, ", const ", kMacros[phase], "_TYPE* ", kNames[phase]);
    }
    for (size_t phase = 0; phase < work_.reductions.size(); ++phase) AddPhase(phase, parameters);
    AddStepCount();
    AddStores(parameters);
    SetTeams();
    if (work_.needed_terms.is_null())
      task_.flops = Typical(CountOf(stage_.Variables())) * std::ssize(work_.reductions);
    writer_.Finish("reduce", "reduce.cl");
    return std::move(task_);
  }

 private:
  // The load that runs through the rows. After an embedding's lookup that is a constant's.
  Expr RowSource() const {
    Exprs loads = LoadsIn({work_.reductions[0].term});
    std::erase_if(loads, [&](Expr load) {
      return std::ranges::none_of(steps_.variables(),
                                  [&](Expr axis) { return Mentions(load, axis); });
    });
    const Expr main = MainLoad(selection_.pipeline, loads);
    return main.is_null() && !loads.empty() ? loads[0] : main;
  }

  // Vectors go along the rows if those are contiguous, else across neighbouring rows.
  void ChooseTiles() {
    const Pipeline& pipeline = selection_.pipeline;
    const Store& store = stage_.stores[0];
    const Field& target = pipeline.field(store.field);
    if (const Expr load = RowSource(); !load.is_null()) {
      const Field& source = pipeline.FieldOf(load);
      rows_ = Tiling::AsInMemory(work_.axes, source, load->operands);
      steps_ = Tiling::AsInMemory(work_.inner, source, load->operands);
      const int vector_bytes = selection_.target.vector_bytes;
      const int64_t widest = std::clamp(vector_bytes / source.element_bytes(), 1, 8);
      const std::optional<Expr> along = InnermostVariable(source, load->operands, work_.inner);
      const std::optional<Expr> across = InnermostVariable(source, load->operands, work_.axes);
      members_adjacent_ = along.has_value();
      if (along) {
        steps_.SetTile(*along, PowerOfTwoDividing(ExtentOf(*along), widest));
      } else if (across && !target.is_image) {
        rows_.SetTile(*across, PowerOfTwoDividing(ExtentOf(*across), vector_bytes / 4));
      }
    }
    if (target.is_image) {
      rows_.SetTile(InnermostVariable(target, store.index, work_.axes).value_or(0), kTexelChannels);
    }
  }

  // Puts `expr` at one of a work-item's rows, with that row's results so far.
  Substitution AtRow(size_t lane) {
    Substitution at(rows_.variables(), row_points_[lane].at(rows_.variables()));
    for (size_t phase = 0; phase < work_.reductions.size(); ++phase) {
      const Expr result = work_.reductions[phase].result;
      at.Bind(result, Placeholder(absl::StrCat(kNames[phase], "[", lane, "]"), result->type));
    }
    return at;
  }

  void AddPhase(size_t phase, const std::string& parameters) {
    const Reduction& reduction = work_.reductions[phase];
    const DType type = reduction.result->type;
    Exprs terms;
    for (size_t lane = 0; lane < row_points_.size(); ++lane) {
      Substitution at_row = AtRow(lane);
      Expr total;
      for (Point& step : step_points_) {
        const Expr term = at_row(step.at(reduction.term));
        total = total.is_null() ? term : reduction.combine(total, term);
      }
      terms.push_back(total);
    }
    const std::string macro = absl::StrCat(kMacros[phase], "_TYPE");
    writer_.Define(absl::StrCat(kMacros[phase], "_IDENTITY"), LiteralText(reduction.identity));
    writer_.AddAccessor(absl::StrCat("term_", kNames[phase]),
                        absl::StrCat(parameters, ", ", macro, "* term"), AssignEach("term", terms));
    writer_.AddAccessor(
        absl::StrCat("combine_", kNames[phase]), absl::StrCat(macro, "* total, ", macro, " term"),
        {{"*total", reduction.combine(Placeholder("total[0]", type), Placeholder("term", type))}});
  }

  // A work-item takes as many steps as the longest of its rows needs.
  void AddStepCount() {
    writer_.Define("COUNTS_STEPS", work_.needed_terms.is_null() ? 0 : 1);
    if (work_.needed_terms.is_null()) return;
    const int64_t tile = std::ssize(step_points_);
    Expr most = Zero(DType::kInt32);
    for (size_t lane = 0; lane < row_points_.size(); ++lane) {
      most = Max(most, (AtRow(lane)(work_.needed_terms) + (tile - 1)) / tile);
    }
    writer_.AddAccessor("count_steps", "int row, int* steps", {{"*steps", most}});
  }

  void AddStores(const std::string& parameters) {
    std::vector<Point> steps = work_.stores_along_inner ? step_points_ : std::vector<Point>(1);
    std::vector<Store> stores;
    for (size_t lane = 0; lane < row_points_.size(); ++lane) {
      Point row{.at = AtRow(lane), .inside = row_points_[lane].inside};
      for (Point& step : steps) {
        for (const Store& store : stage_.stores) stores.push_back(row.Place(step.Place(store)));
      }
    }
    writer_.AddAccessor("store", parameters, {}, std::move(stores));
  }

  // As many members to a row as keep the device busy.
  int64_t TeamSize() const {
    const int64_t most = selection_.target.max_team_size;
    const int64_t steps = Typical(steps_.num_tiles());
    const int64_t rows = Typical(rows_.num_tiles());
    int64_t team = members_adjacent_ ? std::min(selection_.target.cost.sub_group_size, most) : 1;
    while (team < most && team * rows < selection_.target.busy_items()) team *= 2;
    // Across rows, neighbours in a group must stay neighbours in memory.
    if (!members_adjacent_ && rows >= 64) team = std::min(team, CeilDiv(most, 8));
    // Idle members cost less than a second round of waiting for memory.
    return std::min(team, static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(steps))));
  }

  void SetTeams() {
    const int64_t team = TeamSize();
    const int64_t group =
        selection_.in_one_group
            ? selection_.target.max_group_size
            : std::max(team, selection_.target.max_team_size / (members_adjacent_ ? 2 : 1));
    writer_.Define("ROWS", rows_.num_tiles());
    writer_.Define("STEPS", steps_.num_tiles());
    writer_.Define("LANES", std::ssize(row_points_));
    // Two levels of sums, of which neither is long.
    const Dim turns = CeilDiv(steps_.num_tiles(), team);
    const double root = std::sqrt(static_cast<double>(turns.is_number() ? turns.Fixed() : 1 << 20));
    writer_.Define("BLOCK_TURNS", std::max<int64_t>(128, static_cast<int64_t>(root)));
    writer_.Define("TEAM", team);
    writer_.Define("GROUP", group);
    writer_.Define("MEMBERS_ADJACENT", members_adjacent_ ? 1 : 0);
    writer_.Define("PHASES", std::ssize(work_.reductions));
    writer_.Define("STORES_EACH_STEP", work_.stores_along_inner ? 1 : 0);
    task_.SetGroups(CeilDiv(rows_.num_tiles(), group / team), group);
    for (const Reduction& reduction : work_.reductions) {
      if (team == 1) continue;
      task_.local_memory_bytes += group * std::ssize(row_points_) * BytesOf(reduction.result->type);
    }
  }

  const Stage& stage_;
  const ReduceStage& work_;
  const Selection& selection_;
  Tiling rows_;
  Tiling steps_;
  bool members_adjacent_ = false;
  std::vector<Point> row_points_;
  std::vector<Point> step_points_;
  Task task_;
  KernelWriter writer_{selection_, task_};
};

}  // namespace

Task SelectReduce(const Stage& stage, const Selection& selection) {
  return ReduceSelector(stage, selection).Run();
}

}  // namespace foldc
