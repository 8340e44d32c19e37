// What `foldc optimize` tells of its work.
#ifndef FOLDC_DRIVER_OPTIMIZE_SUMMARY_H_
#define FOLDC_DRIVER_OPTIMIZE_SUMMARY_H_

#include <optional>
#include <string>

#include "compiler/ir/model.h"
#include "compiler/rewrite/journal.h"
#include "passes/optimize.h"

namespace foldc {

// Operators, nodes and bytes, as loaded and as they are now.
std::string BeforeAndAfterTable(const Model& model, int64_t bytes_after);

// The passes that changed something, with their times.
std::string PassTable(const Journal& journal);

// How many nodes stay although their inputs are constant, if any do.
std::optional<std::string> UnfoldedNote(const Model& model, const Journal& journal);

// What overridable initializers keep from being folded, if there are any.
std::optional<std::string> OverridableNote(const Graph& graph);

// How many weights were quantised, and which suffered most.
std::string QuantizedNote(absl::Span<const QuantizedWeight> weights);

}  // namespace foldc

#endif  // FOLDC_DRIVER_OPTIMIZE_SUMMARY_H_
