// Reading models. Weights stay where they lie in the file. Constant nodes and initializers become
// constants, nodes are sorted, and only inputs and constants have types: see compiler/infer.
#ifndef FOLDC_COMPILER_IO_LOAD_H_
#define FOLDC_COMPILER_IO_LOAD_H_

#include <filesystem>
#include <string_view>

#include "compiler/ir/model.h"

namespace foldc {

// A binary .onnx file with its external data, or a file in ONNX's text syntax. Errors name `path`.
absl::StatusOr<Model> LoadModel(const std::filesystem::path& path);

// A serialised ModelProto. External data is looked for in `folder`, and refused if that is empty.
absl::StatusOr<Model> LoadModelFromBytes(const Bytes& proto,
                                         const std::filesystem::path& folder = {});

// ONNX's text syntax. Without a <...> header the model has IR version 10 and opset `opset`.
absl::StatusOr<Model> ParseModelText(std::string_view text, int opset = 21);

}  // namespace foldc

#endif  // FOLDC_COMPILER_IO_LOAD_H_
