#include "codegen/transform/layout.h"

#include <algorithm>

#include "codegen/ir/index.h"

namespace foldc {
namespace {

int LastAxis(const Field& field) {
  int axis = static_cast<int>(field.shape.size()) - 1;
  // Fields that share the state's memory must agree, whatever is known of their sizes.
  if (field.outer_axis >= 0) return axis > 0 && axis == field.outer_axis ? axis - 1 : axis;
  while (axis > 0 && field.shape[axis] == 1) --axis;
  return std::max(axis, 0);
}

void Settle(Field& field, int axis) {
  if (field.inner_axis < 0) field.inner_axis = axis;
}

// Makes the axis that `variable` walks along the innermost, unless that is chosen already.
void RunAlong(Field& field, ExprSpan index, Expr variable) {
  if (variable->is_constant()) return;
  for (int axis = static_cast<int>(index.size()) - 1; axis >= 0; --axis) {
    if (FirstStep(index[axis], variable) == 1) Settle(field, axis);
  }
}

void RunLoadsAlong(Pipeline& pipeline, Expr expr, Expr variable) {
  for (const Expr load : LoadsIn({expr})) {
    RunAlong(pipeline.field(IdOf(load)), load->operands, variable);
  }
}

// What products want of the fields they read.
void SettleDemands(Pipeline& pipeline, const Stage& stage) {
  if (const auto* product = stage.If<Contraction>();
      product != nullptr && !product->depth.empty()) {
    RunLoadsAlong(pipeline, product->a, product->depth.back());
  } else if (const auto* attention = stage.If<Attention>()) {
    RunLoadsAlong(pipeline, attention->query, attention->depth);
    RunLoadsAlong(pipeline, attention->keys, attention->depth);
    RunLoadsAlong(pipeline, attention->value, attention->column);
  }
}

// The variable along which a stage's work-items should be neighbours.
Expr LaneVariable(const Pipeline& pipeline, const Stage& stage) {
  if (const auto* product = stage.If<Contraction>()) return product->column;
  if (const auto* attention = stage.If<Attention>()) return attention->column;
  const Exprs variables = stage.Variables();
  const Store& store = stage.stores[0];
  std::optional<Expr> lane = InnermostVariable(pipeline.field(store.field), store.index, variables);
  if (const Expr load = MainLoad(pipeline, stage.Loads()); !lane && !load.is_null()) {
    lane = InnermostVariable(pipeline.FieldOf(load), load->operands, variables);
  }
  return lane.value_or(0);
}

void SettleAround(Pipeline& pipeline, const Stage& stage) {
  const Expr lane = LaneVariable(pipeline, stage);
  for (const Store& store : stage.stores) {
    Field& field = pipeline.field(store.field);
    RunAlong(field, store.index, lane);
    Settle(field, LastAxis(field));
  }
  for (const Expr load : stage.Loads()) RunLoadsAlong(pipeline, load, lane);
}

// Whether a stage's vectors of four lie in one texel of the field each.
bool FillsTexels(const Stage& stage, const Store& store, const Field& field) {
  Exprs lanes;
  if (const auto* product = stage.If<Contraction>()) {
    lanes = {product->column};
  } else if (stage.Is<Attention>() || stage.stores.size() > 1) {
    return false;
  } else {
    lanes = stage.Is<MapStage>() ? stage.As<MapStage>().axes : stage.As<ReduceStage>().axes;
  }
  const int64_t channels = field.shape[field.inner_axis].Fixed();
  if (channels == 1) return true;
  const std::optional<Expr> lane = InnermostVariable(field, store.index, lanes);
  if (!lane || (*lane)->is_free) return false;
  const Expr base = store.index[field.inner_axis] - *lane;
  const bool aligned = std::gcd(CommonFactor(base), ConstantTerm(base)) % kTexelChannels == 0;
  const bool ends_well =
      ExtentOf(*lane).Fixed() % kTexelChannels == 0 ||
      (base->is_constant() && base->number + ExtentOf(*lane).Fixed() == channels);
  const auto mentions = [&](Expr index) { return Mentions(index, *lane); };
  const Expr texel =
      Variable("texel", CeilDiv(ExtentOf(*lane).Fixed(), kTexelChannels)) * kTexelChannels;
  const auto guard_at = [&](int64_t channel) {
    return Substitution({*lane}, {texel + channel})(store.guard);
  };
  return aligned && ends_well && !mentions(base) && guard_at(0) == guard_at(kTexelChannels - 1) &&
         std::ranges::count_if(store.index, mentions) == 1;
}

// The axis that lies along an image's rows beside the inner one, or -1.
int ColumnAxis(const Field& field) {
  const int last = static_cast<int>(field.shape.size()) - 1;
  return field.inner_axis == last ? last - 1 : last;
}

}  // namespace

void ChooseLayouts(Pipeline& pipeline) {
  const auto keep_row_major = [&](FieldId id) {
    Settle(pipeline.field(id), LastAxis(pipeline.field(id)));
  };
  for (FieldId id = 0; id < pipeline.num_fields(); ++id) {
    const Field& field = pipeline.field(id);
    if ((!field.is_temporary() && !field.is_constant()) || pipeline.IsRaw(field))
      keep_row_major(id);
  }
  for (StageId id = 0; id < pipeline.num_stages(); ++id)
    SettleDemands(pipeline, pipeline.stage(id));
  for (StageId id = 0; id < pipeline.num_stages(); ++id) {
    if (!pipeline.stage(id).stores.empty()) SettleAround(pipeline, pipeline.stage(id));
  }
  for (FieldId id = 0; id < pipeline.num_fields(); ++id) keep_row_major(id);
}

void ChooseNarrowing(Pipeline& pipeline, Precision precision, const Target& target) {
  const auto multiplies = [&](StageId id) { return pipeline.stage(id).Is<Contraction>(); };
  for (FieldId id = 0; id < pipeline.num_fields(); ++id) {
    Field& field = pipeline.field(id);
    if (!field.is_temporary() || field.dtype != DType::kFloat32 || pipeline.IsRaw(field)) continue;
    if (!field.tolerates_rounding) continue;
    if (precision == Precision::kFp16) field.narrowing = Narrowing::kHalf;
    // Tensor cores cut the low bits off, which would bias every layer towards zero.
    if (precision == Precision::kTf32 && target.Has(runtime::kTensorCores) &&
        std::ranges::any_of(field.readers, multiplies)) {
      field.narrowing = Narrowing::kTf32;
    }
  }
}

void ChooseImages(Pipeline& pipeline, const Target& target) {
  // One kernel may run a whole counted loop, and it could not read an image that it wrote.
  std::vector<bool> is_repeated(pipeline.num_stages() + 1);
  for (StageId id = pipeline.num_stages() - 1; id >= 0; --id) {
    const auto* flow = pipeline.stage(id).If<Flow>();
    is_repeated[id] = flow == nullptr ? is_repeated[id + 1] : flow->kind == Flow::Kind::kRepeat;
  }
  for (FieldId id = 0; id < pipeline.num_fields(); ++id) {
    Field& field = pipeline.field(id);
    const bool is_real = field.dtype == DType::kFloat32 || field.dtype == DType::kFloat16;
    if (!field.is_temporary() || !is_real || field.is_free() || field.shape.empty() ||
        field.shape.size() > 4)
      continue;
    const ImageSize size = ImageSizeOf(field);
    if (field.writers.empty() || is_repeated[*field.writers.begin()] ||
        std::max(size.width, size.height) > target.max_image_side)
      continue;
    const auto writes_texels = [&](StageId writer) {
      const Stage& stage = pipeline.stage(writer);
      return !field.readers.contains(writer) &&
             std::ranges::all_of(stage.stores, [&](const Store& store) {
               return store.field != id || FillsTexels(stage, store, field);
             });
    };
    field.is_image = !pipeline.IsRaw(field) && std::ranges::all_of(field.writers, writes_texels);
  }
}

Dims StridesOf(const Field& field) {
  Dims strides(field.shape.size(), 1);
  if (field.shape.empty()) return strides;
  Dim stride = field.shape[field.inner_axis];
  for (auto axis = std::ssize(strides) - 1; axis >= 0; --axis) {
    if (axis == field.inner_axis || axis == field.outer_axis) continue;
    strides[axis] = stride;
    stride = stride * field.shape[axis];
  }
  if (field.outer_axis >= 0 && field.outer_axis != field.inner_axis)
    strides[field.outer_axis] = stride;
  return strides;
}

Expr AddressOf(const Field& field, ExprSpan index) { return Strided(index, StridesOf(field)); }

ImageSize ImageSizeOf(const Field& field) {
  const int64_t channels = field.shape[field.inner_axis].Fixed();
  const int64_t columns = ColumnAxis(field) < 0 ? 1 : field.shape[ColumnAxis(field)].Fixed();
  return {.width = CeilDiv(channels, kTexelChannels) * columns,
          .height = field.count().Fixed() / std::max<int64_t>(channels * columns, 1)};
}

TexelIndex TexelIndexOf(const Field& field, ExprSpan index) {
  const Expr channel = index[field.inner_axis];
  TexelIndex texel{.x = channel / kTexelChannels, .y = 0, .channel = channel % kTexelChannels};
  for (int axis = 0; axis < std::ssize(index); ++axis) {
    if (axis == field.inner_axis) continue;
    Expr& coordinate = axis == ColumnAxis(field) ? texel.x : texel.y;
    coordinate = (coordinate * field.shape[axis]) + index[axis];
  }
  return texel;
}

std::optional<Expr> InnermostVariable(const Field& field, ExprSpan index, ExprSpan variables) {
  if (field.inner_axis < 0 || index.empty()) return std::nullopt;
  std::optional<Expr> best;
  int64_t least_step = 0;
  for (const Expr variable : WithoutConstants(variables)) {
    const int64_t step = FirstStep(index[field.inner_axis], variable).value_or(0);
    if (step > 0 && (!best || step <= least_step)) {
      best = variable;
      least_step = step;
    }
  }
  return best;
}

Exprs InMemoryOrder(const Field& field, ExprSpan index, ExprSpan variables) {
  const Expr address = AddressOf(field, index);
  absl::flat_hash_map<Expr, int64_t> strides;
  Exprs order = WithoutConstants(variables);
  for (const Expr variable : order) {
    const int64_t step = std::abs(FirstStep(address, variable).value_or(0));
    strides[variable] = step == 0 ? INT64_MAX : step;
  }
  std::ranges::stable_sort(order, std::greater(), [&](Expr variable) { return strides[variable]; });
  return order;
}

Expr MainLoad(const Pipeline& pipeline, ExprSpan loads) {
  Expr main;
  for (const Expr load : loads) {
    const Field& field = pipeline.FieldOf(load);
    if (field.is_constant()) continue;
    if (main.is_null() || field.typical_count() > pipeline.FieldOf(main).typical_count())
      main = load;
  }
  return main;
}

}  // namespace foldc
