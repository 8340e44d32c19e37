#include "codegen/ops/translate.h"

#include <algorithm>
#include <limits>

#include "absl/strings/str_split.h"
#include "codegen/ir/codes.h"
#include "codegen/ops/builder.h"
#include "codegen/ops/control_flow.h"
#include "codegen/ops/precision_marks.h"
#include "codegen/ops/random.h"
#include "codegen/ops/refusals.h"
#include "codegen/ops/sizes.h"
#include "compiler/infer/infer.h"
#include "compiler/ir/polynomial.h"
#include "compiler/ir/qualified_name.h"

namespace foldc {
namespace {

const OpStages* FindStages(const OpName& op) {
  static const auto* const table = [] {
    auto* entries = new absl::flat_hash_map<std::string_view, const OpStages*>;
    for (const auto family :
         {CacheOps(), ContractionOps(), ElementwiseOps(), IndexingOps(), MovementOps(),
          OrderingOps(), QuantizationOps(), RandomOps(), ReductionOps(), RegionOps(), ResizeOps(),
          ScatterOps(), SizeOps(), SuppressionOps(), WindowOps()}) {
      for (const OpStages& entry : family) {
        for (const std::string_view name : absl::StrSplit(entry.ops, ' '))
          (*entries)[name] = &entry;
      }
    }
    return entries;
  }();
  const auto found = table->find(QualifiedName(op));
  return found == table->end() ? nullptr : found->second;
}

class Translator final : public Scope {
 public:
  Translator(const Graph& graph, const PrecisionPlan* precision)
      : graph_(graph), marks_(graph, precision) {}

  absl::StatusOr<Pipeline> Run() {
    AddInputs();
    FOLDC_RETURN_IF_ERROR(AddNodes(graph_));
    if (refusals_.empty()) AddOutputs();
    FOLDC_RETURN_IF_ERROR(refusals_.ToStatus());
    PinAcrossJumps(pipeline_);
    return std::move(pipeline_);
  }

 private:
  bool IsKnown(const Dim& size) const override {
    return !size.is_unknown() && std::ranges::all_of(size.Roots(), [&](const Dim& root) {
      return known_.contains(KeyOfDim(root));
    });
  }
  bool AreKnown(const std::optional<Dims>& sizes) const {
    return sizes && std::ranges::all_of(*sizes, [this](const Dim& size) { return IsKnown(size); });
  }

  void Learn(DimSpan sizes) override {
    for (const Dim& size : sizes) {
      if (size.Roots() == Dims{size}) known_.insert(KeyOfDim(size));
    }
  }

  absl::Status CheckStorable(const Value& value, bool any_type) const {
    const Type& type = value.type();
    const std::string name = Quoted(value.name());
    if (!type.is_tensor() && type.kind != Type::Kind::kUnknown) {
      return Declined(name, " is not a tensor, and kernels only work on tensors");
    }
    if (!AreKnown(type.dims) || type.dtype == DType::kUndefined) {
      return Declined("the shape of ", name, " is not known before the model runs");
    }
    if (any_type ? BitsOf(type.dtype) == 0 : !IsComputable(type.dtype)) {
      return Declined("kernels do not support its ", type.dtype, " tensor ", name);
    }
    if (!CheckedCount(Typical(*type.dims))) return Declined(name, " has too many elements");
    return absl::OkStatus();
  }

  FieldId FieldOf(const Value& value) {
    const auto [entry, is_new] = fields_.try_emplace(&value, pipeline_.num_fields());
    if (!is_new) return entry->second;
    Field field = value.constant() != nullptr
                      ? ConstantField(*value.constant())
                      : Field{.dtype = value.dtype(), .shape = ShapeOf(value)};
    field.name = value.name();
    return pipeline_.AddField(std::move(field));
  }

