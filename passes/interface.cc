#include "passes/interface.h"

#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_join.h"
#include "compiler/base/limits.h"
#include "compiler/base/status.h"
#include "compiler/infer/infer.h"

namespace foldc {
namespace {

std::string PortNames(const std::vector<Port>& ports) {
  constexpr size_t kMostListed = 16;
  std::vector<std::string> names;
  for (const Port& port : ports) {
    if (!port.default_value && names.size() < kMostListed) names.push_back(Quoted(port.name));
  }
  return absl::StrJoin(names, ", ");
}

absl::StatusOr<int> FindInput(const Graph& graph, std::string_view name) {
  const std::vector<Port>& ports = graph.input_ports();
  const auto is_required = [](const Port& port) { return !port.default_value; };
  auto found = std::ranges::find(ports, name, &Port::name);
  if (name.empty() && std::ranges::count_if(ports, is_required) == 1)
    found = std::ranges::find_if(ports, is_required);
  if (found != ports.end()) return static_cast<int>(found - ports.begin());
  return WithRemedy(name.empty() ? Invalid("a shape without a name needs a model with one input")
                                 : Invalid("the model has no input ", Quoted(name)),
                    absl::StrCat("name one of ", PortNames(ports)));
}

absl::StatusOr<Value*> FindValue(const Graph& graph, std::string_view name) {
  for (size_t i = 0; i < graph.outputs().size(); ++i) {
    if (graph.output_ports()[i].name == name) return graph.outputs()[i];
  }
  std::vector<Value*> values = graph.UsedConstants();
  values.insert(values.end(), graph.inputs().begin(), graph.inputs().end());
  for (const Node* node : graph.Nodes())
    values.insert(values.end(), node->outputs().begin(), node->outputs().end());
  for (Value* value : values) {
    if (value != nullptr && value->name() == name) return value;
  }
  return WithRemedy(Invalid("the graph has no value ", Quoted(name)),
                    "name an input or output of one of its nodes");
}

absl::Status ChooseOutputs(Graph& graph, const OptimizeOptions& options) {
  std::vector<std::pair<Port, Value*>> chosen;
  for (const std::string& name : options.outputs) {
    FOLDC_ASSIGN_OR_RETURN(Value * value, FindValue(graph, name));
    const auto earlier = std::ranges::find(graph.output_ports(), name, &Port::name);
    chosen.emplace_back(earlier == graph.output_ports().end() ? Port{.name = name} : *earlier,
                        value);
  }
  if (!chosen.empty()) graph.RemoveOutputsIf([](int) { return true; });
  for (auto& [port, value] : chosen) graph.AddOutput(std::move(port), value);
  for (const std::string& name : options.unused_outputs) {
    if (std::ranges::count(graph.output_ports(), name, &Port::name) == 0) {
      return WithRemedy(Invalid("the model has no output ", Quoted(name)),
                        absl::StrCat("name one of ", PortNames(graph.output_ports())));
    }
    graph.RemoveOutputsIf([&](int index) { return graph.output_ports()[index].name == name; });
    if (graph.outputs().empty()) return Invalid("no output would be left");
  }
  return absl::OkStatus();
}

absl::Status ChooseInputs(Model& model, const OptimizeOptions& options) {
  Graph& graph = *model.graph;
  // The new inputs' types may depend on constants that are yet to be folded: these are the best
  // known.
  FOLDC_RETURN_IF_ERROR(InferTypes(graph));
  absl::flat_hash_set<const Value*> chosen;
  for (const std::string& name : options.inputs) {
    FOLDC_ASSIGN_OR_RETURN(Value * value, FindValue(graph, name));
    if (!value->is_graph_input()) {
      if (value->type().kind == Type::Kind::kUnknown) {
        return Declined("the type of ", Quoted(name),
                        " is not known, so it cannot become an input");
      }
      Value* input = graph.AddInput({.name = name, .declared = Declarable(value->type())});
      value->ReplaceAllUsesWith(input);
      value->set_name(name + "_before_cut");
      value = input;
    }
    chosen.insert(value);
  }
  EraseUnusedNodes(graph);
  graph.RemoveInputsIf([&](int index) {
    return !graph.inputs()[index]->is_used() && !chosen.contains(graph.inputs()[index]);
  });
  return absl::OkStatus();
}

using Bindings = absl::flat_hash_map<std::string, int64_t>;

absl::Status CheckInRange(const Port& port, int axis, int64_t size,
                          absl::Span<const DimRange> ranges) {
  const auto range = std::ranges::find(ranges, AxisName(port, axis), &DimRange::name);
  if (range == ranges.end() || (size >= range->min && size <= range->max)) return absl::OkStatus();
  const std::string allowed = range->min == range->max
                                  ? absl::StrCat(range->min)
                                  : absl::StrCat(range->min, " to ", range->max);
  return WithRemedy(Invalid("axis ", axis, " of input ", Quoted(port.name), " has size ", size,
                            ", but dimension ", Quoted(range->name), " is ", allowed),
                    "change the input's shape, or --dim");
}

absl::Status Pin(Port& port, IntSpan shape, absl::Span<const DimRange> ranges, Bindings& bindings) {
  Type& type = port.declared;
  Shape numbers(shape.begin(), shape.end());
  std::ranges::replace(numbers, -1, 1);
  if (!type.is_tensor() || (type.dims && type.rank() != std::ssize(shape)) ||
      shape.size() > kMaxRank || !CheckedCount(numbers)) {
    return WithRemedy(Invalid("input ", Quoted(port.name), " is ", type.ToString(),
                              ", which shape ", ShapeText(shape), " does not fit"),
                      "give one size for each of its dimensions");
  }
  Dims dims = type.dims.value_or(Dims(shape.size()));
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == -1) continue;
    FOLDC_RETURN_IF_ERROR(CheckInRange(port, static_cast<int>(axis), shape[axis], ranges));
    if (NamesOneSize(dims[axis])) bindings.try_emplace(dims[axis].name(), shape[axis]);
    dims[axis] = shape[axis];
  }
  type.dims = std::move(dims);
  return absl::OkStatus();
}

