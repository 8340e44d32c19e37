#include "compiler/io/load.h"

#include "compiler/base/limits.h"
#include "compiler/base/mapped_file.h"
#include "compiler/base/status.h"
#include "compiler/io/file_kind.h"
#include "compiler/io/functions.h"
#include "compiler/io/graph_reader.h"
#include "compiler/io/text_syntax.h"
#include "compiler/onnx/external_data.h"
#include "compiler/onnx/fields.h"

namespace foldc {
namespace {

namespace fs = std::filesystem;

constexpr int kOpsetOfTextFiles = 21;

absl::StatusOr<Function> ReadFunction(Bytes proto, std::shared_ptr<ExternalData> external_data) {
  Function function{.proto = std::move(proto), .external_data = std::move(external_data)};
  WireReader reader(function.proto.view());
  while (reader.Next()) {
    const int field = reader.number();
    if (field == FunctionField::kName) function.name = reader.Text();
    if (field == FunctionField::kDomain) function.domain = NormalizedDomain(reader.Text());
    if (field == FunctionField::kOverload) function.overload = reader.Text();
    if (field == FunctionField::kOpset) {
      FOLDC_ASSIGN_OR_RETURN(function.opsets.emplace_back(), ReadOpsetImport(reader.Text()));
    }
  }
  FOLDC_RETURN_IF_ERROR(reader.status());
  return function;
}

absl::Status AddOpset(std::string_view proto, Model& model) {
  FOLDC_ASSIGN_OR_RETURN(OpsetImport opset, ReadOpsetImport(proto));
  for (OpsetImport& earlier : model.opsets) {
    if (earlier.domain != opset.domain) continue;
    earlier.version = opset.version;
    return absl::OkStatus();
  }
  if (model.opsets.size() == kMaxAttributes) {
    return Declined("it imports more than ", kMaxAttributes, " domains, which is the limit");
  }
  model.opsets.push_back(std::move(opset));
  return absl::OkStatus();
}

absl::StatusOr<Model> ReadModel(const Bytes& proto,
                                const std::shared_ptr<ExternalData>& external_data) {
  const ProtoSource source{.file = proto, .external_data = external_data.get()};
  Model model;
  std::optional<std::string_view> graph;
  WireReader reader(proto.view());
  while (reader.Next()) {
    switch (reader.number()) {
      case ModelField::kIrVersion:
        model.ir_version = reader.Integer();
        break;
      case ModelField::kGraph:
        if (graph) return Invalid("it holds more than one main graph");
        graph = reader.Text();
        break;
      case ModelField::kOpset:
        FOLDC_RETURN_IF_ERROR(AddOpset(reader.Text(), model));
        break;
      case ModelField::kFunction: {
        if (model.functions.size() == kMaxFunctions) {
          return Declined("it has more than ", kMaxFunctions, " functions, which is the limit");
        }
        FOLDC_ASSIGN_OR_RETURN(model.functions.emplace_back(),
                               ReadFunction(source.Share(reader.Text()), external_data));
        break;
      }
      default:
        model.passthrough += reader.field();
    }
  }
  FOLDC_RETURN_IF_ERROR(reader.status());
  // Opsets came with IR version 3.
  if (model.opsets.empty() && model.ir_version > 0 && model.ir_version < 3) {
    model.opsets.push_back({.version = 1});
  }
  if (!graph || model.opsets.empty()) {
    return WithRemedy(Invalid("it has no ", graph ? "opset import" : "graph",
                              ": the file is truncated, or is not an ONNX model"),
                      "download or export it again");
  }
  FOLDC_RETURN_IF_ERROR(ReadMainGraph(*graph, source, model));
  FOLDC_RETURN_IF_ERROR(CheckFunctionCalls(model));
  model.files = external_data->Paths();
  model.file_bytes = static_cast<int64_t>(proto.size()) + external_data->TotalBytes();
  return model;
}

absl::StatusOr<Model> ReadText(std::string_view text, int opset,
                               const std::shared_ptr<ExternalData>& external_data) {
  FOLDC_ASSIGN_OR_RETURN(const std::string proto, TextToProto(text, opset));
  return ReadModel(Bytes::Copy(proto.data(), proto.size()), external_data);
}

absl::StatusOr<Model> ReadAnyForm(const Bytes& content,
                                  const std::shared_ptr<ExternalData>& external_data) {
  absl::StatusOr<Model> model = LooksLikeText(content.view())
                                    ? ReadText(content.view(), kOpsetOfTextFiles, external_data)
                                    : ReadModel(content, external_data);
  if (!model.ok()) FOLDC_RETURN_IF_ERROR(RefuseOtherFormats(content.view()));
  return model;
}

}  // namespace

absl::StatusOr<Model> LoadModel(const fs::path& path) {
  FOLDC_ASSIGN_OR_RETURN(const Bytes content, MapFile(path));
  const fs::path folder = path.has_parent_path() ? path.parent_path() : ".";
  absl::StatusOr<Model> model = ReadAnyForm(content, std::make_shared<ExternalData>(folder, path));
  if (!model.ok()) return WithSubject(model.status(), path.string());
  model->files.insert(model->files.begin(), path.string());
  return model;
}

absl::StatusOr<Model> LoadModelFromBytes(const Bytes& proto, const fs::path& folder) {
  return ReadAnyForm(proto, std::make_shared<ExternalData>(folder));
}

absl::StatusOr<Model> ParseModelText(std::string_view text, int opset) {
  return ReadText(text, opset, std::make_shared<ExternalData>(fs::path()));
}

}  // namespace foldc
