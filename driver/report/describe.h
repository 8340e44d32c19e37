// The steps that fill a report, in the order in which they run.
#ifndef FOLDC_DRIVER_REPORT_DESCRIBE_H_
#define FOLDC_DRIVER_REPORT_DESCRIBE_H_

#include "driver/report/inspection.h"
#include "proto/report.pb.h"

namespace foldc::report {

// One run of the optimiser.
struct Outcome {
  const Model& loaded;
  const OptimizeOptions& options;
  const Model& optimized;
  const Journal& journal;
};

bool IsConcat(const NodeInfo& node);

void DescribeGraphs(const Outcome& outcome, Report& report);
void DescribeFates(const Journal& journal, Report& report);
void DescribeBlockers(const Outcome& outcome, Report& report);
void DescribePrecision(const PrecisionAccount& account, Report& report);
void DescribePlan(const runtime::Plan& plan, const runtime::Schedule& schedule,
                  const Timings& timings, Report& report);

}  // namespace foldc::report

#endif  // FOLDC_DRIVER_REPORT_DESCRIBE_H_
