// Taking factors out of a value, so that a kernel can apply them to a sum and not to each term.
// Roundings to half on the way are dropped.
#ifndef FOLDC_CODEGEN_IR_FACTORS_H_
#define FOLDC_CODEGEN_IR_FACTORS_H_

#include "absl/functional/function_ref.h"
#include "codegen/ir/expr.h"

namespace foldc {

// The value is `rest` times `factor`.
struct Factored {
  Expr rest;
  Expr factor;
};

// Takes out the factors and divisors that are `wanted`. With none, the factor is the literal 1.
Factored WithoutFactors(Expr value, absl::FunctionRef<bool(Expr)> is_wanted);
Factored WithoutLiteralFactor(Expr value);
// Of the factor that this gives.
double ValueOfFactor(Expr factor);

// Leaves out a literal 1.
Expr TimesFactor(Expr value, Expr factor);

}  // namespace foldc

#endif  // FOLDC_CODEGEN_IR_FACTORS_H_
