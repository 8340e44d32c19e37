// Which values stay fp32 among halves, and why.
#include "driver/report/describe.h"
#include "driver/report/wording.h"

namespace foldc::report {

void DescribePrecision(const PrecisionAccount& account, Report& report) {
  if (account.half_values + account.kept_values == 0) return;
  PrecisionInfo& info = *report.mutable_precision();
  info.set_half_values(account.half_values);
  info.set_kept_values(account.kept_values);
  for (const Fp32Cause& cause : account.causes) {
    KeptInfo& kept = *info.add_kept();
    kept.set_reason(Printable(cause.why));
    kept.mutable_nodes()->Add(cause.origins.begin(), cause.origins.end());
    for (const std::string& value : cause.values) kept.add_values(Printable(value));
    kept.set_products(cause.products);
  }
}

}  // namespace foldc::report
