// From a plan to the source of a standalone runner. The fixed text is in runtime/templates/.
#ifndef FOLDC_CODEGEN_EMIT_EMIT_H_
#define FOLDC_CODEGEN_EMIT_EMIT_H_

#include <optional>
#include <string>
#include <vector>

#include "codegen/codegen.h"
#include "runtime/tuning/kit.h"

namespace foldc {

enum class WeightsPlace : uint8_t {
  kFile,      // NAME.weights, which Create reads.
  kLiterals,  // In NAME.cc.
  kIncluded,  // NAME.cc.weights, which the compiler includes.
};

struct EmitOptions {
  std::string name;        // Any text: see FileStem and Identifier.
  std::string model_file;  // For a comment.
  WeightsPlace weights = WeightsPlace::kFile;
  std::optional<runtime::TuningKit> kit;
};

struct EmittedFile {
  std::string name;
  std::string text;
  std::vector<Bytes> tail;  // Follows the text.
};

struct EmittedRunner {
  std::string stem;                  // Of NAME.h, NAME.cc and NAME.weights.
  std::string identifier;            // In foldc::NAME and foldc_NAME_run.
  std::vector<EmittedFile> library;  // Any file of weights, NAME.h, NAME.cc.
  EmittedFile main;
  EmittedFile cmake;
};

EmittedRunner EmitRunner(const CompiledModel& model, const EmitOptions& options);

// Whether a file that starts with `text` is an earlier result of EmitRunner.
bool IsEmittedText(std::string_view text);

}  // namespace foldc

#endif  // FOLDC_CODEGEN_EMIT_EMIT_H_
