// State whose output lies on its input, so that a call writes only what changes.
#ifndef FOLDC_CODEGEN_TRANSFORM_IN_PLACE_H_
#define FOLDC_CODEGEN_TRANSFORM_IN_PLACE_H_

#include "codegen/ir/pipeline.h"

namespace foldc {

inline constexpr std::string_view kUpdateInPlace = "update_in_place";

// Marks the pairs that all `pipelines`, as they were translated, can update in place in one layout.
void ChooseInPlace(absl::Span<const Pipeline> pipelines, absl::Span<runtime::StatePair> state);

// Puts the outputs of those on their inputs, and drops the copies from one to the other. It comes
// before any fusion.
void UpdateInPlace(Pipeline& pipeline, absl::Span<const runtime::StatePair> state);

}  // namespace foldc

#endif  // FOLDC_CODEGEN_TRANSFORM_IN_PLACE_H_
