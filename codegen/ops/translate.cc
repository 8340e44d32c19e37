#include "codegen/ops/translate.h"

#include <algorithm>
#include <limits>

#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "codegen/ops/builder.h"
#include "codegen/ops/refusals.h"

namespace foldc {
namespace {

// Kernels index with int, and tiles reach a little past the end.
constexpr int64_t kMaxElements = std::numeric_limits<int32_t>::max() - (1 << 20);

const OpStages* FindStages(const Node& node) {
  static const auto* const table = [] {
    auto* entries = new absl::flat_hash_map<std::string_view, const OpStages*>;
    for (const auto family : {ContractionOps(), ElementwiseOps(), IndexingOps(), MovementOps(),
                              OrderingOps(), QuantizationOps(), ReductionOps(), WindowOps()}) {
      for (const OpStages& entry : family) {
        for (const std::string_view op : absl::StrSplit(entry.ops, ' ')) (*entries)[op] = &entry;
      }
    }
    return entries;
  }();
  const OpName& op = node.op();
  const auto found = table->find(op.domain.empty() ? op.type : op.domain + "." + op.type);
  return found == table->end() ? nullptr : found->second;
}

absl::Status CheckStorable(const Value& value, bool only_moves) {
  const Type& type = value.type();
  const std::optional<Shape> shape = type.StaticShape();
  const std::string name = Quoted(value.name());
  if (!type.is_tensor() && type.kind != Type::Kind::kUnknown) {
    return Declined(name, " is not a tensor, and kernels only work on tensors");
  }
  if (!shape || type.dtype == DType::kUndefined) {
    return Declined("the shape of ", name, " is not known before the model runs");
  }
  if (only_moves ? BytesOf(type.dtype) == 0 : !IsComputable(type.dtype)) {
    return Declined("kernels do not support its ", type.dtype, " tensor ", name);
  }
  if (CheckedCount(*shape).value_or(kMaxElements + 1) > kMaxElements) {
    return Declined(name, " has more than ", kMaxElements, " elements");
  }
  return absl::OkStatus();
}

class Translator {
 public:
  explicit Translator(const Graph& graph) : graph_(graph) {}

  absl::StatusOr<Pipeline> Run() {
    AddInputs();
    for (const Node* node : graph_.Nodes()) {
      const absl::Status status = AddNode(*node);
      if (status.ok()) continue;
      if (!IsDeclined(status)) return WithSubject(status, node->Describe());
      refusals_.AddNode(*node, status);
    }
    if (refusals_.empty()) AddOutputs();
    FOLDC_RETURN_IF_ERROR(refusals_.ToStatus());
    return std::move(pipeline_);
  }

 private:
  FieldId FieldOf(const Value& value) {
    const auto [entry, is_new] = fields_.try_emplace(&value, pipeline_.num_fields());
    if (!is_new) return entry->second;
    if (value.constant() != nullptr) return pipeline_.AddField(ConstantField(*value.constant()));
    return pipeline_.AddField({.dtype = value.dtype(), .shape = ShapeOf(value)});
  }

  void AddInputs() {
    for (int port = 0; port < std::ssize(graph_.inputs()); ++port) {
      const Value& input = *graph_.inputs()[port];
      if (input.type().is_tensor() && !input.type().StaticShape()) {
        refusals_.AddUnpinnedInput(input);
      } else if (const absl::Status status = CheckStorable(input, true); !status.ok()) {
        refusals_.Add("an input", status);
      } else {
        Field& field = pipeline_.field(FieldOf(input));
        field.role = Field::Role::kInput;
        field.port = port;
      }
    }
  }

  absl::Status AddNode(const Node& node) {
    const OpStages* stages = FindStages(node);
    if (stages == nullptr) return Refusals::WhyNoKernel(node);
    const auto lacks_shape = [](const Value* value) {
      return value != nullptr && !value->type().StaticShape();
    };
    // Only the first node to lose the shape is worth naming.
    if (!refusals_.empty() && std::ranges::any_of(node.inputs(), lacks_shape)) {
      return absl::OkStatus();
    }
    std::array<std::vector<FieldId>, 2> fields;
    for (const int side : {0, 1}) {
      for (const Value* value : side == 0 ? node.inputs() : node.outputs()) {
        if (value != nullptr) FOLDC_RETURN_IF_ERROR(CheckStorable(*value, stages->only_moves));
        fields[side].push_back(value == nullptr ? -1 : FieldOf(*value));
      }
    }
    const auto is_empty = [&](FieldId id) { return id < 0 || pipeline_.field(id).count() == 0; };
    if (std::ranges::all_of(fields[1], is_empty)) return absl::OkStatus();
    StageBuilder builder(node, fields[0], fields[1], pipeline_);
    return stages->build(builder);
  }

  void AddOutputs() {
    for (int port = 0; port < std::ssize(graph_.outputs()); ++port) {
      const Value& output = *graph_.outputs()[port];
      if (const absl::Status status = CheckStorable(output, true); !status.ok()) {
        refusals_.Add("an output", status);
        continue;
      }
      FieldId id = FieldOf(output);
      if (!pipeline_.field(id).is_temporary()) id = CopyOf(id);
      pipeline_.field(id).role = Field::Role::kOutput;
      pipeline_.field(id).port = port;
    }
  }

  FieldId CopyOf(FieldId id) {
    const Field& source = pipeline_.field(id);
    const FieldId copy = pipeline_.AddField({.dtype = source.dtype, .shape = source.shape});
    if (source.count() == 0) return copy;
    Stage stage = PlainMap(pipeline_, copy, pipeline_.Load(id, AxesOf(source.shape)));
    stage.operators = {"Identity"};
    pipeline_.AddStage(std::move(stage));
    return copy;
  }

  const Graph& graph_;
  Pipeline pipeline_;
  absl::flat_hash_map<const Value*, FieldId> fields_;
  Refusals refusals_;
};

}  // namespace

Shape ShapeOf(const Value& value) {
  if (std::optional<Shape> shape = value.type().StaticShape()) return *std::move(shape);
  return {};
}

bool HasStages(const Node& node) { return FindStages(node) != nullptr; }

absl::StatusOr<Pipeline> Translate(const Graph& graph) { return Translator(graph).Run(); }

}  // namespace foldc
