#ifndef FOLDC_DRIVER_CLI_COMMANDS_H_
#define FOLDC_DRIVER_CLI_COMMANDS_H_

#include <memory>

#include "driver/cli/command.h"

namespace foldc::cli {

std::unique_ptr<Command> MakeBenchCommand();
std::unique_ptr<Command> MakeCompareCommand();
std::unique_ptr<Command> MakeCompileCommand();
std::unique_ptr<Command> MakeCompletionCommand();
std::unique_ptr<Command> MakeDescribeCommand();
std::unique_ptr<Command> MakeDevicesCommand();
std::unique_ptr<Command> MakeOptimizeCommand();
std::unique_ptr<Command> MakeInspectCommand();
std::unique_ptr<Command> MakeRunCommand();
std::unique_ptr<Command> MakeTuneCommand();
std::unique_ptr<Command> MakeVerifyCommand();

}  // namespace foldc::cli

#endif  // FOLDC_DRIVER_CLI_COMMANDS_H_
