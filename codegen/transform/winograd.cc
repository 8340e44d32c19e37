#include "codegen/transform/winograd.h"

#include <array>
#include <cmath>

#include "codegen/ir/index.h"
#include "codegen/ir/value.h"
#include "codegen/transform/layout.h"

namespace foldc {
namespace {

constexpr int64_t kTaps = 3;
constexpr int64_t kTile = 4;
constexpr int64_t kPatch = kTile + kTaps - 1;

// Where the polynomials are evaluated, besides at infinity. These lose less than half as much to
// rounding as 0, ±1, ±2 do.
constexpr std::array<double, kPatch - 1> kPoints = {0, 0.625, -0.625, 1.5, -1.5};

using Row = std::vector<double>;
using Matrix = std::vector<Row>;

// The coefficients, lowest first, of the polynomial that is zero at the points other than `spared`.
Row VanishingBut(double spared) {
  Row coefficients(kPatch);
  coefficients[0] = 1;
  for (const double point : kPoints) {
    if (point == spared) continue;
    for (int i = kPatch - 1; i >= 0; --i) {
      coefficients[i] = (i > 0 ? coefficients[i - 1] : 0) - (point * coefficients[i]);
    }
  }
  return coefficients;
}

Matrix InputTransform() {
  Matrix matrix;
  for (const double point : kPoints) matrix.push_back(VanishingBut(point));
  matrix.push_back(VanishingBut(HUGE_VAL));
  return matrix;
}

Matrix WeightTransform() {
  Matrix matrix;
  for (const double point : kPoints) {
    double scale = 1;
    for (const double other : kPoints) scale /= other == point ? 1 : point - other;
    matrix.push_back({scale, scale * point, scale * point * point});
  }
  matrix.push_back({0, 0, 1});
  return matrix;
}

Matrix OutputTransform() {
  Matrix matrix(kTile);
  for (int power = 0; power < kTile; ++power) {
    for (const double point : kPoints) matrix[power].push_back(std::pow(point, power));
    matrix[power].push_back(power == kTile - 1 ? 1 : 0);
  }
  return matrix;
}

Expr Combination(const Row& factors, absl::FunctionRef<Expr(int64_t)> element) {
  Expr sum;
  for (int64_t i = 0; i < std::ssize(factors); ++i) {
    if (factors[i] == 0) continue;
    const Expr term =
        factors[i] == 1 ? element(i) : Multiply(element(i), Literal(DType::kFloat32, factors[i]));
    sum = sum.is_null() ? term : Add(sum, term);
  }
  return sum;
}

// The elements of matrix * X * matrix', row by row.
Exprs Transformed(const Matrix& matrix, absl::FunctionRef<Expr(int64_t, int64_t)> x) {
  Exprs results;
  for (const Row& left : matrix) {
    Exprs halfway;
    for (int64_t j = 0; j < std::ssize(left); ++j) {
      halfway.push_back(Combination(left, [&](int64_t i) { return x(i, j); }));
    }
    for (const Row& right : matrix) {
      results.push_back(Combination(right, [&](int64_t j) { return halfway[j]; }));
    }
  }
  return results;
}

// A product over rows (..., y, x) and depth (dy, dx, channel).
class Convolution {
 public:
  static bool HasItsForm(const Stage& stage) {
    if (!stage.Is<Contraction>()) return false;
    const auto& product = stage.As<Contraction>();
    return product.result->type == DType::kFloat32 && product.batch.empty() &&
           product.rows.size() >= 2 && product.depth.size() == 3 &&
           ExtentOf(product.depth[0]) == kTaps && ExtentOf(product.depth[1]) == kTaps;
  }

  Convolution(Pipeline& pipeline, const Stage& stage)
      : pipeline_(pipeline),
        stage_(stage),
        product_(stage.As<Contraction>()),
        y_(product_.rows.end()[-2]),
        x_(product_.rows.back()),
        channel_(product_.depth.back()),
        padded_y_(Variable("padded_y", ExtentOf(y_) + kTaps - 1)),
        padded_x_(Variable("padded_x", ExtentOf(x_) + kTaps - 1)),
        image_(Substitution({y_, x_, product_.depth[0], product_.depth[1]},
                            {padded_y_, padded_x_, 0, 0})(product_.a)),
        tile_y_(Variable("tile_y", CeilDiv(ExtentOf(y_), kTile))),
        tile_x_(Variable("tile_x", CeilDiv(ExtentOf(x_), kTile))),
        tile_axes_(product_.rows.begin(), product_.rows.end() - 2) {
    tile_axes_.insert(tile_axes_.end(), {tile_y_, tile_x_});
  }

  // Strides and dilations fail this: the left operand must depend on y + dy and x + dx alone.
  bool SlidesByOne() const {
    return product_.a == Substitution({padded_y_, padded_x_},
                                      {y_ + product_.depth[0], x_ + product_.depth[1]})(image_);
  }

  bool Pays(const Target& target) const {
    const CostModel& cost = target.cost;
    const int64_t channels = Typical(ExtentOf(channel_));
    const int64_t columns = Typical(ExtentOf(product_.column));
    const int64_t tiles = Typical(CountOf(tile_axes_));
    const int64_t elements =
        kPatch * kPatch * ((tiles * (channels + columns)) + (channels * columns));
    const auto cycles = [&](int64_t rows, int64_t moved) {
      const double products = static_cast<double>(rows) * static_cast<double>(channels * columns);
      return ((products / cost.products_per_cycle) +
              (static_cast<double>(moved) / cost.elements_per_cycle)) /
             target.compute_units;
    };
    const Store& store = stage_.stores[0];
    return InnermostVariable(pipeline_.field(store.field), store.index, {product_.column}) &&
           elements * BytesOf(DType::kFloat32) <=
               std::min<int64_t>(target.max_allocation_bytes, 1 << 30) &&
           cycles(kPatch * kPatch * tiles, 2 * elements) + (3 * cost.launch_cycles) <
               0.95 * cycles(kTaps * kTaps * Typical(CountOf(product_.rows)), 0);
  }

