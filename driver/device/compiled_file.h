// .foldc files, as the commands read and write them.
#ifndef FOLDC_DRIVER_DEVICE_COMPILED_FILE_H_
#define FOLDC_DRIVER_DEVICE_COMPILED_FILE_H_

#include <string>

#include "codegen/codegen.h"
#include "compiler/io/atomic_file.h"
#include "compiler/ir/model.h"
#include "runtime/plan/description.h"

namespace foldc {

struct CompiledFile {
  // "" if it has none of this key.
  std::string Property(std::string_view key) const;

  runtime::Description description;
  CompiledModel model;
};

bool HasCompiledExtension(std::string_view path);
// By its extension or its first bytes.
bool IsCompiledFile(const std::string& path);

absl::StatusOr<CompiledFile> LoadCompiledFile(const std::string& path);
// It appears at `path` when it is committed.
absl::StatusOr<AtomicFile> StageCompiledFile(const CompiledFile& file, const std::string& path);

// A model without nodes that has the file's inputs, but for those that are state, and its origins.
Model InputsOnly(const CompiledFile& file);
std::vector<Port> OutputPorts(const CompiledFile& file);

}  // namespace foldc

#endif  // FOLDC_DRIVER_DEVICE_COMPILED_FILE_H_
