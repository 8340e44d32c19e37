#include "codegen/emit/emit.h"

#include <algorithm>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "codegen/emit/cpp_text.h"
#include "codegen/emit/plan_tables.h"
#include "runtime/base/embedded_text.h"
#include "runtime/opencl/memory.h"
#include "runtime/plan/weights_file.h"

namespace foldc {
namespace {

using Fields = std::vector<std::pair<std::string, std::string>>;  // "@KEY@" and its text.
using Side = std::vector<runtime::Port> runtime::Signature::*;

// Joins a header of the runtime, those that it includes, and their sources.
class Amalgam {
 public:
  explicit Amalgam(std::string name_space) : name_space_(std::move(name_space)) {}

  std::string Of(std::initializer_list<std::string_view> headers) {
    for (const std::string_view header : headers) Add(std::string(header));
    while (!sources_.empty()) {
      const std::string source = sources_.extract(sources_.begin()).value();
      Add(source);
    }
    return absl::StrReplaceAll(
        text_, {{"foldc::runtime", name_space_}, {"\n\n\n\n", "\n\n"}, {"\n\n\n", "\n\n"}});
  }

 private:
  void Add(const std::string& path) {
    if (RuntimeText(path).empty() || !added_.insert(path).second) return;
    if (path.ends_with(".h")) sources_.insert(path.substr(0, path.size() - 1) + "cc");
    std::string own = absl::StrCat("// ---- ", path, "\n");
    for (std::string_view line : absl::StrSplit(RuntimeText(path), '\n')) {
      if (absl::ConsumePrefix(&line, "#include \"")) {
        Add(std::string(absl::StripSuffix(line, "\"")));
      } else if (!absl::StrContains(line, "FOLDC_RUNTIME_")) {  // Include guards.
        absl::StrAppend(&own, line, "\n");
      }
    }
    text_ += own;
  }

