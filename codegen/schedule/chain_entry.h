// The kernel of a chain.
#ifndef FOLDC_CODEGEN_SCHEDULE_CHAIN_ENTRY_H_
#define FOLDC_CODEGEN_SCHEDULE_CHAIN_ENTRY_H_

#include "codegen/schedule/entry.h"

namespace foldc {

// `chain` has its links' steps and all group sizes, and gets its memories and its table's words.
// The text is the same whatever the order of links, and however often one repeats.
Entry WriteChainEntry(const Selection& selection, absl::Span<const Launch> launches,
                      const Addresses& addresses, SizeTable& sizes, runtime::Chain& chain);

}  // namespace foldc

#endif  // FOLDC_CODEGEN_SCHEDULE_CHAIN_ENTRY_H_