  void AddInputs() {
    for (int port = 0; port < std::ssize(graph_.inputs()); ++port) {
      const Value& input = *graph_.inputs()[port];
      Learn(ShapeOf(input));
      if (input.type().is_tensor() && !AreKnown(input.type().dims)) {
        refusals_.AddUnpinnedInput(input);
      } else if (const absl::Status status = CheckStorable(input, true); !status.ok()) {
        refusals_.AddInput(input, status);
      } else {
        FieldId id = FieldOf(input);
        if (IsPacked(input.dtype())) id = UnpackInto(id);
        pipeline_.field(id).role = Field::Role::kInput;
        pipeline_.field(id).port = port;
      }
    }
  }

  absl::Status AddNodes(const Graph& graph) {
    for (const Node* node : graph.Nodes()) {
      const absl::Status status = AddNode(*node);
      if (status.ok()) continue;
      if (!IsDeclined(status)) return WithSubject(status, node->Describe());
      refusals_.AddNode(*node, status);
    }
    return absl::OkStatus();
  }

  // -1 for those that are null.
  absl::StatusOr<std::vector<FieldId>> FieldsOf(ValueSpan values, bool any_type) {
    std::vector<FieldId> fields;
    for (const Value* value : values) {
      if (value != nullptr) FOLDC_RETURN_IF_ERROR(CheckStorable(*value, any_type));
      fields.push_back(value == nullptr ? -1 : FieldOf(*value));
    }
    return fields;
  }

  absl::Status AddNode(const Node& node) {
    // Shapes, and arithmetic on them, come from the host's sizes.
    const auto is_sizes = [&](const Value* output) {
      return output != nullptr && AreKnown(output->type().elements) && output->type().StaticShape();
    };
    if (!IsControlFlow(node) && std::ranges::all_of(node.outputs(), is_sizes)) {
      FOLDC_ASSIGN_OR_RETURN(const std::vector<FieldId> outputs, FieldsOf(node.outputs(), false));
      StageBuilder builder(node, {}, outputs, pipeline_);
      StoreSizes(builder);
      return absl::OkStatus();
    }
    if (IsReadSizes(node)) Learn(node.output()->type().elements.value_or(Dims()));
    const OpStages* stages = FindStages(node.op());
    const bool has_bodies = IsControlFlow(node);
    if (stages == nullptr && !has_bodies) return Refusals::WhyNoKernel(node);
    const auto lacks_shape = [this](const Value* value) {
      return value != nullptr && !AreKnown(value->type().dims);
    };
    // Only the first node to lose the shape is worth naming.
    if (!refusals_.empty() && std::ranges::any_of(node.inputs(), lacks_shape)) {
      return absl::OkStatus();
    }
    if (!has_bodies && std::ranges::any_of(node.outputs(), lacks_shape)) {
      if (absl::Status why = WhyNoShape(node); IsDeclined(why) && !RemedyOf(why).empty())
        return why;
    }
    std::vector<Value*> results(node.outputs().begin(), node.outputs().end());
    Dims late;
    if (has_bodies) {
      FOLDC_RETURN_IF_ERROR(CheckControlFlow(node));
      const auto is_unused = [](const Value* value) {
        return value != nullptr && !value->is_used();
      };
      std::ranges::replace_if(results, is_unused, nullptr);
      late = NewSizesOf(results, *this);
      Learn(late);
    }
    const bool any_type = has_bodies || stages->any_type;
    FOLDC_ASSIGN_OR_RETURN(const std::vector<FieldId> inputs, FieldsOf(node.inputs(), any_type));
    FOLDC_ASSIGN_OR_RETURN(const std::vector<FieldId> outputs, FieldsOf(results, any_type));
    StageBuilder builder(node, node.Is("RandomUniformLike") ? counters_ : inputs, outputs,
                         pipeline_);
    if (has_bodies) return AddControlFlow(builder, late, *this);
    const auto is_empty = [&](FieldId id) { return id < 0 || pipeline_.field(id).count().Is(0); };
    if (std::ranges::all_of(outputs, is_empty)) return absl::OkStatus();
    for (const FieldId output : outputs) {
      if (output < 0) continue;
      for (const Dim& size : pipeline_.field(output).shape)
        builder.Require(size, "its input is too small, and would leave a size of {}", {size});
    }
    const FieldId first_field = pipeline_.num_fields();
    const StageId first_stage = pipeline_.num_stages();
    FOLDC_RETURN_IF_ERROR(stages->build(builder));
    marks_.Mark(node, outputs, first_field, first_stage, pipeline_);
    return absl::OkStatus();
  }

