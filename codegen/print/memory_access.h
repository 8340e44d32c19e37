// OpenCL C for moving a field's elements, one or a vector at a time.
#ifndef FOLDC_CODEGEN_PRINT_MEMORY_ACCESS_H_
#define FOLDC_CODEGEN_PRINT_MEMORY_ACCESS_H_

#include <string>
#include <vector>

#include "codegen/ir/pipeline.h"

namespace foldc {

bool HoldsHalves(const Field& field);

// The type in which `width` elements travel. Halves go as pairs in uints, which every compiler
// keeps whole and which need no extension.
std::string VectorType(const Field& field, int width);

// The value of element `lane` of a variable of that type.
std::string ElementOf(const Field& field, std::string_view vector, int width, int lane);

// A value of that type from its elements.
std::string VectorOf(const Field& field, absl::Span<const std::string> elements);

// The most elements, up to `max_bytes`, that can move at once from `address` when the `available`
// ones from there on are wanted.
int RunWidth(const Field& field, Expr address, int available, int max_bytes);

runtime::Allocation ImageAllocation(const Field& image);

// A macro of images.cl, such as READ, in the form that suits a kernel's image of this number.
std::string ImageMacro(int number, std::string_view use);

}  // namespace foldc

#endif  // FOLDC_CODEGEN_PRINT_MEMORY_ACCESS_H_
