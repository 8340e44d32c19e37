// What ONNX's schemas say of an operator, without their headers.
#ifndef FOLDC_COMPILER_ONNX_SCHEMA_FACTS_H_
#define FOLDC_COMPILER_ONNX_SCHEMA_FACTS_H_

#include <string_view>

#include "compiler/ir/graph.h"

namespace foldc {

// Whether the opset has the operator, and has not withdrawn it.
bool IsInOpset(const OpName& op);

bool TakesAttribute(const OpName& op, std::string_view name);
// Whether the attribute is an integer, a float or a string that the operator assumes anyway.
bool IsDefaultAttribute(const OpName& op, const Attribute& attribute);

// Whether the operator takes a tensor of `type` as that input, or gives one as that output.
bool TakesInput(const OpName& op, int index, DType type);
bool GivesOutput(const OpName& op, int index, DType type);

// The oldest IR version that goes with a standard opset.
int IrVersionOf(int opset);

}  // namespace foldc

#endif  // FOLDC_COMPILER_ONNX_SCHEMA_FACTS_H_