  absl::StatusOr<std::optional<std::vector<FieldId>>> AddBody(
      const Graph& body, const std::vector<FieldId>& inputs,
      std::optional<FieldId> counter) override {
    for (size_t i = 0; i < inputs.size(); ++i) fields_[body.inputs()[i]] = inputs[i];
    if (counter) counters_.push_back(*counter);
    FOLDC_RETURN_IF_ERROR(AddNodes(body));
    if (counter) counters_.pop_back();
    if (!refusals_.empty()) return std::nullopt;
    std::vector<FieldId> outputs;
    for (const Value* output : body.outputs()) outputs.push_back(FieldOf(*output));
    return outputs;
  }

  void AddOutputs() {
    for (int port = 0; port < std::ssize(graph_.outputs()); ++port) {
      const Value& output = *graph_.outputs()[port];
      if (const absl::Status status = CheckStorable(output, true); !status.ok()) {
        refusals_.Add("an output", status);
        continue;
      }
      FieldId id = FieldOf(output);
      if (IsPacked(output.dtype())) id = PackedCopyOf(id);
      if (!pipeline_.field(id).is_scratch()) id = CopyOf(id);
      pipeline_.field(id).role = Field::Role::kOutput;
      pipeline_.field(id).port = port;
    }
  }

  void AddCopy(FieldId target, ElementAt element, FieldId carried_over = -1) {
    if (pipeline_.field(target).count().Is(0)) return;
    Stage stage = PlainMap(pipeline_, target, element(AxesOf(pipeline_.field(target).shape)));
    stage.operators = {"Identity"};
    stage.stores[0].carries_over = carried_over;
    pipeline_.AddStage(std::move(stage));
  }

  FieldId CopyOf(FieldId id) {
    const Field& source = pipeline_.field(id);
    const FieldId copy = pipeline_.AddField({.dtype = source.dtype, .shape = source.shape});
    AddCopy(copy, [&](const Exprs& index) { return pipeline_.Load(id, index); }, id);
    return copy;
  }

  // The bytes of a port of a packed type.
  FieldId BytesFor(const Field& field) {
    const Dim bytes = CeilDiv(field.count(), 8 / BitsOf(field.dtype));
    return pipeline_.AddField({.dtype = DType::kUint8, .shape = {bytes}});
  }

  // Returns the bytes that `id` is filled from.
  FieldId UnpackInto(FieldId id) {
    const Field& field = pipeline_.field(id);
    const FieldId bytes = BytesFor(field);
    AddCopy(id, [&](const Exprs& index) {
      return UnpackedCode(field.dtype, Flatten(index, field.shape),
                          [&](Expr byte) { return pipeline_.Load(bytes, {byte}); });
    });
    return bytes;
  }

  FieldId PackedCopyOf(FieldId id) {
    const Field& field = pipeline_.field(id);
    const FieldId bytes = BytesFor(field);
    AddCopy(bytes, [&](const Exprs& index) {
      return PackedByte(field.dtype, index[0], [&](Expr position) {
        return Select(Below(position, field.count()),
                      pipeline_.Load(id, Unflatten(position, field.shape)), Zero(field.dtype));
      });
    });
    return bytes;
  }

  const Graph& graph_;
  PrecisionMarks marks_;
  Pipeline pipeline_;
  absl::flat_hash_map<const Value*, FieldId> fields_;
  absl::flat_hash_set<std::string> known_;  // The keys of roots.
  std::vector<FieldId> counters_;           // Of the loops around the current node.
  Refusals refusals_;
};

}  // namespace

Dims ShapeOf(const Value& value) { return value.type().dims.value_or(Dims()); }

bool HasStages(const OpName& op) { return FindStages(op) != nullptr; }

absl::StatusOr<Pipeline> Translate(const Graph& graph, const PrecisionPlan* precision) {
  return Translator(graph, precision).Run();
}

}  // namespace foldc
