#ifndef FOLDC_CODEGEN_SCHEDULE_SHARE_H_
#define FOLDC_CODEGEN_SCHEDULE_SHARE_H_

#include <vector>

#include "codegen/schedule/launch.h"

namespace foldc {

// Work that takes the device less time than a launch does joins the earliest launch that it need
// not wait for. `launches` have one strand each, and no jump lies among them.
std::vector<Launch> ShareLaunches(std::vector<Launch> launches, const Selection& selection);

}  // namespace foldc

#endif  // FOLDC_CODEGEN_SCHEDULE_SHARE_H_
