#ifndef FOLDC_PASSES_SIZES_SIZE_FORMULA_H_
#define FOLDC_PASSES_SIZES_SIZE_FORMULA_H_

#include <optional>
#include <string_view>

#include "compiler/ir/dim.h"

namespace foldc {

// What a dimension's name says, if it is a formula such as "past + 1" or "floor(height/2)".
std::optional<Dim> ParseSizeFormula(std::string_view name);

}  // namespace foldc

#endif  // FOLDC_PASSES_SIZES_SIZE_FORMULA_H_
