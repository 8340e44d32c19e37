// Writing models. Values get unique names, and an output that cannot carry its port's name (an
// input, or a value that is output twice) gets an Identity node.
#ifndef FOLDC_COMPILER_IO_SAVE_H_
#define FOLDC_COMPILER_IO_SAVE_H_

#include <filesystem>
#include <string>

#include "compiler/ir/model.h"

namespace foldc {

struct SaveOptions {
  // Weights go to PATH.data if the model would be larger than this. They do past 2 GB in any case.
  int64_t external_data_above = INT64_MAX;
};

struct SavedModel {
  int64_t bytes = 0;                // Of both files.
  std::filesystem::path data_path;  // Empty without external data.
};

// Streams the weights. An earlier model at `path` stays whole, with its data, until the new one is.
// It may be the model's own file, but not that of its data.
absl::StatusOr<SavedModel> SaveModel(const Model& model, const std::filesystem::path& path,
                                     const SaveOptions& options = {});

// A serialised ModelProto. Declines past 2 GB.
absl::StatusOr<std::string> SerializeModel(const Model& model);

// ONNX's text syntax, which ParseModelText reads back.
absl::StatusOr<std::string> ModelText(const Model& model);

}  // namespace foldc

#endif  // FOLDC_COMPILER_IO_SAVE_H_
