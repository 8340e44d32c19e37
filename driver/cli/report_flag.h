#ifndef FOLDC_DRIVER_CLI_REPORT_FLAG_H_
#define FOLDC_DRIVER_CLI_REPORT_FLAG_H_

#include <string>

#include "driver/cli/command.h"

namespace foldc::cli {

inline void DeclareReportFlag(Flags& flags, std::string& path) {
  flags.Add({"--report", "FILE", "Also write what became of each node, as .html or .json"}, path);
}

}  // namespace foldc::cli

#endif  // FOLDC_DRIVER_CLI_REPORT_FLAG_H_
