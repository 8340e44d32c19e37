#include "codegen/ops/control_flow.h"

#include <algorithm>
#include <optional>
#include <set>

#include "absl/strings/str_replace.h"
#include "codegen/ops/moves.h"
#include "compiler/ops/require.h"

namespace foldc {
namespace {

// Input 0 as 0 or 1, if sizes decide it.
std::optional<Dim> ConditionBySizes(const StageBuilder& builder, const Scope& scope) {
  const std::optional<Dims> elements = builder.operands().elements(0);
  if (!elements || !scope.IsKnown(elements->front())) return std::nullopt;
  return elements->front();
}

void JumpUnlessCondition(StageBuilder& builder, const Scope& scope, int label) {
  Flow jump{.kind = Flow::Kind::kJumpIfFalse, .label = label};
  if (const std::optional<Dim> truth = ConditionBySizes(builder, scope)) {
    jump.size = *truth;
  } else {
    jump.read = builder.input(0);
  }
  builder.Add({.work = std::move(jump)});
}

absl::Status AddBranch(StageBuilder& builder, std::string_view name, DimSpan late, Scope& scope) {
  const Node& node = builder.node();
  FOLDC_ASSIGN_OR_RETURN(const std::optional<std::vector<FieldId>> results,
                         scope.AddBody(*node.subgraph(name), {}, std::nullopt));
  if (!results) return absl::OkStatus();
  LateSizes sizes;
  for (int i = 0; i < node.num_outputs(); ++i) {
    if (IsWanted(node.output(i)))
      sizes.SetShape(builder.output_shape(i), late, builder.field((*results)[i]).shape);
  }
  std::move(sizes).Finish(builder);
  Moves moves(builder);
  for (int i = 0; i < node.num_outputs(); ++i) {
    if (IsWanted(node.output(i))) moves.Copy(builder.output(i), (*results)[i]);
  }
  std::move(moves).Finish();
  return absl::OkStatus();
}

absl::Status AddIf(StageBuilder& builder, DimSpan late, Scope& scope) {
  const int otherwise = builder.NewLabel();
  const int end = builder.NewLabel();
  JumpUnlessCondition(builder, scope, otherwise);
  FOLDC_RETURN_IF_ERROR(AddBranch(builder, "then_branch", late, scope));
  builder.Add({.work = Flow{.kind = Flow::Kind::kJump, .label = end}});
  builder.Add({.work = Flow{.label = otherwise}});
  FOLDC_RETURN_IF_ERROR(AddBranch(builder, "else_branch", late, scope));
  builder.Add({.work = Flow{.label = end}});
  return absl::OkStatus();
}

void AddRequirement(StageBuilder& builder, const Scope& scope) {
  // Braces in a model's own text are not holes.
  std::string cause = absl::StrReplaceAll(RequireMessage(builder.node()), {{"{}", "{ }"}});
  if (const std::optional<Dim> truth = ConditionBySizes(builder, scope)) {
    builder.Require(*truth - 1, cause, {});
    return;
  }
  const int fails = builder.NewLabel();
  const int end = builder.NewLabel();
  JumpUnlessCondition(builder, scope, fails);
  builder.Add({.work = Flow{.kind = Flow::Kind::kJump, .label = end}});
  builder.Add({.work = Flow{.label = fails, .requirements = {{-1, std::move(cause)}}}});
  builder.Add({.work = Flow{.label = end}});
}

// Over all the branches that may give it.
std::set<int> RanksOf(const Value& value) {
  const Node* fork = value.ProducedBy("If");
  if (fork == nullptr || value.rank() >= 0) return {value.rank()};
  std::set<int> ranks;
  for (const Subgraph& branch : fork->subgraphs())
    ranks.merge(RanksOf(*branch.graph->outputs()[value.output_index()]));
  return ranks;
}

absl::Status CheckIf(const Node& node) {
  if (!IsAbsentOrSingle(node.input(0)))
    return Declined("its condition is not known to be one bool");
  for (const Value* output : node.outputs()) {
    if (!IsWanted(output) || !output->type().is_tensor() || output->rank() >= 0) continue;
    const std::set<int> ranks = RanksOf(*output);
    if (ranks.contains(-1)) continue;
    return WithRemedy(Declined("its output ", Quoted(output->name()), " has rank ", *ranks.begin(),
                               " for some inputs and ", *ranks.rbegin(), " for others"),
                      "decide that with --input-shape or --input-value");
  }
  return absl::OkStatus();
}

}  // namespace

void LateSizes::Set(const Dim& late, const Dim& value) {
  if (late == value || std::ranges::count(flow_.late, late) > 0) return;
  if (!value.Is(0)) SetTypical(late, Typical(value));
  flow_.late.push_back(late);
  flow_.values.push_back(value);
}

void LateSizes::SetShape(DimSpan shape, DimSpan late, DimSpan values) {
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (std::ranges::count(late, shape[axis]) > 0) Set(shape[axis], values[axis]);
  }
}

void LateSizes::Finish(StageBuilder& builder) && {
  if (!flow_.late.empty()) builder.Add({.work = std::move(flow_)});
}

bool IsControlFlow(const Node& node) {
  return node.Is("If") || node.Is("Loop") || node.Is("Scan") || IsRequire(node);
}

Dims NewSizesOf(ValueSpan values, const Scope& scope) {
  Dims sizes;
  for (const Value* value : values) {
    if (value == nullptr) continue;
    for (const Dim& size : value->type().dims.value_or(Dims())) {
      if (!scope.IsKnown(size) && size.Roots() == Dims{size}) sizes.push_back(size);
    }
  }
  return sizes;
}

absl::Status CheckControlFlow(const Node& node) {
  return node.Is("If") || IsRequire(node) ? CheckIf(node) : CheckLoop(node);
}

absl::Status AddControlFlow(StageBuilder& builder, DimSpan late, Scope& scope) {
  if (builder.node().Is("If")) return AddIf(builder, late, scope);
  if (!IsRequire(builder.node())) return AddLoop(builder, late, scope);
  AddRequirement(builder, scope);
  return absl::OkStatus();
}

void PinAcrossJumps(Pipeline& pipeline) {
  const std::vector<int> blocks = pipeline.Blocks();
  for (FieldId id = 0; id < pipeline.num_fields(); ++id) {
    Field& field = pipeline.field(id);
    if (!field.is_temporary() || field.writers.empty() || field.readers.empty()) continue;
    const StageId last = std::max(*field.writers.rbegin(), *field.readers.rbegin());
    if (blocks[*field.writers.begin()] != blocks[last]) field.role = Field::Role::kPinned;
  }
}

}  // namespace foldc
