// A model's own text as C++, where it stays text.
#ifndef FOLDC_CODEGEN_EMIT_CPP_TEXT_H_
#define FOLDC_CODEGEN_EMIT_CPP_TEXT_H_

#include <string>
#include <string_view>
#include <vector>

#include "absl/types/span.h"

namespace foldc {

// A string literal on one line, in plain ASCII. It is safe in a // comment too.
std::string StringLiteral(std::string_view bytes);

// For long text or binary data: a raw string if that is safe, else literals on several lines.
std::string LongLiteral(std::string_view bytes);

// In lower case, and neither a keyword nor a common macro. `fallback` is the stem of a name that
// has no letter or starts with a digit.
std::string Identifier(std::string_view name, std::string_view fallback);

// One identifier for each name, all different: later ones get _2, _3, ...
std::vector<std::string> UniqueIdentifiers(absl::Span<const std::string> names,
                                           std::string_view fallback);

// `name` as a stem for file names that C++, CMake and a shell read as plain text.
std::string FileStem(std::string_view name);

}  // namespace foldc

#endif  // FOLDC_CODEGEN_EMIT_CPP_TEXT_H_
