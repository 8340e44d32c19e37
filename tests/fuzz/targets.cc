// libFuzzer targets for what foldc parses itself. FOLDC_FUZZ_TARGET picks one.
#include <cstdlib>
#include <filesystem>
#include <iostream>
#include <map>

#include "absl/strings/str_split.h"
#include "compiler/base/status.h"
#include "compiler/infer/infer.h"
#include "compiler/io/atomic_file.h"
#include "compiler/io/load.h"
#include "compiler/io/save.h"
#include "compiler/ir/verify.h"
#include "compiler/onnx/tensor_proto.h"
#include "driver/common/model_request.h"
#include "driver/device/tuning_file.h"
#include "runtime/arrays/array.h"
#include "runtime/base/error.h"
#include "runtime/plan/model_file.h"
#include "runtime/plan/pack.h"
#include "runtime/plan/size_table.h"

namespace foldc {
namespace {

namespace fs = std::filesystem;

void Require(bool holds, std::string_view what) {
  if (holds) return;
  std::cerr << "does not hold: " << what << "\n";
  std::abort();
}

void RequireOk(const absl::Status& status) { Require(status.ok(), FormatError(status)); }

absl::StatusOr<Model> Load(std::string_view proto) {
  return LoadModelFromBytes(Bytes::Copy(proto.data(), proto.size()));
}

// Whatever loads is sound, and loads again once saved.
void FuzzLoader(std::string_view input) {
  absl::StatusOr<Model> model = Load(input);
  if (!model.ok()) return;
  RequireOk(VerifyGraph(*model->graph));
  InferTypes(*model->graph).IgnoreError();
  const absl::StatusOr<std::string> saved = SerializeModel(*model);
  RequireOk(saved.status());
  RequireOk(Load(*saved).status());
}

// model/ has a data file and links that lead out of it. Only the bytes outside are 'X'.
fs::path MakeModelFolder() {
  const fs::path root = fs::current_path() / "external";
  fs::remove_all(root);
  fs::create_directories(root / "model/sub");
  RequireOk(WriteFileAtomically(root / "model/data", std::string(256, 'a')));
  RequireOk(WriteFileAtomically(root / "outside", std::string(256, 'X')));
  fs::create_symlink("../outside", root / "model/link");
  fs::create_directory_symlink("../..", root / "model/sub/up");
  return root / "model";
}

// The input is a TensorProto.
void FuzzExternalData(std::string_view input) {
  static const auto* const kFolder = new fs::path(MakeModelFolder());
  ExternalData external_data(*kFolder);
  const ProtoSource source = {Bytes::Copy(input.data(), input.size()), &external_data};
  const absl::StatusOr<NamedTensor> named = ReadTensorProto(source.file.view(), source);
  if (!named.ok()) return;
  const Tensor& tensor = named->tensor;
  Require(tensor.bytes().size() == PayloadBytes(tensor.dtype(), tensor.count()),
          "the payload fits");
  Require(
      external_data.Paths().empty() || tensor.bytes().view().find('X') == std::string_view::npos,
      "external data comes from the model's folder");
}

void FuzzNpy(std::string_view input) {
  runtime::Array array;
  try {
    array = runtime::ParseNpy(input);
  } catch (const runtime::Error&) {
    return;
  }
  const std::optional<int64_t> count = CheckedCount(array.shape);
  Require(array.bytes.size() == count.value_or(0) * runtime::NpyElementBytes(array.dtype),
          "the payload fits");
  const runtime::Array again =
      runtime::ParseNpy(runtime::NpyHeader(array.dtype, array.shape) + array.bytes);
  Require(again.shape == array.shape && again.bytes == array.bytes, "it reads back the same");
}

void FuzzTuning(std::string_view input) { ParseTuning(input).IgnoreError(); }

// Each line is one --input-shape, or after a '!' one --input-value that names no other folder.
void FuzzShapeFlags(std::string_view input) {
  static const auto* const kModel = new Model(*ParseModelText(
      R"(g (float[n,3] x, int64 rate, bool[] "a:0", uint8[2] w = {1, 2}) => (float[n,3] x) {})"));
  ModelRequest request;
  for (const std::string_view line : absl::StrSplit(input, '\n')) {
    if (!line.starts_with('!')) {
      request.input_shapes.emplace_back(line);
    } else if (line.find('/') == std::string_view::npos) {
      request.input_values.emplace_back(line.substr(1));
    }
  }
  const absl::StatusOr<OptimizeOptions> options = ResolveRequest(request, *kModel->graph);
  if (!options.ok()) return;
  for (const InputShape& pinned : options->input_shapes) {
    for (const int64_t size : pinned.shape) Require(size >= -1, "a size is -1 or more");
  }
}

// The input is the tables of a .foldc file, which lie behind its checksums. Whatever passes the
// checks can be followed on the host, and is written back the same.
void FuzzModelTables(std::string_view input) {
  constexpr size_t kLargestTried = 1 << 16;
  runtime::ModelFile file;
  std::string error;
  if (!runtime::Guard(error, [&] { file = runtime::ParseModelTables(input); })) return;
  const std::string head = runtime::ModelFileHead(file);
  const runtime::ModelFile again =
      runtime::ParseModelTables(head.substr(runtime::kModelHeaderBytes));
  Require(runtime::ModelFileHead(again) == head, "it reads back the same");
  for (const runtime::Signature& signature : file.plan.signatures) {
    runtime::InputShapes shapes;
    for (const runtime::Port& port : signature.inputs) {
      shapes.push_back(runtime::IsFree(port) ? port.typical : port.shape);
    }
    runtime::Guard(error, [&] {
      runtime::CheckEachShape(signature, shapes);
      runtime::SizeTable sizes(signature);
      sizes.Evaluate(shapes);
      sizes.CheckInputs(shapes);
    });
  }
  for (const runtime::Schedule& schedule : file.plan.schedules) {
    for (const runtime::Pack& pack : schedule.packs) {
      const uint64_t source_bytes = file.plan.weight_bytes[pack.weight];
      const uint64_t target_bytes = schedule.allocations[pack.allocation].bytes;
      if (std::max(source_bytes, target_bytes) > kLargestTried) continue;
      const std::string source(source_bytes, 'w');
      std::string target(target_bytes, 0);
      runtime::Guard(error,
                     [&] { runtime::ApplyPack(pack, source, target.data(), target.size()); });
    }
  }
}

void FuzzModelFile(std::string_view input) {
  std::string error;
  runtime::Guard(error, [&] { runtime::ParseModelFile(input); });
}

using Target = void (*)(std::string_view);

Target ChosenTarget() {
  const std::map<std::string_view, Target> targets = {
      {"loader", FuzzLoader},         {"external_data", FuzzExternalData}, {"npy", FuzzNpy},
      {"model_file", FuzzModelFile},  {"model_tables", FuzzModelTables},   {"tuning", FuzzTuning},
      {"shape_flags", FuzzShapeFlags}};
  const char* name = std::getenv("FOLDC_FUZZ_TARGET");  // NOLINT(concurrency-mt-unsafe)
  Require(name != nullptr && targets.contains(name), "FOLDC_FUZZ_TARGET names a target");
  return targets.at(name);
}

}  // namespace
}  // namespace foldc

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const foldc::Target kTarget = foldc::ChosenTarget();
  kTarget({reinterpret_cast<const char*>(data), size});
  return 0;
}
