// What a caller sees of a model's sizes.
#ifndef FOLDC_CODEGEN_SCHEDULE_SIGNATURE_H_
#define FOLDC_CODEGEN_SCHEDULE_SIGNATURE_H_

#include "codegen/codegen.h"
#include "codegen/schedule/size_table.h"

namespace foldc {

// Tells the arena what is typical of the graph's free dimensions: what `options` say, or a guess.
void ChooseTypicalSizes(const Graph& graph, const CodegenOptions& options);

std::vector<Dims> InputShapes(const Graph& graph);

// Call it last: it takes the sizes that the schedules have asked for.
runtime::Signature SignatureOf(const Graph& graph, absl::Span<const Requirement> requirements,
                               const CodegenOptions& options, SizeTable& sizes);

}  // namespace foldc

#endif  // FOLDC_CODEGEN_SCHEDULE_SIGNATURE_H_
