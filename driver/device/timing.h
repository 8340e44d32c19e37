#ifndef FOLDC_DRIVER_DEVICE_TIMING_H_
#define FOLDC_DRIVER_DEVICE_TIMING_H_

#include <algorithm>
#include <chrono>
#include <vector>

namespace foldc {

class Stopwatch {
 public:
  double Seconds() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

// `share` is in [0, 1); `samples` is not empty.
inline double Quantile(std::vector<double> samples, double share) {
  const auto at =
      samples.begin() + static_cast<int64_t>(share * static_cast<double>(samples.size()));
  std::ranges::nth_element(samples, at);
  return *at;
}

}  // namespace foldc

#endif  // FOLDC_DRIVER_DEVICE_TIMING_H_
