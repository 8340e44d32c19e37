#ifndef FOLDC_CODEGEN_EMIT_AMALGAM_H_
#define FOLDC_CODEGEN_EMIT_AMALGAM_H_

#include <initializer_list>
#include <string>
#include <string_view>

namespace foldc {

// As one text in `name_space`: headers of the runtime, those that they include, and their sources.
std::string AmalgamOf(std::initializer_list<std::string_view> headers, std::string_view name_space);

}  // namespace foldc

#endif  // FOLDC_CODEGEN_EMIT_AMALGAM_H_
