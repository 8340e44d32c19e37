#include "driver/cli/commands.h"

namespace foldc::cli {

absl::Span<const CommandEntry> AllCommands() {
  static constexpr CommandEntry kCommands[] = {
      {"devices", "List the OpenCL devices", MakeDevicesCommand},
  };
  return kCommands;
}

}  // namespace foldc::cli
