#ifndef FOLDC_DRIVER_CLI_COMMANDS_H_
#define FOLDC_DRIVER_CLI_COMMANDS_H_

#include <memory>

#include "driver/cli/command.h"

namespace foldc::cli {

std::unique_ptr<Command> MakeDevicesCommand();

}  // namespace foldc::cli

#endif  // FOLDC_DRIVER_CLI_COMMANDS_H_
