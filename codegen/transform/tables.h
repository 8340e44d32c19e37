#ifndef FOLDC_CODEGEN_TRANSFORM_TABLES_H_
#define FOLDC_CODEGEN_TRANSFORM_TABLES_H_

#include "codegen/ir/pipeline.h"

namespace foldc {

// Whether the data decides where `load` reads.
inline bool LooksUp(Expr load) { return !LoadsIn(load->operands).empty(); }

// In all its readers.
void RewriteLoads(Pipeline& pipeline, FieldId field, absl::FunctionRef<Expr(Expr)> rewrite);

// An exporter may store tied embeddings twice, once transposed. The lookups then read that one.
// Also marks the constants that maps read as tolerating what the maps' results do.
void TieTables(Pipeline& pipeline);

}  // namespace foldc

#endif  // FOLDC_CODEGEN_TRANSFORM_TABLES_H_
