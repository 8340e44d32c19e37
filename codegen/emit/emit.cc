#include "codegen/emit/emit.h"

#include <algorithm>
#include <numeric>

#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "codegen/emit/amalgam.h"
#include "codegen/emit/cpp_text.h"
#include "codegen/emit/plan_tables.h"
#include "codegen/emit/port_fields.h"
#include "runtime/base/embedded_text.h"
#include "runtime/base/pieces.h"
#include "runtime/opencl/memory.h"
#include "runtime/plan/shapes.h"
#include "runtime/plan/weights_file.h"

namespace foldc {
namespace {

// The initializers that runtime::JoinPieces makes `text` of.
std::string PiecesOf(std::string_view text) {
  std::string pieces;
  for (size_t at = 0; at <= text.size(); at += runtime::kLiteralPieceBytes) {
    const std::string_view piece = text.substr(at, runtime::kLiteralPieceBytes);
    absl::StrAppend(&pieces, "{", LongLiteral(piece), ", ", piece.size(), "},\n");
  }
  return pieces;
}

void AddPlanFields(const runtime::Plan& plan, const runtime::TuningKit* kit,
                   TemplateFields& fields) {
  constexpr size_t kNumbersPerLine = 24;
  const PlanTables tables = TablesOf(plan, kit);
  std::string strings;
  for (const std::string_view text : tables.strings) strings += PiecesOf(text);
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
                               {"@KIT_START@", absl::StrCat(tables.kit_start)},
                               {"@DEVICE_BYTES@", absl::StrCat(device_bytes)}});
}

// Adds a file of weights to the runner, unless they go into the fields.
void AddWeights(const CompiledModel& model, WeightsPlace place, TemplateFields& fields,
                EmittedRunner& runner) {
  runtime::Weights weights;
  for (const Bytes& weight : model.weights) weights.push_back(weight.view());
  const uint64_t checksum = runtime::WeightsChecksum(weights);
  const std::string header = runtime::WeightsHeader(weights, checksum);
  const std::string name =
      runner.stem + (place == WeightsPlace::kFile ? ".weights" : ".cc.weights");
  std::string note = "The weights are in the source.";
  if (place == WeightsPlace::kLiterals) {
    fields.emplace_back("@WEIGHT_PIECES@", PiecesOf(absl::StrJoin(weights, "")));
  } else {
    runner.library.push_back({name, header, model.weights});
    note = absl::StrCat("The weights are in ", name,
                        place == WeightsPlace::kFile ? ": see Options::weights_path."
                                                     : ", which the compiler includes.");
  }
  const uint64_t file_bytes = std::reduce(model.plan.weight_bytes.begin(),
                                          model.plan.weight_bytes.end(), uint64_t{header.size()});
  fields.insert(fields.end(), {{"@WEIGHTS_NOTE@", note},
                               {"@WEIGHTS_FILE_BYTES@", absl::StrCat(file_bytes)},
                               {"@IS_EMBEDDED@", place == WeightsPlace::kFile ? "false" : "true"},
                               {"@CHECKSUM@", absl::StrCat(checksum)}});
}

std::string_view WeightsTemplate(WeightsPlace place) {
  if (place == WeightsPlace::kFile) return "file_weights.cc.in";
  return place == WeightsPlace::kLiterals ? "literal_weights.cc.in" : "included_weights.cc.in";
}

// Lines between @IF_FREE@ and @END@ are only for a model with free sizes, and those after
// @IF_TUNER@ for one with a kit. Either may have an @ELSE@.
std::string TemplateText(std::string_view pattern, bool has_free_ports, bool has_kit) {
  std::string text;
  bool is_wanted = true;
  for (const std::string_view line :
       absl::StrSplit(RuntimeText(absl::StrCat("runtime/templates/", pattern)), '\n')) {
    if (line == "@IF_FREE@" || line == "@IF_TUNER@") {
      is_wanted = line == "@IF_FREE@" ? has_free_ports : has_kit;
    } else if (line == "@ELSE@" || line == "@END@") {
      is_wanted = line == "@END@" || !is_wanted;
    } else if (is_wanted) {
      absl::StrAppend(&text, line, "\n");
    }
  }
  text.pop_back();
  return text;
}

}  // namespace

EmittedRunner EmitRunner(const CompiledModel& model, const EmitOptions& options) {
  EmittedRunner runner{.stem = FileStem(options.name),
                       .identifier = Identifier(options.name, "model")};
  TemplateFields fields{
      {"@FILE@", runner.stem},
      {"@NAME@", runner.identifier},
      {"@MODEL@", StringLiteral(options.model_file)},
      {"@DEFAULT_SHAPE_SET@", runtime::HasFreePorts(model.plan) ? "kAnyShapeSet" : "0"}};
  // In one pass, so that a field's text is never taken for another field.
  const auto fill = [&](std::string name, std::string_view pattern) {
    const std::string text =
        TemplateText(pattern, runtime::HasFreePorts(model.plan), options.kit.has_value());
    return EmittedFile{std::move(name), absl::StrReplaceAll(text, fields), {}};
  };
  AddPortFields(model.plan, fields);
  AddPlanFields(model.plan, options.kit ? &*options.kit : nullptr, fields);
  AddWeights(model, options.weights, fields, runner);
  runner.library.push_back(fill(runner.stem + ".h", "runner.h.in"));
  runner.library.back().text += fill("", "c_api.h.in").text;
  runner.cmake = fill("CMakeLists.txt", "CMakeLists.txt.in");

  const std::string outer = absl::StrCat("foldc::", runner.identifier);
  fields.emplace_back("@WEIGHTS@", fill("", WeightsTemplate(options.weights)).text);
  fields.emplace_back("@C_API@", fill("", "c_api.cc.in").text);
  std::vector<std::string_view> headers = {"runtime/api/runner.h", "runtime/base/pieces.h",
                                           "runtime/opencl/binary_cache.h", "runtime/plan/codec.h"};
  if (options.kit) headers.emplace_back("runtime/tuning/tuner.h");
  fields.emplace_back("@RUNTIME@", AmalgamOf(headers, outer + "::internal"));
  runner.library.push_back(fill(runner.stem + ".cc", "runner.cc.in"));
  fields.back().second =
      AmalgamOf({"runtime/base/files.h", "runtime/arrays/tensor_proto.h"}, outer + "::program");
  runner.main = fill("main.cc", "main.cc.in");
  return runner;
}

bool IsEmittedText(std::string_view text) {
  return text.starts_with("// Generated by foldc") || text.starts_with("# Generated by foldc");
}

}  // namespace foldc
