#include "compiler/infer/infer.h"

#include <algorithm>
#include <array>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "compiler/base/limits.h"
#include "compiler/infer/onnx_bridge.h"
#include "compiler/infer/rules.h"
#include "compiler/onnx/schemas.h"
#include "compiler/ops/definitions.h"
#include "compiler/ops/movement.h"

namespace foldc {
namespace {

const Rule* FindRule(const Node& node) {
  static const auto* const kRules = [] {
    auto* rules = new absl::flat_hash_map<std::string_view, const Rule*>();
    for (const absl::Span<const Rule> family :
         {ArithmeticRules(), MovementRules(), WindowRules(), ControlFlowRules()}) {
      for (const Rule& rule : family) {
        for (const std::string_view op : absl::StrSplit(rule.ops, ' ')) (*rules)[op] = &rule;
      }
    }
    return rules;
  }();
  const OpName& op = node.op();
  const auto found = kRules->find(IsConcatV2(node) ? op.type : QualifiedName(op));
  return found == kRules->end() ? nullptr : found->second;
}

// What exporters write for any dimension that they do not know, so that equal names mean nothing.
bool IsPlaceholder(std::string_view name) {
  constexpr auto kNames = std::to_array<std::string_view>(
      {"?", "*", "-1", "None", "none", "null", "unk", "unknown", "dynamic", "Dynamic"});
  return std::ranges::find(kNames, name) != kNames.end();
}

// Some of the library's rules take a type or a size that they do not know for a wrong one.
bool IsSureFault(const Node& node, const absl::Status& complaint) {
  const bool is_about_shapes = absl::StrContains(complaint.message(), "ShapeInferenceError");
  return std::ranges::all_of(node.inputs(), [&](const Value* input) {
    if (input == nullptr) return true;
    if (!input->type().is_tensor()) return input->type().kind != Type::Kind::kUnknown;
    return input->dtype() != DType::kUndefined && (!is_about_shapes || input->type().StaticShape());
  });
}

absl::Status CheckSizes(Type& type) {
  if (!type.dims) return absl::OkStatus();
  if (type.rank() > kMaxRank) {
    return Invalid("its result has rank ", type.rank(), "; the limit is ", kMaxRank);
  }
  Shape numbers;
  for (const Dim& size : *type.dims) {
    if (size.is_number()) numbers.push_back(size.number());
  }
  if (!CheckedCount(numbers))
    return Invalid("its result ", type.ToString(), " is negative or too large");
  const bool fits = type.elements && std::ssize(numbers) == type.rank() &&
                    std::ssize(*type.elements) == Count(numbers) &&
                    Count(numbers) <= kMaxKnownElements &&
                    (IsInteger(type.dtype) || type.dtype == DType::kBool);
  if (!fits) type.elements.reset();
  return absl::OkStatus();
}

absl::Status InferNode(Node& node) {
  if (!node.subgraphs().empty() && !InferSubgraphInputs(node)) {
    for (const Subgraph& subgraph : node.subgraphs())
      FOLDC_RETURN_IF_ERROR(InferTypes(*subgraph.graph));
  }
  absl::StatusOr<Types> types = InferOutputs(node);
  if (!types.ok() && node.graph().parent() == nullptr) return types.status();
  for (int i = 0; i < node.num_outputs(); ++i) {
    if (node.output(i) != nullptr) {
      SetInferredType(*node.output(i), types.ok() ? std::move((*types)[i]) : Type());
    }
  }
  return absl::OkStatus();
}

// For an operator that has a definition and nothing else.
absl::Status InferThroughDefinition(const Node& node, Types& outputs) {
  FOLDC_ASSIGN_OR_RETURN(const std::unique_ptr<Graph> body, DefinitionOf(node));
  for (int i = 0; i < node.num_inputs(); ++i) {
    if (node.input(i) == nullptr) continue;
    Type type = node.input(i)->type();
    type.elements = InputElements(node, i);
    body->inputs()[i]->set_type(std::move(type));
  }
  for (Node* inner : body->Nodes()) FOLDC_RETURN_IF_ERROR(InferNode(*inner));
  for (int i = 0; i < node.num_outputs(); ++i) {
    if (const Value* result = body->outputs()[i]) outputs[i] = result->type();
  }
  return absl::OkStatus();
}

}  // namespace

const Type& InputType(const Node& node, int index) {
  static const auto* const kUnknown = new Type();
  return node.input(index) == nullptr ? *kUnknown : node.input(index)->type();
}

bool NamesOneSize(const Dim& size) { return !size.name().empty() && !IsPlaceholder(size.name()); }

std::optional<Dims> InputElements(const Node& node, int index) {
  return node.input(index) == nullptr ? std::nullopt : KnownElements(*node.input(index));
}

absl::StatusOr<Types> InferOutputs(const Node& node) {
  const Rule* rule = FindRule(node);
  const bool has_schema = SinceVersion(node.op()) != 0;
  Types types(node.num_outputs());
  if (has_schema) FOLDC_RETURN_IF_ERROR(CheckAgainstSchema(node));
  if (!has_schema) {
    for (const Value* output : node.outputs()) {
      if (output != nullptr) types[output->output_index()] = output->type();
    }
    static constexpr Rule kByDefinition = {.apply = InferThroughDefinition, .stands_alone = true};
    if (rule == nullptr && HasDefinition(node.op())) rule = &kByDefinition;
    if (rule == nullptr || !rule->stands_alone || node.output() == nullptr) return types;
  } else if ((rule == nullptr || !rule->stands_alone) && node.subgraphs().empty()) {
    absl::StatusOr<Types> inferred = InferWithSchema(node);
    if (!inferred.ok() && IsSureFault(node, inferred.status())) return inferred;
    if (!inferred.ok()) return types;
    types = *std::move(inferred);
  }
  if (rule != nullptr && !types.empty()) {
    if (absl::Status status = rule->apply(node, types); !status.ok() && !IsDeclined(status)) {
      return status;
    }
  }
  for (Type& type : types) {
    if (type.kind == Type::Kind::kUnknown && type.dims) type.kind = Type::Kind::kTensor;
    FOLDC_RETURN_IF_ERROR(CheckSizes(type));
  }
  return types;
}

absl::Status WhyNoShape(const Node& node) {
  const Rule* rule = FindRule(node);
  Types types;
  for (const Value* output : node.outputs())
    types.push_back(output == nullptr ? Type() : output->type());
  return rule == nullptr || types.empty() ? absl::OkStatus() : rule->apply(node, types);
}

Type Declarable(Type type) {
  type.elements.reset();
  if (type.dims) {
    std::ranges::replace_if(
        *type.dims, [](const Dim& size) { return size.is_symbolic() && size.name().empty(); },
        Dim());
  }
  return type;
}

void SetInferredType(Value& value, Type type) {
  if (type.dims) {
    for (Dim& size : *type.dims) {
      if (size.is_unknown()) size = Dim::Fresh();
    }
  }
  value.set_type(std::move(type));
}

void InferInputs(Graph& graph) {
  for (size_t i = 0; i < graph.inputs().size(); ++i) {
    Type type = graph.input_ports()[i].declared;
    if (type.dims) {
      std::ranges::replace_if(
          *type.dims, [](const Dim& size) { return IsPlaceholder(size.name()); }, Dim());
    }
    // A later run keeps the symbols that an earlier one handed out.
    const Type& earlier = graph.inputs()[i]->type();
    for (int axis = 0; axis < type.rank() && type.rank() == earlier.rank(); ++axis) {
      const Dim size = earlier.dim(axis);
      if (type.dim(axis).is_unknown() && size.is_symbolic() && size.name().empty()) {
        (*type.dims)[axis] = size;
      }
    }
    SetInferredType(*graph.inputs()[i], std::move(type));
  }
}

absl::Status InferTypes(Graph& graph) {
  if (graph.parent() == nullptr) InferInputs(graph);
  for (Node* node = graph.first_node(); node != nullptr; node = node->next()) {
    if (absl::Status status = InferNode(*node); !status.ok()) {
      return WithSubject(status, node->Describe());
    }
  }
  return absl::OkStatus();
}

}  // namespace foldc
