#ifndef FOLDC_RUNTIME_BASE_EMBEDDED_TEXT_H_
#define FOLDC_RUNTIME_BASE_EMBEDDED_TEXT_H_

#include <string_view>

namespace foldc {

// The text of a file in this folder, by its path from the project's root; "" if there is none.
std::string_view RuntimeText(std::string_view path);

// The text of one of Khronos's headers, such as "CL/cl.h".
std::string_view OpenClHeaderText(std::string_view path);

}  // namespace foldc

#endif  // FOLDC_RUNTIME_BASE_EMBEDDED_TEXT_H_
