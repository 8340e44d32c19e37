#include "compiler/base/mapped_file.h"
#include "compiler/tensor/elements.h"
#include "passes/precision/casts.h"
#include "passes/precision/convert.h"

namespace foldc {
namespace {

bool IsNarrow(DType type) { return type == DType::kFloat16 || type == DType::kBFloat16; }

Type Widened(Type type) {
  if (IsNarrow(type.dtype)) type.dtype = DType::kFloat32;
  if (type.content != nullptr) type.content = std::make_shared<Type>(Widened(*type.content));
  return type;
}

absl::Status WidenAttributes(Node& node) {
  Attributes& attributes = node.mutable_attributes();
  for (const std::string_view name : {"to", "dtype", "output_dtype", "output_datatype"}) {
    const std::optional<DType> type = DTypeFromOnnx(attributes.Int(name, 0));
    if (type && IsNarrow(*type)) attributes.Set(name, static_cast<int64_t>(DType::kFloat32));
  }
  if (const auto* fill = attributes.Find<Tensor>("value"); fill && IsNarrow(fill->dtype())) {
    FOLDC_ASSIGN_OR_RETURN(Tensor floats, Cast(*fill, DType::kFloat32));
    attributes.Set("value", std::move(floats));
  }
  return absl::OkStatus();
}

// Unless `keeps_ports`: then Casts stand between them and the rest.
absl::Status WidenPorts(Model& model, Graph& graph, bool keeps_ports) {
  for (int i = 0; i < std::ssize(graph.inputs()); ++i) {
    Value& input = *graph.inputs()[i];
    Port& port = graph.mutable_input_port(i);
    if (keeps_ports && IsNarrow(input.dtype())) {
      if (!input.is_used()) continue;
      Value* floats = AddCast(model, input, DType::kFloat32);
      input.ReplaceAllUsesWith(floats);
      floats->producer()->SetInput(0, &input);
      continue;
    }
    if (port.default_value && IsNarrow(port.default_value->dtype())) {
      FOLDC_ASSIGN_OR_RETURN(port.default_value, Cast(*port.default_value, DType::kFloat32));
    }
    port.declared = Widened(port.declared);
    input.set_type(Widened(input.type()));
  }
  for (int i = 0; i < std::ssize(graph.outputs()); ++i) {
    Type& declared = graph.mutable_output_port(i).declared;
    if (keeps_ports && IsNarrow(declared.dtype)) {
      graph.return_node().SetInput(i, AddCast(model, *graph.outputs()[i], declared.dtype));
    } else {
      declared = Widened(declared);
    }
  }
  return absl::OkStatus();
}

absl::Status Widen(Model& model, Graph& graph, bool keeps_ports) {
  for (Value* constant : graph.UsedConstants()) {
    if (!IsNarrow(constant->dtype())) continue;
    FOLDC_ASSIGN_OR_RETURN(Tensor floats, Cast(*constant->constant(), DType::kFloat32));
    ReleasePages(constant->constant()->bytes());
    constant->ReplaceAllUsesWith(graph.AddConstant(constant->name(), std::move(floats)));
  }
  for (Node* node : graph.Nodes()) {
    if (node->Is("BitCast") &&
        (IsNarrow(node->input(0)->dtype()) || IsNarrow(node->output()->dtype()) ||
         BitsOf(node->output()->dtype()) != BitsOf(node->input(0)->dtype()))) {
      return WithSubject(Declined("it works on the bits of 16-bit floats"), node->Describe());
    }
    FOLDC_RETURN_IF_ERROR(WidenAttributes(*node));
    for (const Subgraph& body : node->subgraphs()) {
      FOLDC_RETURN_IF_ERROR(Widen(model, *body.graph, false));
    }
    for (Value* output : node->outputs()) {
      if (output == nullptr) continue;
      if (IsNarrow(output->dtype())) output->passthrough.clear();  // It states the old type.
      output->set_type(Widened(output->type()));
    }
  }
  return WidenPorts(model, graph, keeps_ports);
}

}  // namespace

absl::Status ConvertToFloats(Model& model, const ConvertOptions& options) {
  return Widen(model, *model.graph, !options.converts_ports);
}

}  // namespace foldc
