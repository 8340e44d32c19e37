// The flags that steer which values stay fp32 among halves.
#ifndef FOLDC_DRIVER_CLI_HALF_FLAGS_H_
#define FOLDC_DRIVER_CLI_HALF_FLAGS_H_

#include <string>

#include "driver/cli/command.h"
#include "driver/precision/request.h"

namespace foldc::cli {

// --sample and --keep-fp32. They have an effect if `type`, which `type_flag` sets, is "fp16".
void DeclareHalfFlags(Flags& flags, HalfRequest& request, const std::string& type,
                      std::string_view type_flag);

// --tolerance, for the commands that have no other use for it.
void DeclareSampleTolerance(Flags& flags, HalfRequest& request);

}  // namespace foldc::cli

#endif  // FOLDC_DRIVER_CLI_HALF_FLAGS_H_
