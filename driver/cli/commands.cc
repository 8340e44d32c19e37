#include "driver/cli/commands.h"

namespace foldc::cli {

absl::Span<const CommandEntry> AllCommands() {
  static constexpr CommandEntry kCommands[] = {
      {"optimize", "Fold and simplify a model", MakeOptimizeCommand},
      {"compile", "Write a model as C++ source or a .foldc file, to run on OpenCL",
       MakeCompileCommand},
      {"run", "Run a model on input files", MakeRunCommand},
      {"verify", "Check the optimised and the OpenCL results against the original",
       MakeVerifyCommand},
      {"inspect", "Show what became of each node, and why not more", MakeInspectCommand},
      {"compare", "Show several models side by side", MakeCompareCommand},
      {"describe", "List a model's ports, metadata and refused nodes, for programs",
       MakeDescribeCommand},
      {"bench", "Time a model on an OpenCL device", MakeBenchCommand},
      {"tune", "Find the fastest variant of each kernel on a device", MakeTuneCommand},
      {"devices", "List the OpenCL devices", MakeDevicesCommand},
      {"completion", "Print a script that completes commands and flags in a shell",
       MakeCompletionCommand},
  };
  return kCommands;
}

}  // namespace foldc::cli
