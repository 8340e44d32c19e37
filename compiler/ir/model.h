#ifndef FOLDC_COMPILER_IR_MODEL_H_
#define FOLDC_COMPILER_IR_MODEL_H_

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/ir/graph.h"

namespace foldc {

struct OpsetImport {
  std::string domain;
  int version = 0;
};

// A node as it was loaded. Node::origins are indexes into Model::origins.
struct Origin {
  std::string name;  // The node's, or its first output's if it has none.
  std::string op;    // "Conv", "com.microsoft.Gelu"
};

class ExternalData;

// A model-local function, kept as it was loaded. See compiler/io/functions.h.
struct Function {
  std::string domain;
  std::string name;
  std::string overload;
  std::vector<OpsetImport> opsets;
  Bytes proto;
  std::shared_ptr<ExternalData> external_data;
};

struct Model {
  // 0 if the model does not import `domain`.
  int OpsetOf(std::string_view domain = "") const {
    for (const OpsetImport& opset : opsets) {
      if (opset.domain == domain) return opset.version;
    }
    return 0;
  }

  std::unique_ptr<Graph> graph = std::make_unique<Graph>();
  int64_t ir_version = 0;
  std::vector<OpsetImport> opsets;
  std::vector<Origin> origins;
  std::vector<Function> functions;
  std::vector<std::string> files;  // What it was loaded from: the model, then its external data.
  int64_t file_bytes = 0;          // Their size.
  std::string passthrough;         // Fields of the ModelProto that foldc only passes through.
};

}  // namespace foldc

#endif  // FOLDC_COMPILER_IR_MODEL_H_
