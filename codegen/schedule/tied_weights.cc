#include "codegen/schedule/tied_weights.h"

#include <algorithm>
#include <map>
#include <ranges>

#include "codegen/ir/index.h"
#include "codegen/ir/value.h"
#include "codegen/select/task.h"
#include "codegen/transform/tables.h"

namespace foldc {
namespace {

using runtime::Pack;
using Source = std::tuple<const std::byte*, size_t, DType>;

Source SourceOf(const Field& constant) {
  return {constant.constant.bytes().data(), constant.constant.bytes().size(), constant.dtype};
}

// Those that move, by falling strides in the source.
std::vector<Pack::Axis> DigitsOf(const Pack& pack) {
  std::vector<Pack::Axis> axes = pack.axes;
  std::erase_if(axes, [](const Pack::Axis& axis) { return axis.size == 1; });
  std::ranges::sort(axes, std::greater(), &Pack::Axis::source_stride);
  return axes;
}

// Whether the packs take each element once, and its position in the source tells their indexes.
bool HoldsAll(const Field& packed) {
  int64_t elements = 0;
  for (const Pack& pack : packed.packs) {
    int64_t count = 1;
    int64_t reach = 0;
    for (const Pack::Axis& axis : DigitsOf(pack) | std::views::reverse) {
      if (axis.source_stride <= reach) return false;
      reach += (axis.size - 1) * axis.source_stride;
      count *= axis.size;
    }
    elements += count;
  }
  return !packed.packs.empty() && elements == packed.constant.count();
}

// Where the source's element at `position` lies.
Expr PackedPosition(const Field& packed, Expr position) {
  Expr result;
  for (const Pack& pack : packed.packs | std::views::reverse) {
    Expr rest = position - (static_cast<int64_t>(pack.source_offset) / BytesOf(packed.dtype));
    Expr target = static_cast<int64_t>(pack.target_offset) / packed.element_bytes();
    Exprs is_inside = {AtLeast(rest, 0)};
    for (const Pack::Axis& axis : DigitsOf(pack)) {
      is_inside.push_back(Below(rest / axis.source_stride, axis.size));
      target = target + (rest / axis.source_stride * axis.target_stride);
      rest = rest % axis.source_stride;
    }
    is_inside.push_back(Same(rest, 0));
    result = result.is_null() ? target : Select(All(is_inside), target, result);
  }
  return result;
}

// The packed copy of `source` that the product would read, as one row.
std::optional<FieldId> PackedBy(StageId product, const Source& source, Pipeline& pipeline,
                                const Target& target, const CodegenOptions& options) {
  for (const Task& task : Selection(pipeline, target, options).TasksOf(product)) {
    for (const Access& access : task.accesses) {
      Field field = pipeline.field(access.field);
      if (!field.is_constant() || SourceOf(field) != source || !HoldsAll(field)) continue;
      field.shape = {field.count()};
      field.inner_axis = 0;
      return pipeline.AddField(std::move(field));
    }
  }
  return std::nullopt;
}

void Redirect(Pipeline& pipeline, FieldId table, FieldId packed) {
  const Dims& shape = pipeline.field(table).shape;
  RewriteLoads(pipeline, table, [&](Expr load) {
    if (!LooksUp(load)) return load;
    const Expr position = PackedPosition(pipeline.field(packed), Flatten(load->operands, shape));
    return Select(InBounds(load->operands, shape), pipeline.Load(packed, {position}),
                  Zero(load->type));
  });
}

}  // namespace

void LookUpInPackedWeights(Pipeline& pipeline, const Target& target,
                           const CodegenOptions& options) {
  struct Uses {
    std::set<FieldId> tables;
    std::set<StageId> products;
  };
  std::vector<Source> order;  // Addresses must not decide the plan.
  std::map<Source, Uses> uses;
  for (StageId id = 0; id < pipeline.num_stages(); ++id) {
    const Stage& stage = pipeline.stage(id);
    for (const Expr load : stage.Loads()) {
      const Field& field = pipeline.FieldOf(load);
      if (!field.is_constant()) continue;
      const auto [entry, is_new] = uses.try_emplace(SourceOf(field));
      if (is_new) order.push_back(entry->first);
      if (LooksUp(load)) {
        entry->second.tables.insert(IdOf(load));
      } else if (stage.Is<Contraction>()) {
        entry->second.products.insert(id);
      }
    }
  }
  for (const Source& source : order) {
    const auto& [tables, products] = uses[source];
    if (tables.empty() || products.empty()) continue;
    const std::optional<FieldId> packed =
        PackedBy(*products.begin(), source, pipeline, target, options);
    for (const FieldId table : tables) {
      if (packed && (pipeline.field(*packed).narrowing == Narrowing::kNone ||
                     pipeline.field(table).tolerates_rounding))
        Redirect(pipeline, table, *packed);
    }
  }
}

}  // namespace foldc
