// How reports spell a model's text, counts and values.
#ifndef FOLDC_DRIVER_REPORT_WORDING_H_
#define FOLDC_DRIVER_REPORT_WORDING_H_

#include <string>
#include <string_view>

#include "compiler/ir/attributes.h"

namespace foldc::report {

// One line of valid UTF-8: control characters and stray bytes become \xNN.
std::string Printable(std::string_view text);
// The same, but line breaks stay.
std::string PrintableLines(std::string_view text);

// `word` as a shell reads it back.
std::string ShellWord(std::string_view word);

// "1 node", "2 nodes"
std::string Counted(int64_t count, std::string_view noun);

// "[1, 2, 3, ...]": the first elements.
std::string Preview(const Tensor& tensor);
std::string AttributeText(const Attribute& attribute);

}  // namespace foldc::report

#endif  // FOLDC_DRIVER_REPORT_WORDING_H_