  std::string name_space_;
  std::set<std::string> added_;
  std::set<std::string> sources_;
  std::string text_;
};

std::string ElementType(DType type) {
  if (type == DType::kFloat32) return "float";
  if (type == DType::kFloat64) return "double";
  const int bits = std::clamp(BitsOf(type), 8, 64);
  return absl::StrCat(IsSignedInteger(type) && BitsOf(type) >= 8 ? "int" : "uint", bits, "_t");
}

std::string PortComment(const runtime::Plan& plan, Side side, size_t index) {
  const runtime::Port& port = (plan.signatures[0].*side)[index];
  const auto shape = [&](std::string* out, const runtime::Signature& signature) {
    *out += ShapeText((signature.*side)[index].shape);
  };
  return absl::StrCat("  // ", StringLiteral(port.name), " ", static_cast<DType>(port.dtype),
                      absl::StrJoin(plan.signatures, " or ", shape));
}

// `kind` is "input" or "output".
void AddPortFields(const runtime::Plan& plan, Side side, std::string_view kind, Fields& fields) {
  const std::vector<runtime::Port>& ports = plan.signatures[0].*side;
  std::vector<std::string> names;
  names.reserve(ports.size());
  for (const runtime::Port& port : ports) names.push_back(port.name);
  names = UniqueIdentifiers(names, kind);
  std::string spans;
  std::string buffers;
  std::string shapes;
  std::string list;
  for (size_t i = 0; i < ports.size(); ++i) {
    absl::StrAppend(&spans, "  Span<", kind == "input" ? "const " : "",
                    ElementType(static_cast<DType>(ports[i].dtype)), "> ", names[i], "{};",
                    PortComment(plan, side, i), "\n");
    absl::StrAppend(&buffers, "  cl_mem ", names[i], " = nullptr;\n");
    absl::StrAppend(&shapes, "    Shape ", names[i], ";\n");
    absl::StrAppend(&list, i == 0 ? "" : ", ", kind, "s.", names[i]);
  }
  const std::string prefix = "@" + absl::AsciiStrToUpper(kind);
  fields.insert(fields.end(),
                {{prefix + "_SPANS@", spans},
                 {prefix + "_BUFFERS@", buffers},
                 {prefix + "_SHAPES@", shapes},
                 {prefix + "_LIST@", list},
                 {prefix + "_NAMES@", absl::StrCat(" ", absl::StrJoin(names, ", "), " ")},
                 {prefix + "_COUNT@", absl::StrCat(ports.size())}});
}

void AddShapeFields(const runtime::Plan& plan, Fields& fields) {
  size_t max_rank = 1;
  const auto shape = [&](std::string* out, const runtime::Port& port) {
    max_rank = std::max(max_rank, port.shape.size());
    absl::StrAppend(out, "{", port.shape.size(), ", {", absl::StrJoin(port.shape, ", "), "}, ",
                    Count(port.shape), ", ", port.bytes, "}");
  };
  std::string sets;
  for (const runtime::Signature& signature : plan.signatures) {
    absl::StrAppend(&sets, "    {{", absl::StrJoin(signature.inputs, ",\n      ", shape),
                    "},\n     {", absl::StrJoin(signature.outputs, ",\n      ", shape), "}},\n");
  }
  fields.insert(fields.end(), {{"@SHAPE_SETS@", sets},
                               {"@SHAPE_SET_COUNT@", absl::StrCat(plan.signatures.size())},
                               {"@MAX_RANK@", absl::StrCat(max_rank)}});
}

void AddPlanFields(const runtime::Plan& plan, Fields& fields) {
  constexpr size_t kNumbersPerLine = 24;
  const PlanTables tables = TablesOf(plan);
  std::string strings;
  for (const std::string_view text : tables.strings) {
    absl::StrAppend(&strings, "{", LongLiteral(text), ", ", text.size(), "},\n");
  }
  std::string numbers;
  for (size_t at = 0; at < tables.numbers.size(); at += kNumbersPerLine) {
    const auto line = absl::MakeConstSpan(tables.numbers).subspan(at, kNumbersPerLine);
    absl::StrAppend(&numbers, absl::StrJoin(line, ","), ",\n");
  }
  uint64_t device_bytes = 0;
  for (const runtime::Schedule& schedule : plan.schedules) {
    uint64_t bytes = 0;
    for (const runtime::Allocation& each : schedule.allocations) bytes += runtime::BytesOf(each);
    device_bytes = std::max(device_bytes, bytes);
  }
  fields.insert(fields.end(), {{"@STRINGS@", strings},
                               {"@NUMBERS@", numbers},
                               {"@DEVICE_BYTES@", absl::StrCat(device_bytes)}});
}

// Adds the weights file to the runner, unless the weights go into the fields.
void AddWeights(const CompiledModel& model, bool embed, Fields& fields, EmittedRunner& runner) {
  runtime::Weights weights;
  for (const Bytes& weight : model.weights) weights.push_back(weight.view());
  const uint64_t checksum = runtime::WeightsChecksum(weights);
  std::string expression = "std::nullopt";
  std::string note = "The weights are in the source.";
  if (embed) {
    const std::string payload = absl::StrJoin(weights, "");
    expression =
        absl::StrCat("std::string_view(\n", LongLiteral(payload), ",\n", payload.size(), ")");
  } else {
    runner.library.push_back(
        {runner.stem + ".weights", runtime::WeightsHeader(weights, checksum), model.weights});
    note = absl::StrCat("The weights are in ", runner.stem, ".weights: see Options::weights_path.");
  }
  fields.emplace_back("@WEIGHTS@", std::move(expression));
  fields.insert(fields.end(), {{"@WEIGHTS_NOTE@", note},
                               {"@IS_EMBEDDED@", embed ? "true" : "false"},
                               {"@CHECKSUM@", absl::StrCat(checksum)}});
}

// In one pass, so that a field's text is never taken for another field.
EmittedFile Fill(std::string name, std::string_view pattern, const Fields& fields) {
  return {std::move(name),
          absl::StrReplaceAll(RuntimeText(absl::StrCat("runtime/templates/", pattern)), fields),
          {}};
}

}  // namespace

EmittedRunner EmitRunner(const CompiledModel& model, const EmitOptions& options) {
  EmittedRunner runner{.stem = FileStem(options.name),
                       .identifier = Identifier(options.name, "model")};
  Fields fields{{"@FILE@", runner.stem},
                {"@NAME@", runner.identifier},
                {"@MODEL@", StringLiteral(options.model_file)}};
  AddPortFields(model.plan, &runtime::Signature::inputs, "input", fields);
  AddPortFields(model.plan, &runtime::Signature::outputs, "output", fields);
  AddShapeFields(model.plan, fields);
  AddPlanFields(model.plan, fields);
  AddWeights(model, options.embed_weights, fields, runner);
  runner.library.push_back(Fill(runner.stem + ".h", "runner.h.in", fields));
  runner.cmake = Fill("CMakeLists.txt", "CMakeLists.txt.in", fields);

  const std::string outer = absl::StrCat("foldc::", runner.identifier);
  fields.emplace_back("@RUNTIME@", Amalgam(outer + "::internal")
                                       .Of({"runtime/api/runner.h", "runtime/opencl/binary_cache.h",
                                            "runtime/plan/codec.h"}));
  runner.library.push_back(Fill(runner.stem + ".cc", "runner.cc.in", fields));
  fields.back().second =
      Amalgam(outer + "::program").Of({"runtime/base/files.h", "runtime/arrays/tensor_proto.h"});
  runner.main = Fill("main.cc", "main.cc.in", fields);
  return runner;
}

bool IsEmittedText(std::string_view text) {
  return text.starts_with("// Generated by foldc") || text.starts_with("# Generated by foldc");
}

}  // namespace foldc