  std::vector<Stage> Stages() {
    const Expr column = product_.column;
    const Expr tile = Variable("tile", CountOf(tile_axes_));
    const Expr place = Variable("place", kPatch * kPatch);
    const FieldId patches = NewField(tile, channel_);
    const FieldId weights = NewField(channel_, column);
    const auto is_constant = [&](Expr load) { return pipeline_.FieldOf(load).is_constant(); };
    if (std::ranges::all_of(LoadsIn({product_.b}), is_constant)) {
      pipeline_.field(weights).role = Field::Role::kPrepared;
    }
    const FieldId products = NewField(tile, column);
    std::vector<Stage> stages = {
        Spreading(Patch(), patches, tile_axes_, channel_),
        Spreading(Weights(), weights, {channel_}, column),
        {.work = Contraction{.batch = {place},
                             .rows = WithoutConstants({tile}),
                             .column = column,
                             .depth = {channel_},
                             .a = pipeline_.Load(patches, {place, tile, channel_}),
                             .b = pipeline_.Load(weights, {place, channel_, column}),
                             .result = product_.result},
         .stores = {{products, {place, tile, column}, product_.result}}},
        Gathering(products)};
    for (Stage& stage : stages) {
      stage.Absorb(stage_);
      stage.operators.emplace_back("Winograd");
    }
    return stages;
  }

 private:
  // A matrix for each place of a patch.
  FieldId NewField(Expr row, Expr column) {
    return pipeline_.AddField({.dtype = DType::kFloat32,
                               .shape = {kPatch * kPatch, ExtentOf(row), ExtentOf(column)},
                               .inner_axis = 2});
  }

  Exprs Patch() const {
    return Transformed(InputTransform(), [&](int64_t i, int64_t j) {
      const Exprs at = {(tile_y_ * kTile) + i, (tile_x_ * kTile) + j};
      const Exprs padded = {padded_y_, padded_x_};
      return Select(InBounds(at, ExtentsOf(padded)), Substitution(padded, at)(image_),
                    Zero(DType::kFloat32));
    });
  }

  Exprs Weights() const {
    return Transformed(WeightTransform(), [&](int64_t i, int64_t j) {
      return Substitution({product_.depth[0], product_.depth[1]}, {i, j})(product_.b);
    });
  }

  // Stores one of `values` in each matrix of `field`.
  static Stage Spreading(const Exprs& values, FieldId field, const Exprs& rows, Expr column) {
    Stage stage{.work = MapStage{rows}};
    stage.As<MapStage>().axes.push_back(column);
    for (int64_t place = 0; place < std::ssize(values); ++place) {
      stage.stores.push_back(
          {field, {place, Flatten(rows, ExtentsOf(rows)), column}, values[place]});
    }
    return stage;
  }

  // Makes each tile's results, and does with them what the convolution did.
  Stage Gathering(FieldId products) const {
    const Expr tile = Flatten(tile_axes_, ExtentsOf(tile_axes_));
    const Exprs results = Transformed(OutputTransform(), [&](int64_t i, int64_t j) {
      return pipeline_.Load(products, {(i * kPatch) + j, tile, product_.column});
    });
    Stage stage{.work = MapStage{tile_axes_}};
    stage.As<MapStage>().axes.push_back(product_.column);
    for (int64_t i = 0; i < std::ssize(results); ++i) {
      const Exprs at = {(tile_y_ * kTile) + (i / kTile), (tile_x_ * kTile) + (i % kTile)};
      Point point{.at = Substitution({y_, x_, product_.result}, {at[0], at[1], results[i]}),
                  .inside = InBounds(at, ExtentsOf({y_, x_}))};
      for (const Store& store : stage_.stores) stage.stores.push_back(point.Place(store));
    }
    return stage;
  }

  Pipeline& pipeline_;
  const Stage& stage_;
  const Contraction& product_;
  Expr y_;
  Expr x_;
  Expr channel_;
  Expr padded_y_;
  Expr padded_x_;
  Expr image_;  // The left operand, as a function of those two.
  Expr tile_y_;
  Expr tile_x_;
  Exprs tile_axes_;
};

// Quantised weights come with roundings that should fall as they do in the direct sum.
bool HasFloatWeights(const Pipeline& pipeline, const Stage& stage) {
  return std::ranges::all_of(LoadsIn({stage.As<Contraction>().b}),
                             [&](Expr load) { return IsFloat(pipeline.FieldOf(load).dtype); });
}

}  // namespace

void UseWinograd(Pipeline& pipeline, const Target& target) {
  std::vector<std::vector<Stage>> replacements(pipeline.num_stages());
  for (StageId id = 0; id < pipeline.num_stages(); ++id) {
    const Stage& stage = pipeline.stage(id);
    if (!Convolution::HasItsForm(stage) || !HasFloatWeights(pipeline, stage)) continue;
    Convolution convolution(pipeline, stage);
    if (!convolution.Pays(target) || !convolution.SlidesByOne()) continue;
    replacements[id] = convolution.Stages();
    pipeline.Take(id);
  }
  pipeline.InsertStages(std::move(replacements));
}

}  // namespace foldc
