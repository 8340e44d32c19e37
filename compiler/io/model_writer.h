#ifndef FOLDC_COMPILER_IO_MODEL_WRITER_H_
#define FOLDC_COMPILER_IO_MODEL_WRITER_H_

#include <string>
#include <vector>

#include "compiler/ir/model.h"
#include "compiler/onnx/wire.h"

namespace foldc {

// The layout of an external data file.
struct DataFile {
  static constexpr int64_t kPage = 4096;  // The most that a piece is aligned to.
  struct Piece {
    size_t offset;
    Bytes bytes;
  };

  std::string location;  // As the model refers to it.
  std::vector<Piece> pieces;
  size_t size = 0;
};

// A ModelProto. With `data`, large initializers are placed in that instead.
WireWriter WriteModelProto(const Model& model, DataFile* data = nullptr);

}  // namespace foldc

#endif  // FOLDC_COMPILER_IO_MODEL_WRITER_H_
