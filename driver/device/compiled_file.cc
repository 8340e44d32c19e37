#include "driver/device/compiled_file.h"

#include <algorithm>

#include "compiler/base/mapped_file.h"
#include "driver/common/runtime_status.h"
#include "runtime/plan/model_file.h"

namespace foldc {
namespace {

Port PortFrom(const runtime::DescribedPort& port) {
  Type type = Type::OfTensor(DTypeFromOnnx(port.dtype).value_or(DType::kUndefined));
  if (port.has_rank) type.dims.emplace();
  for (size_t axis = 0; axis < port.shape.size(); ++axis) {
    const std::string& name = port.size_names[axis];
    const Dim free = name.empty() ? Dim() : Dim::Named(name);
    type.dims->push_back(port.shape[axis] < 0 ? free : Dim(port.shape[axis]));
  }
  return {.name = port.name, .declared = std::move(type)};
}

}  // namespace

std::string CompiledFile::Property(std::string_view key) const {
  const auto found = std::ranges::find(description.properties, key, &runtime::Entry::key);
  return found == description.properties.end() ? "" : found->value;
}

bool HasCompiledExtension(std::string_view path) {
  return path.ends_with(runtime::kModelFileExtension);
}

bool IsCompiledFile(const std::string& path) {
  std::error_code ignored;
  if (HasCompiledExtension(path)) return true;
  if (!std::filesystem::is_regular_file(path, ignored)) return false;  // A pipe reads only once.
  const absl::StatusOr<Bytes> content = MapFile(path);
  return content.ok() && runtime::IsModelFile(content->view());
}

absl::StatusOr<CompiledFile> LoadCompiledFile(const std::string& path) {
  FOLDC_ASSIGN_OR_RETURN(const Bytes content, MapFile(path));
  runtime::ModelFile parsed;
  FOLDC_RETURN_IF_ERROR(
      WithSubject(Guarded([&] { parsed = runtime::ParseModelFile(content.view()); }), path));
  CompiledFile file{std::move(parsed.description), {.plan = std::move(parsed.plan)}};
  for (const std::string_view weight : parsed.weights) {
    file.model.weights.push_back(
        content.Slice(weight.data() - content.view().data(), weight.size()));
  }
  return file;
}

absl::StatusOr<AtomicFile> StageCompiledFile(const CompiledFile& file, const std::string& path) {
  runtime::ModelFile contents{file.description, file.model.plan};
  for (const Bytes& weight : file.model.weights) contents.weights.push_back(weight.view());
  FOLDC_ASSIGN_OR_RETURN(AtomicFile output, AtomicFile::Create(path));
  FOLDC_RETURN_IF_ERROR(output.Write(runtime::ModelFileHead(contents)));
  for (const Bytes& weight : file.model.weights) FOLDC_RETURN_IF_ERROR(output.Write(weight));
  FOLDC_RETURN_IF_ERROR(output.Flush());
  return output;
}

Model InputsOnly(const CompiledFile& file) {
  Model model;
  const std::vector<runtime::DescribedPort>& inputs = file.description.inputs;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (std::ranges::count(file.model.plan.state, i, &runtime::StatePair::input) > 0) continue;
    const Port port = PortFrom(inputs[i]);
    model.graph->AddInput(port)->set_type(port.declared);
  }
  for (const std::string& name : file.description.nodes) model.origins.push_back({.name = name});
  return model;
}

std::vector<Port> OutputPorts(const CompiledFile& file) {
  std::vector<Port> ports;
  std::ranges::transform(file.description.outputs, std::back_inserter(ports), PortFrom);
  return ports;
}

}  // namespace foldc
