#ifndef FOLDC_DRIVER_REPORT_RENDER_H_
#define FOLDC_DRIVER_REPORT_RENDER_H_

#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "proto/report.pb.h"

namespace foldc::report {

std::string RenderText(const Report& report);
std::string RenderDot(const Report& report);
absl::StatusOr<std::string> RenderHtml(const Report& report);
absl::StatusOr<std::string> RenderExplanation(const Report& report, std::string_view name);

}  // namespace foldc::report

#endif  // FOLDC_DRIVER_REPORT_RENDER_H_
