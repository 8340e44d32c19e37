#include "codegen/transform/widen_groups.h"

#include <algorithm>

#include "codegen/ir/index.h"
#include "codegen/ir/value.h"
#include "codegen/transform/tuned.h"

namespace foldc {
namespace {

// How many groups become one.
int64_t FactorOf(const Pipeline& pipeline, const Contraction& product) {
  constexpr int64_t kChannels = 32;
  constexpr int64_t kLeastRows = 2048;
  if (product.batch.size() != 1 || product.depth.empty() || product.b->kind != ExprKind::kLoad ||
      product.b->type != DType::kFloat32 || !pipeline.FieldOf(product.b).is_constant() ||
      !AreNumbers({ExtentOf(product.batch[0]), CountOf(product.depth), ExtentOf(product.column)}) ||
      Typical(CountOf(product.rows)) < kLeastRows) {
    return 1;
  }
  // A group's channels must follow those of the one before.
  const Expr group = product.batch[0];
  const Expr channel = product.depth.back();
  const auto follows = [&](Expr index) {
    return FirstStep(index, channel) == 1 && FirstStep(index, group) == ExtentOf(channel).Fixed();
  };
  const auto has_groups = [&](Expr load) { return std::ranges::any_of(load->operands, follows); };
  if (std::ranges::none_of(LoadsIn({product.a}), has_groups)) return 1;
  const int64_t width = std::max(ExtentOf(channel).Fixed(), ExtentOf(product.column).Fixed());
  int64_t factor = std::max<int64_t>(kChannels / width, 1);
  while (ExtentOf(group).Fixed() % factor != 0) --factor;
  return factor;
}

// The stage that prepares the weights, and the wide product.
std::vector<Stage> Widened(Pipeline& pipeline, const Stage& stage, int64_t factor,
                           Narrowing narrowing) {
  const auto& narrow = stage.As<Contraction>();
  const Dim channels = ExtentOf(narrow.depth.back());
  const Dim columns = ExtentOf(narrow.column);
  const Expr group = Variable("wide_group", ExtentOf(narrow.batch[0]).Fixed() / factor);
  const Expr channel = Variable("wide_channel", channels * factor);
  const Expr column = Variable("wide_column", columns * factor);
  Contraction wide = narrow;
  wide.batch = WithoutConstants({group});
  wide.depth.back() = channel;
  wide.column = column;
  Substitution of_channel(
      {narrow.batch[0], narrow.depth.back(), narrow.column},
      {(group * factor) + (channel / channels), channel % channels, column % columns});
  wide.a = of_channel(narrow.a);

  const Exprs place = {group, column, Flatten(wide.depth, ExtentsOf(wide.depth))};
  const FieldId weights =
      pipeline.AddField({.dtype = DType::kFloat32,
                         .shape = {ExtentOf(group), ExtentOf(column), CountOf(wide.depth)},
                         .role = Field::Role::kPrepared,
                         .inner_axis = 2,
                         .narrowing = narrowing});
  wide.b = pipeline.Load(weights, place);
  Exprs axes = {group, column};
  axes.insert(axes.end(), wide.depth.begin(), wide.depth.end());
  const Expr weight = Select(Same(channel / channels, column / columns), of_channel(narrow.b),
                             Zero(DType::kFloat32));
  std::vector<Stage> stages = {{.work = MapStage{axes}, .stores = {{weights, place, weight}}},
                               {.work = wide}};

  Point of_column{.at = Substitution({narrow.batch[0], narrow.column},
                                     {(group * factor) + (column / columns), column % columns})};
  for (const Store& store : stage.stores) stages[1].stores.push_back(of_column.Place(store));
  for (Stage& each : stages) each.Absorb(stage);
  return stages;
}

}  // namespace

void WidenGroups(Pipeline& pipeline, const CodegenOptions& options) {
  const Narrowing narrowing =
      options.precision == Precision::kFp16 ? Narrowing::kHalf : Narrowing::kTf32;
  std::vector<std::vector<Stage>> replacements(pipeline.num_stages());
  for (StageId id = 0; id < pipeline.num_stages(); ++id) {
    const Stage& stage = pipeline.stage(id);
    const auto* product = stage.If<Contraction>();
    if (product == nullptr || stage.multiplies_floats) continue;
    const int64_t factor = FactorOf(pipeline, *product);
    if (factor == 1 || IsTunedAsItIs(*product, options.tuning)) continue;
    replacements[id] = Widened(pipeline, stage, factor, narrowing);
    pipeline.Take(id);
  }
  pipeline.InsertStages(std::move(replacements));
}

}  // namespace foldc
