// Maps and windows: each work-item computes a small tile of results.
#include <algorithm>
#include <bit>

#include "absl/strings/str_join.h"
#include "codegen/ir/index.h"
#include "codegen/select/task.h"
#include "codegen/select/tiling.h"
#include "codegen/select/writer.h"
#include "codegen/transform/cost.h"
#include "codegen/transform/layout.h"

namespace foldc {
namespace {

// What the registers hold of a work-item's results: so many vectors, and of vectors side by side
// so many elements.
constexpr int64_t kMaxBlock = 8;
constexpr int64_t kMaxRowElements = 32;

// A work-item's share: `lanes` along the innermost axis, and a block of the two outside that.
struct MapTile {
  std::string Name() const { return absl::StrCat(lanes, "x", height, "x", width); }

  int64_t lanes = 1;
  int64_t height = 1;
  int64_t width = 1;
};

// How many elements of the most-read field one result needs.
int64_t CountTaps(const Pipeline& pipeline, ExprSpan loads) {
  const Expr main = MainLoad(pipeline, loads);
  return std::ranges::count_if(
      loads, [&](Expr load) { return !main.is_null() && IdOf(load) == IdOf(main); });
}

// Larger blocks share more loads between results, but leave fewer work-items to fill the device.
std::vector<MapTile> WindowTiles(const Selection& selection, const Shape& extents, int64_t lanes,
                                 int64_t taps, int64_t results) {
  constexpr int64_t kMaxUnrolledTerms = 600;
  const auto extent = [&](size_t back) {
    return back <= extents.size() ? extents[extents.size() - back] : 1;
  };
  std::vector<std::pair<double, MapTile>> ranked;
  for (const int64_t width_in_lanes : {lanes, lanes / 2}) {
    for (const auto& [height, width] :
         {std::pair(1, 1), {1, 2}, {2, 1}, {2, 2}, {1, 4}, {4, 1}, {2, 4}}) {
      const MapTile tile{.lanes = width_in_lanes, .height = height, .width = width};
      const int64_t block = tile.height * tile.width;
      const bool too_large =
          block * tile.lanes * taps > kMaxUnrolledTerms || block * results > kMaxBlock;
      if (tile.lanes < std::min<int64_t>(lanes, 4) || height > extent(3) || width > extent(2) ||
          (block > 1 && too_large)) {
        continue;
      }
      const auto items =
          static_cast<double>(Count(extents)) / static_cast<double>(block * tile.lanes);
      const double waste =
          static_cast<double>(RoundUp(extent(3), height) * RoundUp(extent(2), width)) /
          static_cast<double>(extent(3) * extent(2));
      const auto wanted_items = static_cast<double>(selection.target.busy_items());
      const double loads = (height + 2.0) * (width + 2.0) / static_cast<double>(block);
      ranked.emplace_back((loads + 4) * waste * std::max(1.0, wanted_items / items), tile);
    }
  }
  std::ranges::stable_sort(ranked, std::less(), &std::pair<double, MapTile>::first);
  std::vector<MapTile> tiles;
  tiles.reserve(ranked.size());
  for (const auto& [cost, tile] : ranked) tiles.push_back(tile);
  return tiles;
}

class MapSelector {
 public:
  MapSelector(const Stage& stage, const Selection& selection)
      : stage_(stage),
        selection_(selection),
        target_(selection.pipeline.field(stage.stores[0].field)),
        tiling_(Tiling::AsInMemory(stage.As<MapStage>().axes, target_, stage.stores[0].index)),
        extents_(ExtentsOf(tiling_.variables())),
        loads_(stage.Loads()),
        results_(std::ranges::count(stage.stores, stage.stores[0].field, &Store::field)) {}

  Task Run() && {
    const int64_t taps = CountTaps(selection_.pipeline, loads_);
    const ElementCost cost = CostOf(selection_.pipeline, stage_.stores[0].value);
    // A long formula is bound by its arithmetic, and each lane is another copy of it to build.
    const int64_t copies =
        taps > 2 ? kMaxRowElements / results_
                 : std::min<int64_t>(kMaxRowElements / results_, 2 * kMaxFusedSize / cost.size);
    const auto room = static_cast<int64_t>(std::bit_floor(std::clamp<uint64_t>(copies, 2, 16)));
    // A lone work-group is done soonest if all its work-items take part.
    const bool is_tiny =
        selection_.in_one_group && IsAtLeast(selection_.target.max_group_size, Count(extents_));
    const int64_t widest = std::clamp<int64_t>(
        selection_.target.vector_bytes / target_.element_bytes(), 1, is_tiny ? 1 : room);
    const Dim inner = extents_.empty() ? 1 : extents_.back();
    int64_t lanes = PowerOfTwoDividing(inner, widest);
    if (target_.is_image) lanes = target_.shape[target_.inner_axis] != 1 ? kTexelChannels : 1;
    if (taps > 2) {
      TileWindow(lanes, taps);
    } else if (lanes < widest && Typical(Count(extents_)) >= widest && IsDense()) {
      WriteFlat(widest);
    } else {
      TileTranspose(lanes);
    }
    task_.flops = Typical(Count(extents_)) * cost.operations;
    const bool concatenates =
        task_.flops == 0 && std::ranges::count(stage_.operators, "Concat") > 0;
    writer_.Finish(concatenates ? "concat" : taps > 2 ? "window" : "map", "map.cl");
    return std::move(task_);
  }

 private:
  Expr Outer(size_t back) const {
    const Exprs& variables = tiling_.variables();
    return back <= variables.size() ? variables[variables.size() - back] : Expr(0);
  }