// A dimension that is pinned on one input is pinned wherever it has the same name.
void Bind(Type& type, const Bindings& bindings) {
  if (!type.dims) return;
  for (Dim& size : *type.dims) {
    if (const auto found = bindings.find(size.name()); found != bindings.end())
      size = found->second;
  }
}

// Code generation finds each free size by its name.
void BindInput(Port& port, const Bindings& bindings, bool names_axes) {
  for (int axis = 0; axis < port.declared.rank(); ++axis) {
    const std::string name = AxisName(port, axis);
    if (!name.empty() && (names_axes || bindings.contains(name)))
      (*port.declared.dims)[axis] = Dim::Named(name);
  }
  Bind(port.declared, bindings);
}

absl::Status CheckValueFits(const Port& port, const Tensor& value) {
  const Type& type = port.declared;
  bool fits = type.dtype == value.dtype() && (!type.dims || type.rank() == value.rank());
  for (int axis = 0; fits && axis < type.rank(); ++axis) {
    fits = !type.dim(axis).is_number() || type.dim(axis).Is(value.dim(axis));
  }
  if (fits) return absl::OkStatus();
  return Invalid("input ", Quoted(port.name), " is ", type.ToString(), ", but its value is ",
                 value.dtype(), ShapeText(value.shape()));
}

void Complete(Type& declared, const Type& inferred, Declaring declaring) {
  if (declared.kind == Type::Kind::kUnknown) {
    declared = inferred.is_tensor() ? Type::OfTensor(inferred.dtype) : inferred;
  }
  if (!declared.is_tensor() || !inferred.is_tensor()) return;
  if (declared.dtype == DType::kUndefined) declared.dtype = inferred.dtype;
  if (inferred.dims && declared.rank() != inferred.rank()) declared.dims = Dims(inferred.rank());
  if (declaring == Declaring::kRanks) return;
  for (int axis = 0; axis < inferred.rank(); ++axis) {
    Dim& size = (*declared.dims)[axis];
    const Dim known = inferred.dim(axis);
    if (size.is_unknown() ||
        (known.is_number() && (size.is_number() || declaring == Declaring::kAllSizes)))
      size = known;
  }
}

}  // namespace

std::string AxisName(const Port& input, int axis) {
  const Dim size = input.declared.dim(axis);
  if (size.is_number()) return "";
  return NamesOneSize(size) ? std::string(size.name()) : absl::StrCat(input.name, "[", axis, "]");
}

absl::StatusOr<std::vector<std::string>> ChangeInterface(Model& model,
                                                         const OptimizeOptions& options) {
  Graph& graph = *model.graph;
  FOLDC_RETURN_IF_ERROR(ChooseOutputs(graph, options));
  if (!options.inputs.empty()) FOLDC_RETURN_IF_ERROR(ChooseInputs(model, options));

  Bindings bindings;
  for (const DimRange& range : options.dims) {
    if (range.min == range.max) bindings[range.name] = range.min;
  }
  for (const InputShape& input : options.input_shapes) {
    FOLDC_ASSIGN_OR_RETURN(const int index, FindInput(graph, input.name));
    FOLDC_RETURN_IF_ERROR(
        Pin(graph.mutable_input_port(index), input.shape, options.dims, bindings));
  }
  std::vector<std::optional<Tensor>> values(graph.inputs().size());
  for (const InputValue& input : options.input_values) {
    FOLDC_ASSIGN_OR_RETURN(const int index, FindInput(graph, input.name));
    FOLDC_RETURN_IF_ERROR(CheckValueFits(graph.input_ports()[index], input.value));
    FOLDC_RETURN_IF_ERROR(
        Pin(graph.mutable_input_port(index), input.value.shape(), options.dims, bindings));
    values[index] = input.value;
  }
  std::vector<std::string> frozen;
  for (int i = 0; i < std::ssize(values); ++i) {
    Port& port = graph.mutable_input_port(i);
    BindInput(port, bindings, options.for_device);
    if (!values[i] && port.default_value && (options.freeze_initializers || options.for_device)) {
      values[i] = port.default_value;
      frozen.push_back(port.name);
    }
    if (values[i]) graph.inputs()[i]->ReplaceAllUsesWith(graph.AddConstant(port.name, *values[i]));
  }
  graph.RemoveInputsIf([&](int index) { return values[index].has_value(); });
  for (int i = 0; i < std::ssize(graph.outputs()); ++i)
    Bind(graph.mutable_output_port(i).declared, bindings);
  return frozen;
}

void EraseUnusedNodes(Graph& graph) {
  for (Node* node = graph.last_node(); node != nullptr;) {
    Node& last = *std::exchange(node, node->previous());
    if (std::ranges::none_of(last.outputs(), [](const Value* value) {
          return value != nullptr && value->is_used();
        })) {
      graph.Erase(last);
    }
  }
}

void DeclareOutputs(Graph& graph, Declaring declaring) {
  for (int i = 0; i < std::ssize(graph.outputs()); ++i) {
    Complete(graph.mutable_output_port(i).declared, Declarable(graph.outputs()[i]->type()),
             declaring);
  }
  for (const Node* node = graph.first_node(); node != nullptr; node = node->next()) {
    for (const Subgraph& subgraph : node->subgraphs()) DeclareOutputs(*subgraph.graph, declaring);
  }
}

}  // namespace foldc
