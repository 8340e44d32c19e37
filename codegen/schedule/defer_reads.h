// Sizes that the data decides stay on the device while a bound is known. In place of the host's
// read, one work-item fills a table with the sizes that the next launches take. The host launches
// those for the bound, and their spare work-groups return at once. It reads and checks all such
// sizes together when it first needs one: for a jump, for an output, where the bound is far too
// large, or at the end. Until then a check that fails leaves those launches without work.
#ifndef FOLDC_CODEGEN_SCHEDULE_DEFER_READS_H_
#define FOLDC_CODEGEN_SCHEDULE_DEFER_READS_H_

#include <vector>

#include "codegen/schedule/launch.h"
#include "codegen/schedule/size_table.h"

namespace foldc {

// Adds the tables to `pipeline`, which is the selection's. A field that is placed before its size
// is read takes the shape of its bound, so no task may be selected for it afterwards.
std::vector<Launch> DeferReads(std::vector<Launch> launches, Pipeline& pipeline,
                               Selection& selection, SizeTable& sizes);

}  // namespace foldc

#endif  // FOLDC_CODEGEN_SCHEDULE_DEFER_READS_H_
