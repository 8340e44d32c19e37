#ifndef FOLDC_CODEGEN_EMIT_AMALGAM_H_
#define FOLDC_CODEGEN_EMIT_AMALGAM_H_

#include <string>
#include <string_view>
#include <vector>

namespace foldc {

// As one text in `name_space`: headers of the runtime, those that they include, and their sources.
std::string AmalgamOf(const std::vector<std::string_view>& headers, std::string_view name_space);

}  // namespace foldc

#endif  // FOLDC_CODEGEN_EMIT_AMALGAM_H_
