#include "driver/compile/model_description.h"

#include <algorithm>
#include <filesystem>

#include "codegen/ops/refusals.h"
#include "compiler/onnx/fields.h"
#include "compiler/onnx/wire.h"
#include "driver/compile/compile.h"
#include "driver/device/job.h"

namespace foldc {
namespace {

// The fields of a ModelProto and a GraphProto that the loader only passes through.
constexpr int kProducerName = 2;
constexpr int kDomain = 4;
constexpr int kModelVersion = 5;
constexpr int kModelDocString = 6;
constexpr int kMetadata = 14;
constexpr int kGraphDocString = 10;

using runtime::DescribedPort;
using runtime::Description;
using Side = std::vector<runtime::Port> runtime::Signature::*;

DescribedPort DescribePort(const Port& port) {
  const Type& type = port.declared;
  DescribedPort described{
      .name = port.name, .dtype = static_cast<int>(type.dtype), .has_rank = type.dims.has_value()};
  for (const Dim& size : type.dims.value_or(Dims())) {
    described.shape.push_back(size.number());
    described.size_names.emplace_back(size.name());
  }
  return described;
}

void AddProperties(const Model& model, Description& description) {
  const auto add = [&](const char* key, std::string_view value) {
    description.properties.push_back({key, std::string(value)});
  };
  add("producer_name", TextField(model.passthrough, kProducerName));
  add("domain", TextField(model.passthrough, kDomain));
  add("doc_string", TextField(model.passthrough, kModelDocString));
  add("graph_name", model.graph->name);
  add("graph_doc_string", TextField(model.graph->passthrough, kGraphDocString));
  for (WireReader reader(model.passthrough); reader.Next();) {
    if (reader.number() == kModelVersion) {
      add("model_version", absl::StrCat(reader.Integer()));
    } else if (reader.number() == kMetadata) {
      const std::string_view entry = reader.Text();
      description.metadata.push_back({std::string(TextField(entry, EntryField::kKey)),
                                      std::string(TextField(entry, EntryField::kValue))});
    }
  }
  for (const Port& port : model.graph->input_ports()) {
    if (port.default_value) description.defaults.push_back(DescribePort(port));
  }
}

// A size that differs between shape sets counts as free. Its name is the model's own.
std::vector<DescribedPort> PortsOf(const runtime::Plan& plan, Side side,
                                   absl::Span<const Port> declared) {
  std::vector<DescribedPort> ports;
  for (const runtime::Port& first : plan.signatures[0].*side) {
    DescribedPort port{
        .name = first.name, .dtype = first.dtype, .has_rank = true, .shape = first.shape};
    for (const runtime::Signature& signature : plan.signatures) {
      const std::vector<int64_t>& shape = (signature.*side)[ports.size()].shape;
      port.has_rank &= shape.size() == port.shape.size();
      if (!port.has_rank) port.shape.clear();
      for (size_t axis = 0; axis < port.shape.size(); ++axis) {
        if (shape[axis] != port.shape[axis]) port.shape[axis] = -1;
      }
    }
    const auto own = std::ranges::find(declared, port.name, &Port::name);
    for (int axis = 0; axis < std::ssize(port.shape); ++axis) {
      const Dim size = own == declared.end() ? Dim() : own->declared.dim(axis);
      port.size_names.emplace_back(size.name());
    }
    ports.push_back(std::move(port));
  }
  return ports;
}

std::vector<runtime::RefusedNode> RefusalsIn(const absl::Status& status, const Model& model) {
  std::vector<runtime::RefusedNode> refusals;
  for (const RefusedNode& node : RefusedNodes(status)) {
    for (const int32_t origin : node.origins) {
      refusals.push_back({model.origins[origin].name, model.origins[origin].op, node.cause});
    }
  }
  if (!status.ok() && refusals.empty()) refusals.push_back({.cause = FormatError(status)});
  return refusals;
}

// Every free size becomes `size`, but for a leading one, which is mostly the batch. Nothing if a
// rank is unknown.
std::optional<OptimizeOptions> Pinned(OptimizeOptions options,
                                      absl::Span<const DescribedPort> inputs, int64_t size) {
  std::map<std::string, int64_t> by_name;
  options.input_shapes.clear();
  for (const DescribedPort& input : inputs) {
    if (!input.has_rank) return std::nullopt;
    Shape shape(input.shape.begin(), input.shape.end());
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      if (shape[axis] >= 0) continue;
      shape[axis] = axis == 0 ? 1 : size;
      const std::string& name = input.size_names[axis];
      if (!name.empty()) shape[axis] = by_name.try_emplace(name, shape[axis]).first->second;
    }
    options.input_shapes.push_back({input.name, std::move(shape)});
  }
  return options;
}

}  // namespace

absl::StatusOr<Description> DescribeModel(const Model& model, OptimizeOptions options) {
  options.for_device = true;
  FOLDC_ASSIGN_OR_RETURN(const Model shaped, WithInterface(model, options));
  Description description;
  AddProperties(model, description);
  for (const Port& port : shaped.graph->input_ports()) {
    description.inputs.push_back(DescribePort(port));
  }
  for (const Port& port : shaped.graph->output_ports()) {
    description.outputs.push_back(DescribePort(port));
  }
  const std::filesystem::path folder = std::filesystem::absolute(model.files[0]).parent_path();
  for (const std::string& file : absl::MakeConstSpan(model.files).subspan(1)) {
    description.data_files.push_back(std::filesystem::absolute(file).lexically_relative(folder));
  }
  return description;
}

Description DescribeCompiled(const Model& model, const runtime::Plan& plan,
                             const KernelRequest& kernels) {
  Description description{
      .inputs = PortsOf(plan, &runtime::Signature::inputs, model.graph->input_ports()),
      .outputs = PortsOf(plan, &runtime::Signature::outputs, model.graph->output_ports())};
  AddProperties(model, description);
  description.properties.push_back({"precision", kernels.precision});
  for (const Origin& origin : model.origins) description.nodes.push_back(origin.name);
  return description;
}

absl::Status AddRefusals(const Model& model, const OptimizeOptions& options, CodegenOptions codegen,
                         Description& description, Observer& observer) {
  codegen.targets = {codegen.targets.back()};  // What one refuses, all do.
  const auto attempt = [&](const OptimizeOptions& tried) {
    return CompileShapeSets(model, {&tried, 1}, codegen, observer).status();
  };
  const absl::Status as_it_is = attempt(options);
  description.refused = RefusalsIn(as_it_is, model);
  if (as_it_is.ok()) return absl::OkStatus();
  const auto is_of_numbers = [](const DescribedPort& port) {
    return BitsOf(static_cast<DType>(port.dtype)) > 0;
  };
  if (std::ranges::none_of(description.inputs, runtime::HasFreeSize) ||
      !std::ranges::all_of(description.inputs, is_of_numbers)) {
    return IsDeclined(as_it_is) ? absl::OkStatus() : as_it_is;
  }
  description.free_sizes = Description::FreeSizes::kUntried;
  // Networks halve their pictures several times; other models have short tables of positions.
  for (const int64_t size : {256, 32, 1}) {
    const std::optional<OptimizeOptions> pinned = Pinned(options, description.inputs, size);
    if (!pinned) break;
    const absl::Status status = attempt(*pinned);
    if (!status.ok() && !IsDeclined(status)) continue;
    description.refused = RefusalsIn(status, model);
    description.free_sizes = Description::FreeSizes::kPinned;
    break;
  }
  return absl::OkStatus();
}

}  // namespace foldc
