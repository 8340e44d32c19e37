#include "tests/node/cases.h"

#include <algorithm>
#include <cmath>

#include "compiler/base/status.h"
#include "compiler/io/datum_file.h"
#include "compiler/io/load.h"
#include "compiler/ops/definitions.h"
#include "compiler/tensor/elements.h"
#include "driver/common/compare.h"
#include "folding_kernels/evaluator.h"

namespace foldc {
namespace {

absl::StatusOr<std::vector<Datum>> LoadData(const std::filesystem::path& folder,
                                            std::string_view prefix,
                                            const std::vector<Port>& ports) {
  std::vector<Datum> data;
  for (const Port& port : ports) {
    const std::string file = absl::StrCat(prefix, data.size(), ".pb");
    FOLDC_ASSIGN_OR_RETURN(Datum datum,
                           LoadDatum(folder / "test_data_set_0" / file, port.declared.kind));
    data.push_back(std::move(datum));
  }
  return data;
}

std::string OperatorOf(const std::filesystem::path& folder, const Graph& graph) {
  const std::string name = folder.filename().string();
  if (const size_t suffix = name.find("_expanded"); suffix != std::string::npos) {
    const std::filesystem::path plain = folder.parent_path() / name.substr(0, suffix);
    if (const auto model = LoadModel(plain / "model.onnx"); model.ok())
      return OperatorOf(plain, *model->graph);
  }
  return graph.last_node() == nullptr ? "Constant" : QualifiedName(graph.last_node()->op());
}

// ONNX's own test runner allows this much in each element. Its expected halves were computed in
// half precision, step by step, so those get a few more units in the last place.
bool IsClose(const Tensor& got, const Tensor& expected) {
  double relative = 1e-3;
  if (expected.dtype() == DType::kFloat16) relative = 0x1p-8;
  if (expected.dtype() == DType::kBFloat16) relative = 0x1p-6;
  return std::ranges::equal(ToDoubles(got), ToDoubles(expected), [&](double a, double b) {
    if (!std::isfinite(b)) return a == b || (std::isnan(a) && std::isnan(b));
    return BitsOf(expected.dtype()) <= 8 ? a == b
                                         : std::fabs(a - b) <= 1e-7 + (relative * std::fabs(b));
  });
}

absl::Status CheckTensor(const Tensor& got, const Tensor& expected) {
  if (got.dtype() != expected.dtype() || got.shape() != expected.shape()) {
    return Invalid(got.dtype(), ShapeText(got.shape()), " is not ", expected.dtype(),
                   ShapeText(expected.shape()));
  }
  if (got.IsIdenticalTo(expected) || (IsFloat(got.dtype()) && IsClose(got, expected)))
    return absl::OkStatus();
  const Comparison comparison = Compare(got, expected, kFloatTolerance);
  if (IsFloat(got.dtype()) && BitsOf(got.dtype()) >= 32 && comparison.matches)
    return absl::OkStatus();
  return Invalid("the values differ: ", comparison.text);
}

absl::Status CheckDatum(const Datum& got, const Datum& expected) {
  if (got.is_tensor() && expected.is_tensor()) return CheckTensor(got.tensor(), expected.tensor());
  if (got.is_nothing() && expected.is_nothing()) return absl::OkStatus();
  if (!got.is_sequence() || !expected.is_sequence() ||
      got.sequence().size() != expected.sequence().size()) {
    return Invalid("it is another kind of value, or a sequence of another length");
  }
  for (size_t i = 0; i < got.sequence().size(); ++i)
    FOLDC_RETURN_IF_ERROR(CheckTensor(got.sequence()[i], expected.sequence()[i]));
  return absl::OkStatus();
}

bool ExpectsDraws(const NodeCase& test) {
  return test.name.find("zero_ratio") == std::string::npos &&
         std::ranges::any_of(test.model.graph->Nodes(),
                             [](const Node* node) { return IsRandom(*node); });
}

}  // namespace

std::vector<std::filesystem::path> ListCases(const std::filesystem::path& root) {
  std::vector<std::filesystem::path> folders;
  for (const auto& entry : std::filesystem::directory_iterator(root))
    folders.push_back(entry.path());
  std::ranges::sort(folders);
  return folders;
}

absl::StatusOr<NodeCase> LoadCase(const std::filesystem::path& folder) {
  NodeCase test{.name = folder.filename().string()};
  FOLDC_ASSIGN_OR_RETURN(test.model, LoadModel(folder / "model.onnx"));
  const Graph& graph = *test.model.graph;
  test.op = OperatorOf(folder, graph);
  FOLDC_ASSIGN_OR_RETURN(test.inputs, LoadData(folder, "input_", graph.input_ports()));
  FOLDC_ASSIGN_OR_RETURN(test.outputs, LoadData(folder, "output_", graph.output_ports()));
  return test;
}

absl::Status CheckOutputs(const NodeCase& test, absl::Span<const Datum> outputs) {
  if (outputs.size() != test.outputs.size())
    return Invalid("there are ", outputs.size(), " outputs");
  for (size_t i = 0; i < outputs.size(); ++i) {
    const absl::Status status = CheckDatum(outputs[i], test.outputs[i]);
    if (status.ok()) continue;
    if (ExpectsDraws(test) && outputs[i].is_tensor() &&
        outputs[i].tensor().shape() == test.outputs[i].tensor().shape()) {
      return Declined("it expects the numbers that NumPy happened to draw");
    }
    return WithSubject(status, absl::StrCat("output ", i));
  }
  return absl::OkStatus();
}

}  // namespace foldc