  // Whether the points, in order, fill the target from end to end.
  bool IsDense() const {
    return !target_.is_image &&
           AddressOf(target_, stage_.stores[0].index) == Flatten(tiling_.variables(), extents_);
  }

  void TileWindow(int64_t lanes, int64_t taps) {
    const std::vector<MapTile> tiles =
        WindowTiles(selection_, Typical(extents_), lanes, taps, results_);
    std::vector<std::string> names;
    names.reserve(tiles.size());
    for (const MapTile& tile : tiles) names.push_back(tile.Name());
    const Field& source = selection_.pipeline.FieldOf(MainLoad(selection_.pipeline, loads_));
    const std::string key =
        absl::StrCat("window ", absl::StrJoin(Typical(extents_), "x"), " from ",
                     source.typical_count(), " taps ", taps, " loads ", loads_.size(), " bytes ",
                     target_.element_bytes(), target_.is_image ? " image" : "");
    const MapTile tile = tiles[selection_.Choose(key, std::move(names), task_)];
    tiling_.SetTile(Outer(1), tile.lanes);
    tiling_.SetTile(Outer(2), tile.width);
    tiling_.SetTile(Outer(3), tile.height);
    task_.registers = std::max(task_.registers, 5 * taps);  // Compilers load them all at once.
    WriteTiles();
  }

  // Where the source runs along another axis, a square tile gives both sides their vectors.
  void TileTranspose(int64_t lanes) {
    tiling_.SetTile(Outer(1), lanes);
    if (const Expr load = MainLoad(selection_.pipeline, loads_);
        !load.is_null() && loads_.size() <= 4) {
      const std::optional<Expr> along = InnermostVariable(
          selection_.pipeline.FieldOf(load), load->operands, stage_.As<MapStage>().axes);
      if (along && *along != Outer(1) && !Mentions(load->operands.back(), Outer(1))) {
        tiling_.SetTile(*along, PowerOfTwoDividing(ExtentOf(*along), 4));
        WriteTiles();
        return;
      }
    }
    ShareIndexArithmetic();
    WriteTiles();
  }

  // Subexpressions for each result, with `rows` of them to a tile.
  double WorkPerResult(int64_t rows) const {
    Tiling tiling = tiling_;
    tiling.SetTile(Outer(2), rows);
    Exprs values;
    for (Point& point : tiling.PointsOf(Variable("item", tiling.num_tiles()))) {
      values.push_back(point.at(stage_.stores[0].value));
    }
    return static_cast<double>(Subexpressions(values).size()) / static_cast<double>(values.size());
  }

  // A large gather such as im2col is bound by its divisions and scattered loads, not by memory.
  // Neighbouring rows share both, most when the tile is one whole digit of the row's index.
  void ShareIndexArithmetic() {
    constexpr double kWorthSharing = 4;
    constexpr int64_t kMostRows = 8;
    const int64_t wanted_items = 32 * selection_.target.busy_items();
    if (wanted_items == 0 || Typical(tiling_.num_tiles()) < wanted_items || loads_.size() != 1)
      return;
    double least = WorkPerResult(1);
    int64_t best = 1;
    if (least < kWorthSharing) return;
    for (int64_t rows = 2; rows <= kMostRows; ++rows) {
      if (KnownFactor(ExtentOf(Outer(2))) % rows != 0) continue;
      if (const double work = WorkPerResult(rows); work < least)
        std::tie(least, best) = std::pair(work, rows);
    }
    tiling_.SetTile(Outer(2), best);
  }

  void WriteTiles() {
    AddAccessor("compute", tiling_.PointsOf(Variable("item", tiling_.num_tiles())));
    SetItems(tiling_.num_tiles(), 0);
  }

  // Vectors run on across the ends of ragged rows; the last few elements go one by one.
  void WriteFlat(int64_t lanes) {
    const Dim vectors = Count(extents_).FloorDividedBy(lanes);
    const Dim rest = Count(extents_) - (vectors * lanes);
    std::vector<Point> points;
    points.reserve(lanes);
    for (int64_t lane = 0; lane < lanes; ++lane) {
      points.push_back(tiling_.PointsOf((Variable("item", vectors) * lanes) + lane)[0]);
    }
    AddAccessor("compute", std::move(points));
    if (!rest.Is(0))
      AddAccessor("compute_rest", tiling_.PointsOf(Variable("item", rest) + (vectors * lanes)));
    SetItems(vectors, rest);
  }

  void AddAccessor(std::string_view name, std::vector<Point> points) {
    std::vector<Store> stores;
    for (Point& point : points) {
      for (const Store& store : stage_.stores) stores.push_back(point.Place(store));
    }
    writer_.AddAccessor(name, "int item", {}, std::move(stores));
  }

  void SetItems(const Dim& items, const Dim& rest) {
    writer_.Define("ITEMS", items);
    writer_.Define("REST", rest);
    writer_.Define("HAS_REST", rest.Is(0) ? 0 : 1);
    task_.SetItems(items + rest, selection_.target.item_group_size);
  }

  const Stage& stage_;
  const Selection& selection_;
  const Field& target_;
  Tiling tiling_;
  Dims extents_;
  Exprs loads_;
  int64_t results_;  // Of each point.
  Task task_;
  KernelWriter writer_{selection_, task_};
};

}  // namespace

Task SelectMap(const Stage& stage, const Selection& selection) {
  return MapSelector(stage, selection).Run();
}

}  // namespace foldc
