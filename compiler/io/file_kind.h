#ifndef FOLDC_COMPILER_IO_FILE_KIND_H_
#define FOLDC_COMPILER_IO_FILE_KIND_H_

#include <string_view>

#include "absl/status/status.h"

namespace foldc {

// Says what `content` is instead of an ONNX model and what to do, if that can be told; else OK.
absl::Status RefuseOtherFormats(std::string_view content);

// Whether `content` starts with text, which no binary model does.
bool LooksLikeText(std::string_view content);

}  // namespace foldc

#endif  // FOLDC_COMPILER_IO_FILE_KIND_H_
