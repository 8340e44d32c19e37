#ifndef FOLDC_CODEGEN_TRANSFORM_SPLIT_ROWS_H_
#define FOLDC_CODEGEN_TRANSFORM_SPLIT_ROWS_H_

#include "codegen/ir/pipeline.h"
#include "codegen/target/target.h"

namespace foldc {

// One work-group reduces a row, so a few long rows leave most of a GPU idle. Each of their
// reductions becomes one over parts of the rows and one over those results, and a map then does the
// stores.
void SplitLongRows(Pipeline& pipeline, const Target& target);

}  // namespace foldc

#endif  // FOLDC_CODEGEN_TRANSFORM_SPLIT_ROWS_H_
