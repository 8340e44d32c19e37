#ifndef FOLDC_CODEGEN_EMIT_PORT_FIELDS_H_
#define FOLDC_CODEGEN_EMIT_PORT_FIELDS_H_

#include <string>
#include <utility>
#include <vector>

#include "runtime/plan/plan.h"

namespace foldc {

using TemplateFields = std::vector<std::pair<std::string, std::string>>;  // "@KEY@" and its text.

// What the templates say of the inputs and outputs that a caller sees.
void AddPortFields(const runtime::Plan& plan, TemplateFields& fields);

}  // namespace foldc

#endif  // FOLDC_CODEGEN_EMIT_PORT_FIELDS_H_
