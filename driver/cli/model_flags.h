#ifndef FOLDC_DRIVER_CLI_MODEL_FLAGS_H_
#define FOLDC_DRIVER_CLI_MODEL_FLAGS_H_

#include <string>

#include "driver/cli/command.h"
#include "driver/common/model_request.h"

namespace foldc::cli {

// The positional MODEL, and the flags that every command that reads one takes.
void DeclareModelFlags(Flags& flags, std::string& path, ModelRequest& request,
                       bool is_required = true);

}  // namespace foldc::cli

#endif  // FOLDC_DRIVER_CLI_MODEL_FLAGS_H_
