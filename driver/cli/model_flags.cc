#include "driver/cli/model_flags.h"

namespace foldc::cli {

void DeclareModelFlags(Flags& flags, std::string& path, ModelRequest& request, bool is_required) {
  flags.Add(
      {.names = "model", .value_name = "FILE", .help = "The ONNX model", .required = is_required},
      path);
  flags.Add({"--input-shape,--input-shapes,--overwrite-input-shape", "NAME:1,3,224,224",
             "Pin an input's shape; also NAME=1x3x224x224. A single input needs no name"},
            request.input_shapes);
  flags.Add({"--dim", "NAME=N|NAME=MIN:TYPICAL:MAX",
             "Pin a named dimension of the inputs, or bound one that stays free"},
            request.dims);
  flags.Add({"--input-value", "NAME=VALUE",
             "Make an input a constant: a number, numbers with commas, or a .npy or .pb file"},
            request.input_values);
  flags.Add({"--freeze-initializers", "", "Treat initializers that are also inputs as constants"},
            request.freeze_initializers);
  flags.Add({"--outputs", "NAME", "Cut the graph: these values become its outputs"},
            request.outputs);
}

}  // namespace foldc::cli
