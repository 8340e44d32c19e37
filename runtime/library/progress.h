#ifndef FOLDC_RUNTIME_LIBRARY_PROGRESS_H_
#define FOLDC_RUNTIME_LIBRARY_PROGRESS_H_

#include <string>
#include <thread>

namespace foldc::runtime {

// While it lives, shows an activity and its seconds on standard error, if that is a terminal. Work
// that ends within half a second draws nothing.
class Progress {
 public:
  Progress(bool is_wanted, std::string activity);

 private:
  std::jthread animation_;
};

}  // namespace foldc::runtime

#endif  // FOLDC_RUNTIME_LIBRARY_PROGRESS_H_
